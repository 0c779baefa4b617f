#include "reader/align/align.h"

#include <inttypes.h>

#include "formats/ctf/stream/source.h"
#include "reader/align/fit.h"
#include "reader/align/match.h"

static void warn_of_host(const usp_listener *listener, const usp_host_clock *host,
                         const usp_host_clock *reference)
{
    usp_place place = USP_IN_FILE(host->source->info.path);
    if (!host->matches)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "the clock of %s cannot be aligned: too few matches, as none of its TCP "
                   "segments was found on another host. Record LTTng's kernel events "
                   "net_dev_queue and net_if_receive_skb on each host",
                   host->name);
    else if (!reference->matches)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "the clock of %s cannot be aligned: the reference, %s, has no matched TCP "
                   "segments. Name another reference",
                   host->name, reference->name);
    else
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "the clock of %s cannot be aligned: too few matches (%" PRIu64 ") tie it to %s. "
                   "That takes TCP segments in both directions, for well over ten times as long "
                   "as a round trip",
                   host->name, host->matches, reference->name);
}

static void warn(const usp_listener *listener, const usp_host_clocks *clocks,
                 const usp_host_route *conflict)
{
    const usp_host_clock *hosts = clocks->hosts;
    if (conflict)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no clock can be aligned: with any offset and steady drift, some TCP segment "
                   "between %s and %s arrives before it was sent. A clock may have jumped or "
                   "changed its rate; try a shorter part of the traces",
                   hosts[conflict->sender].name, hosts[conflict->receiver].name);
    for (size_t i = 0; !conflict && i < clocks->count; i++)
        if (!hosts[i].is_placed)
            warn_of_host(listener, &hosts[i], &hosts[clocks->reference]);
}

unspool_status usp_measure_clocks(unspool_trace *trace, usp_arena *arena,
                                  const usp_listener *listener, const usp_host_clocks **clocks,
                                  unspool_error *error)
{
    *clocks = trace->aligned_clocks;
    if (*clocks)
        return UNSPOOL_OK;
    if (trace->live)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "clocks cannot be aligned in a live session or a pipe, which can be read "
                        "only once; save it first");
    usp_host_clocks *made = USP_NEW(arena, usp_host_clocks);
    if (!made)
        return usp_fail_memory(error);
    USP_TRY(usp_find_hosts(trace, arena, made, error));
    *clocks = made;
    if (made->count < 2) {
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no clock can be aligned: that takes the CTF traces of two hosts or more");
        return UNSPOOL_OK;
    }
    usp_host_routes routes = {0};
    const usp_host_route *conflict = NULL;
    unspool_status status = usp_match_segments(trace, made, &routes, error);
    if (status == UNSPOOL_OK)
        status = usp_fit_clocks(made, &routes, &conflict, error);
    if (status == UNSPOOL_OK)
        warn(listener, made, conflict);
    usp_host_routes_free(&routes);
    return status;
}

unspool_status usp_align_clocks(const usp_opening *opening)
{
    unspool_trace *trace = opening->trace;
    const unspool_open_options *options = opening->options;
    if (options->align != UNSPOOL_ALIGN_NONE && options->align != UNSPOOL_ALIGN_NETWORK)
        return usp_fail(opening->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "unknown alignment");
    if (options->reference_host &&
        !(trace->reference_host = usp_arena_string(&trace->arena, options->reference_host)))
        return usp_fail_memory(opening->error);
    if (options->align == UNSPOOL_ALIGN_NONE)
        return UNSPOOL_OK;
    const usp_host_clocks *clocks;
    USP_TRY(usp_measure_clocks(trace, &trace->arena, &opening->listener, &clocks, opening->error));
    trace->aligned_clocks = clocks;
    for (size_t i = 0; i < unspool_source_count(trace); i++) {
        size_t host = clocks->by_source[i];
        if (host != USP_NO_HOST && clocks->hosts[host].is_placed)
            ctf_source_align(usp_list_at(&trace->sources, i), &clocks->hosts[host].correction);
    }
    return UNSPOOL_OK;
}
