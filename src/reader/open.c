#include "reader/open.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/pool.h"
#include "formats/coresight/open.h"
#include "formats/ctf/live/bare.h"
#include "formats/ctf/live/open.h"
#include "formats/ctf/mctf/open.h"
#include "formats/ctf/stream/source.h"
#include "formats/ftrace/open.h"
#include "formats/perf/open.h"
#include "io/search.h"
#include "model/feed.h"
#include "reader/align/align.h"
#include "reader/monotonic.h"
#include "reader/options.h"

typedef struct fault_watch {
    unspool_trace *trace;
    usp_listener listener;
} fault_watch;

static void watch_for_faults(void *context, const unspool_notice *notice)
{
    const fault_watch *watch = context;
    if (notice->kind == UNSPOOL_NOTICE_FAULT && !watch->trace->opening_faults++)
        usp_fail(&watch->trace->first_fault, UNSPOOL_ERROR_DAMAGE,
                 USP_AT_OFFSET(notice->file, notice->offset), "%s", notice->message);
    if (watch->listener.function)
        watch->listener.function(watch->listener.context, notice);
}

static unspool_status open_alone(const usp_opening *opening, const char *path)
{
    static usp_open_fn *const kinds[] = {ctf_live_open, ctf_mctf_open, perf_open,
                                         ft_open,       cs_open,       cs_refuse_unnamed};
    unspool_status status = UNSPOOL_END;
    for (size_t i = 0; status == UNSPOOL_END && i < USP_COUNT(kinds); i++)
        status = kinds[i](opening, path);
    return status;
}

/* A trace that a search found beside others is only damage if it cannot be opened. */
static unspool_status open_input(const usp_opening *opening, const usp_input *input, bool is_alone)
{
    if (input->is_ctf)
        return UNSPOOL_END;
    size_t sources = unspool_source_count(opening->trace);
    unspool_status status = open_alone(opening, input->path);
    if (is_alone || !*input->relative_path || unspool_source_count(opening->trace) > sources ||
        (status != UNSPOOL_ERROR_FORMAT && status != UNSPOOL_ERROR_IO &&
         status != UNSPOOL_ERROR_UNSUPPORTED))
        return status;
    const unspool_error *failure = opening->error;
    usp_notify(&opening->listener, UNSPOOL_NOTICE_FAULT,
               (usp_place){failure->file, failure->offset, failure->line, failure->column},
               "%s; the folder is left out", failure->message);
    return UNSPOOL_OK;
}

/* CTF folders are opened together, since the chunks of one trace may be separate arguments. */
static unspool_status open_inputs(const usp_opening *opening, usp_input *inputs, size_t count)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        unspool_status status = open_input(opening, &inputs[i], count == 1);
        USP_TRY(status);
        if (status == UNSPOOL_END)
            inputs[left++] = inputs[i];
    }
    if (left)
        return ctf_open_folders(opening, inputs, left);
    if (unspool_source_count(opening->trace) || opening->trace->live)
        return UNSPOOL_OK;
    return usp_fail(opening->error, UNSPOOL_ERROR_FORMAT, USP_NOWHERE,
                    "none of the traces that were found can be read");
}

static unspool_status open_all(const usp_opening *opening, const char *const *paths, size_t count)
{
    usp_search search = {.options = opening->options,
                         .unpacked = &opening->trace->unpacked,
                         .listener = &opening->listener,
                         .error = opening->error};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status >= 0 && i < count && !opening->options->metadata; i++)
        status = usp_search_path(&search, paths[i]);
    if (opening->options->metadata)
        status = ctf_open_bare(opening, paths, count);
    else if (status >= 0)
        status = open_inputs(opening, search.inputs.items, search.inputs.count);
    usp_search_free(&search);
    return status < 0 ? status : usp_check_options_apply(opening);
}

static void warn_of_unlike_clocks(const usp_opening *opening)
{
    const unspool_stream *first = unspool_stream_at(opening->trace, 0);
    for (size_t i = 1; i < unspool_stream_count(opening->trace); i++) {
        const unspool_stream *stream = unspool_stream_at(opening->trace, i);
        if (usp_clocks_correlate(first->clock, stream->clock))
            continue;
        const char *other = first->info.source->info.path;
        usp_place place = USP_IN_FILE(stream->info.source->info.path);
        if (!first->clock || !stream->clock)
            usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, place,
                       "of this and %s only one has a clock; events without one come first", other);
        else if (!opening->options->force_correlate)
            usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, place,
                       "its clock is not known to share an origin with that of %s; the events are "
                       "merged as if it did",
                       other);
        return;
    }
}

unspool_status usp_open_sources(const char *const *paths, size_t path_count,
                                const unspool_open_options *options, unspool_trace **trace,
                                unspool_error *error)
{
    *trace = NULL;
    unspool_open_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    if (!path_count)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "no trace was named");
    unspool_error unread;
    size_t jobs = own.jobs ? USP_MIN(own.jobs, USP_MAX_JOBS) : usp_processor_count();
    fault_watch watch = {usp_trace_create(jobs), {own.on_notice, own.context}};
    if (!watch.trace)
        return usp_fail_memory(error);
    usp_unpacked_relay relay = {&watch.trace->unpacked, {watch_for_faults, &watch}};
    usp_opening opening = {.trace = watch.trace,
                           .options = &own,
                           .listener = {usp_unpacked_relay_notice, &relay},
                           .error = error ? error : &unread};
    if (own.sysroot)
        opening.trace->sysroot = usp_arena_string(&opening.trace->arena, own.sysroot);
    unspool_status status = opening.trace->arena.failed ? usp_fail_memory(error)
                                                        : open_all(&opening, paths, path_count);
    if (status >= 0)
        status = usp_align_clocks(&opening);
    if (status < 0) {
        usp_unpacked_show_error(&opening.trace->unpacked, opening.error);
        unspool_close(opening.trace);
        return status;
    }
    if (!usp_join_monotonic_clocks(&opening))
        warn_of_unlike_clocks(&opening);
    *trace = opening.trace;
    return UNSPOOL_OK;
}
