#include "model/trace.h"

#include <stdlib.h>

#include "io/file.h"
#include "model/recurring.h"

unspool_trace *usp_trace_create(size_t jobs)
{
    unspool_trace *trace = calloc(1, sizeof *trace);
    if (trace) {
        trace->jobs = jobs;
        clock_gettime(CLOCK_REALTIME_COARSE, &trace->opened);
        pthread_mutex_init(&trace->lock, NULL);
    }
    return trace;
}

static void close_sources(const usp_list *sources)
{
    for (size_t i = usp_list_count(sources); i--;) {
        unspool_source *source = usp_list_at(sources, i);
        source->ops->close(source);
    }
}

void unspool_close(unspool_trace *trace)
{
    if (!trace)
        return;
    close_sources(&trace->sources);
    close_sources(&trace->watchers);
    usp_unpacked_free(&trace->unpacked);
    usp_recurring_destroy(trace->recurring);
    pthread_mutex_destroy(&trace->lock);
    usp_name_map_free(&trace->fields);
    usp_arena_free(&trace->handles);
    usp_arena_free(&trace->arena);
    free(trace);
}

static unspool_status append(unspool_trace *trace, usp_list *list, void *item, unspool_error *error)
{
    return usp_list_append(list, &trace->arena, item) ? UNSPOOL_OK : usp_fail_memory(error);
}

static unspool_status adopt(unspool_trace *trace, usp_list *list, unspool_source *source,
                            unspool_error *error)
{
    source->trace = trace;
    source->index = usp_list_count(list);
    unspool_status status = append(trace, list, source, error);
    if (status < 0)
        source->ops->close(source);
    if (status < 0 || !source->ops->poll)
        return status;
    source->capabilities |= USP_CAN_FOLLOW;
    trace->live = true;
    return append(trace, &trace->polled, source, error);
}

unspool_status usp_trace_add_source(unspool_trace *trace, unspool_source *source,
                                    unspool_error *error)
{
    return adopt(trace, &trace->sources, source, error);
}

unspool_status usp_trace_add_watcher(unspool_trace *trace, unspool_source *watcher,
                                     unspool_error *error)
{
    return adopt(trace, &trace->watchers, watcher, error);
}

unspool_status usp_trace_add_stream(unspool_source *source, unspool_stream *stream,
                                    unspool_error *error)
{
    stream->info.source = source;
    stream->info.index = usp_list_count(&source->trace->streams);
    if (stream->info.index >= USP_MAX_STREAMS)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(source->info.path),
                        "there are more streams than the limit of %d", USP_MAX_STREAMS);
    USP_TRY(append(source->trace, &source->trace->streams, stream, error));
    usp_index_range_add(&source->streams, stream->info.index);
    return UNSPOOL_OK;
}

void unspool_restore_devices(const unspool_trace *trace)
{
    for (size_t i = 0; i < usp_list_count(&trace->polled); i++) {
        const unspool_source *source = usp_list_at(&trace->polled, i);
        if (source->ops->restore)
            source->ops->restore(source);
    }
}

void unspool_cancel(unspool_trace *trace)
{
    atomic_store(&trace->cancelled, true);
}

bool usp_gives_results(const unspool_trace *trace, unspool_status status)
{
    return status >= 0 ||
           (trace->live && usp_list_count(&trace->streams) && status != UNSPOOL_ERROR_USAGE &&
            status != UNSPOOL_ERROR_MEMORY && status != UNSPOOL_ERROR_DAMAGE);
}

bool unspool_is_live(const unspool_trace *trace)
{
    return trace->live;
}

static void *item_at(const usp_list *list, size_t index)
{
    return index < usp_list_count(list) ? usp_list_at(list, index) : NULL;
}

size_t unspool_source_count(const unspool_trace *trace)
{
    return usp_list_count(&trace->sources);
}

size_t unspool_stream_count(const unspool_trace *trace)
{
    return usp_list_count(&trace->streams);
}

size_t unspool_class_count(const unspool_trace *trace)
{
    return usp_list_count(&trace->classes);
}

const unspool_source *unspool_source_at(const unspool_trace *trace, size_t index)
{
    return item_at(&trace->sources, index);
}

const unspool_stream *unspool_stream_at(const unspool_trace *trace, size_t index)
{
    return item_at(&trace->streams, index);
}

const unspool_class *unspool_class_at(const unspool_trace *trace, size_t index)
{
    return item_at(&trace->classes, index);
}

const unspool_source_info *unspool_source_describe(const unspool_source *source)
{
    return &source->info;
}

const unspool_stream_info *unspool_stream_describe(const unspool_stream *stream)
{
    return &stream->info;
}

const unspool_class_info *unspool_class_describe(const unspool_class *event_class)
{
    return &event_class->info;
}

const unspool_type *unspool_class_scope(const unspool_class *event_class, unspool_scope scope)
{
    return (size_t)scope < USP_SCOPE_COUNT ? event_class->scopes[scope] : NULL;
}

const unspool_env_entry *unspool_source_env(const unspool_source *source, const char *name)
{
    for (size_t i = 0; i < source->info.env_count; i++)
        if (strcmp(source->info.env[i].name, name) == 0)
            return &source->info.env[i];
    return NULL;
}

const char *usp_source_text(const unspool_source *source, const char *name)
{
    const unspool_env_entry *entry = unspool_source_env(source, name);
    return entry ? entry->text : NULL;
}

int64_t usp_source_number(const unspool_source *source, const char *name, int64_t fallback)
{
    const unspool_env_entry *entry = unspool_source_env(source, name);
    return entry && !entry->text ? entry->number : fallback;
}
