#include "reader/options.h"

#include <unspool/coresight.h>

#include "io/file.h"

static bool has_coresight(const unspool_trace *trace)
{
    for (size_t i = 0; i < unspool_source_count(trace); i++)
        if (strcmp(unspool_source_at(trace, i)->info.format, "CoreSight") == 0)
            return true;
    return false;
}

/* An ELF file is left to the caller, who may also have given it to an analysis. */
static unspool_status check_coresight(const usp_opening *opening)
{
    unspool_coresight_options given;
    USP_TRY(usp_copy_options(&given, sizeof given, opening->options->coresight, opening->error));
    if (has_coresight(opening->trace))
        return UNSPOOL_OK;
    if (given.skip)
        return usp_fail(opening->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--skip passes over the start of a CoreSight buffer, and no input is one; "
                        "--begin passes over the first events");
    bool has_image = false;
    for (size_t i = 0; i < given.image_count; i++)
        has_image |= !given.images[i].is_elf;
    const struct {
        bool is_given;
        const char *name;
    } options[] = {
        {given.protocol_count > 0, "protocol"},
        {given.framing != 0, "framing"},
        {given.register_count > 0, "reg"},
        {given.profile != 0, "profile"},
        {has_image, "image"},
        {given.packets, "packets"},
        {given.timestamp_hz != 0, "timestamp-hz"},
        {given.write_pointer != 0, "write-pointer"},
        {given.cpu_hz != 0, "cpu-hz"},
        {given.itm_prescale != 0, "itm-prescale"},
    };
    for (size_t i = 0; i < USP_COUNT(options); i++)
        if (options[i].is_given)
            usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                       "--%s has no effect, since no input is CoreSight trace", options[i].name);
    return UNSPOOL_OK;
}

/* Whether a stream at or below `path`, or with NULL any stream, has a clock. */
static bool has_clock(const unspool_trace *trace, const char *path)
{
    const unspool_source *tried = NULL;
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        if (!stream->clock || stream->info.source == tried)
            continue;
        tried = stream->info.source;
        if (!path || usp_is_within(tried->info.path, path))
            return true;
    }
    return false;
}

static void check_clocks(const usp_opening *opening)
{
    const unspool_open_options *options = opening->options;
    for (size_t i = 0; i < options->shift_count; i++)
        if (!has_clock(opening->trace, options->shifts[i].path))
            usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(options->shifts[i].path),
                       "--clock-shift has no effect, since no input with a clock is here");
    if ((options->clock_offset_ns || options->force_correlate) && !has_clock(opening->trace, NULL))
        usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "%s has no effect, since no input has a clock",
                   options->clock_offset_ns ? "the clock offset" : "--clock-force-correlate");
}

unspool_status usp_check_options_apply(const usp_opening *opening)
{
    if (!opening->trace->live) /* its streams are still to come */
        check_clocks(opening);
    return check_coresight(opening);
}
