#include "model/feed.h"

#include "io/file.h"
#include "model/plan.h"

unspool_status usp_trace_add_feed(unspool_source *source, usp_feed *feed, unspool_error *error)
{
    feed->source = source;
    feed->index = usp_list_count(&source->trace->feeds);
    return usp_list_append(&source->trace->feeds, &source->trace->arena, feed)
               ? UNSPOOL_OK
               : usp_fail_memory(error);
}

static uint32_t start_alignment(const unspool_class *event_class)
{
    const unspool_type *first = event_class->header;
    for (size_t i = UNSPOOL_SCOPE_COMMON_CONTEXT; !first && i < USP_SCOPE_COUNT; i++)
        first = event_class->scopes[i];
    return first ? first->align : 1;
}

unspool_status usp_trace_add_class(unspool_source *source, unspool_class *event_class,
                                   unspool_error *error)
{
    unspool_trace *trace = source->trace;
    event_class->info.source = source;
    event_class->info.index = usp_list_count(&trace->classes);
    event_class->align = start_alignment(event_class);
    usp_plan_builder builder = usp_plan_begin(&trace->arena, event_class->align);
    builder.notes_roles = true;
    usp_plan_add_event(&builder, event_class, USP_SCOPE_COUNT);
    event_class->skip = usp_plan_end(&builder);
    if (!event_class->skip || !usp_list_append(&trace->classes, &trace->arena, event_class))
        return usp_fail_memory(error);
    usp_index_range_add(&source->classes, event_class->info.index);
    return UNSPOOL_OK;
}

int64_t usp_opening_shift(const usp_opening *opening, const char *path)
{
    const unspool_open_options *options = opening->options;
    int64_t shift = options->clock_offset_ns;
    for (size_t i = 0; i < options->shift_count; i++)
        if (usp_is_within(path, options->shifts[i].path) &&
            __builtin_add_overflow(shift, options->shifts[i].ns, &shift))
            shift = options->shifts[i].ns < 0 ? INT64_MIN : INT64_MAX;
    return shift;
}
