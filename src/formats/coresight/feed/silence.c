/* Why a source gave nothing or looks misread, and what to try. */
#include <inttypes.h>

#include "formats/coresight/feed/iterator.h"

#define MOST_STRAYS 100 /* in all, or events for each */
#define MOST_NOISE 1024 /* bytes of one ID */

/* Damage and code that patches itself contradict the right image too, but only now and then. */
#define LEAST_CONTRADICTIONS 4
#define RANGES_PER_CONTRADICTION 200

static bool has_many_bad_packets(const cs_tally *tally)
{
    return tally->bad_packets > 1 && 2 * tally->bad_packets > tally->syncs;
}

static void warn_of_wrong_image(const cs_iterator *iterator, const cs_unit *unit,
                                const cs_tally *tally, usp_chunk *chunk)
{
    if (tally->contradictions < LEAST_CONTRADICTIONS || has_many_bad_packets(tally) ||
        tally->contradictions < tally->events[CS_RANGE] / RANGES_PER_CONTRADICTION)
        return;
    const cs_buffer *buffer = iterator->buffer;
    usp_chunk_notice(chunk, UNSPOOL_NOTICE_WARNING, UNSPOOL_NO_TIME, &unit->stream,
                     USP_IN_FILE(buffer->path),
                     "%s contradicts the image %" PRIu64 " times in %" PRIu64 " ranges, first near "
                     "0x%" PRIx64 ", so its instructions and coverage may be wrong. Check that the "
                     "image is the build that ran, at the address where it ran%s",
                     unit->setup.title, tally->contradictions, tally->events[CS_RANGE],
                     tally->first_contradiction,
                     buffer->capture->is_raw ? ", and check --profile and --reg" : "");
}

static void explain_missing_code(cs_image *image, const cs_tally *tally, usp_buffer *text)
{
    const cs_region *region =
        cs_image_extent(image, tally->missing_space, tally->first_missing).region;
    const char *outcome = tally->events[CS_RANGE] ? "lacks instructions" : "gave no instructions";
    if (region && !region->file->path)
        usp_append_format(text, "%s: %s, which holds its code at 0x%" PRIx64 ", %s%s", outcome,
                          region->file->name, tally->first_missing, region->file->problem,
                          region->file->recorded
                              ? "; --sysroot names the folder with the traced machine's files"
                              : "; --elf FILE or --image FILE@ADDRESS can take its place");
    else if (!tally->events[CS_RANGE] && image->given)
        usp_append_format(text,
                          "%s: no image holds its code, at 0x%" PRIx64 " for one. Check that the "
                          "file given with --elf or --image is the program that ran; FILE@ADDRESS "
                          "moves it to where it ran",
                          outcome, tally->first_missing);
    else if (!tally->events[CS_RANGE])
        usp_append_format(text,
                          "%s: no image holds its code, at 0x%" PRIx64 " for one; give --elf "
                          "FILE or --image FILE@ADDRESS, or list its packets with --packets",
                          outcome, tally->first_missing);
}

/* Damage is rare, whereas wrong registers break the packets after most syncs. */
static void explain_bad_packets(const cs_unit *unit, const cs_tally *tally, usp_buffer *text)
{
    const char *registers = "";
    if (cs_is_etm4(unit->protocol))
        registers = ", --profile, and --reg for TRCCONFIGR, TRCIDR0 and TRCIDR2";
    else if (unit->protocol == UNSPOOL_PROTOCOL_PTM || unit->protocol == UNSPOOL_PROTOCOL_ETM3)
        registers = ", --profile, and --reg for ETMCR, ETMIDR and ETMCCER";
    usp_append_format(text,
                      "may be misread: a bad packet follows %" PRIu64 " of its %" PRIu64
                      " syncs. Check --protocol, --framing%s",
                      tally->bad_packets, tally->syncs, registers);
}

static void explain_no_events(const cs_iterator *iterator, const cs_unit *unit,
                              const cs_tally *tally, usp_buffer *text)
{
    const cs_buffer *buffer = iterator->buffer;
    bool lacks_sync = !tally->syncs && !unit->setup.config.from_first_byte;
    /* Noise gives dozens of IDs a few bytes, and has had its own warning. */
    if ((buffer->has_noise || iterator->advised) && !tally->syncs && tally->unsynced < MOST_NOISE &&
        !unit->name)
        return;
    if (lacks_sync)
        usp_append_format(text,
                          "gave nothing: it has no sync packet to start from. Capture for "
                          "longer or with more frequent syncs, or check --protocol and --framing");
    else if (tally->unsynced > CS_MAX_PACKET)
        usp_append_format(text,
                          "gave nothing: %" PRIu64 " of its bytes come before its first sync, and "
                          "no event after it. Capture for longer or with more frequent syncs",
                          tally->unsynced);
    else if (buffer->capture->is_raw && !unit->setup.packets) /* else it is an idle core */
        usp_append_format(text, "gave nothing: none of its packets makes an event; --packets lists "
                                "them. Check --protocol and --reg if they look wrong");
}

static void explain_no_time(const cs_unit *unit, usp_buffer *text)
{
    if (unit->setup.time_base == CS_BY_TIMESTAMPS)
        usp_append_string(text, "has no timestamps, so --timestamp-hz gives its events no time; "
                                "--cpu-hz takes cycle counts and ITM's local timestamps");
    else
        usp_append_format(text,
                          "has no %s, so --cpu-hz cannot tell its events' time; --timestamp-hz "
                          "takes global timestamps",
                          unit->protocol == UNSPOOL_PROTOCOL_ITM ? "local timestamps"
                                                                 : "cycle counts");
}

static void explain(const cs_iterator *iterator, const cs_unit *unit, const cs_tally *tally,
                    usp_buffer *text)
{
    uint64_t events = 0;
    for (size_t shape = 0; shape < CS_SHAPE_COUNT; shape++)
        events += tally->events[shape];
    if (has_many_bad_packets(tally))
        explain_bad_packets(unit, tally, text);
    else if (tally->events[CS_NO_IMAGE])
        explain_missing_code(&iterator->buffer->capture->image, tally, text);
    else if (tally->strays > MOST_STRAYS && tally->strays > events / MOST_STRAYS)
        usp_append_format(
            text,
            "may be misread: %" PRIu64
            " of its bytes fit no packet. Check --framing, and --skip if its frames start late",
            tally->strays);
    else if (!events)
        explain_no_events(iterator, unit, tally, text);
    if (events && unit->setup.time_base && !iterator->counters[unit->id].has_ticked) {
        usp_append_string(text, text->size ? ". It also " : "");
        explain_no_time(unit, text);
    }
}

/* Says why a pipe gave nothing. For a file, the survey at opening has done so. */
static void explain_pipe(const cs_iterator *iterator, usp_chunk *chunk)
{
    if (!iterator->buffer->channel || iterator->tallies.count || iterator->advised)
        return;
    usp_chunk_notice(
        chunk, UNSPOOL_NOTICE_WARNING, UNSPOOL_NO_TIME, NULL, USP_IN_FILE(iterator->buffer->path),
        iterator->scan->bytes ? "no bytes came for a source that has a protocol; check "
                                "--framing, --skip and the ID in --protocol"
                              : "it held no trace");
}

void cs_explain_silence(const cs_iterator *iterator, usp_chunk *chunk)
{
    explain_pipe(iterator, chunk);
    for (size_t i = 0; i < iterator->tallies.count; i++) {
        const cs_unit *unit = iterator->buffer->units.items[i];
        warn_of_wrong_image(iterator, unit, &iterator->tallies.items[i], chunk);
        usp_buffer text = {0};
        if (iterator->tallies.items[i].pieces)
            explain(iterator, unit, &iterator->tallies.items[i], &text);
        if (text.size)
            usp_chunk_notice(chunk, UNSPOOL_NOTICE_WARNING, UNSPOOL_NO_TIME, &unit->stream,
                             USP_IN_FILE(iterator->buffer->path), "%s %s", unit->setup.title,
                             usp_buffer_string(&text));
        usp_buffer_free(&text);
    }
}
