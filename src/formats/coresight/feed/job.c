/* Decodes a job from a guessed state, and checks the guess against the true state. */
#include <stdlib.h>

#include "formats/coresight/feed/iterator.h"
#include "formats/coresight/flow/decode.h"

#define COUNTED_PIECE_BYTES (64u << 10)
#define REELED_SHARE 4 /* how many times more bytes a chunk with reels takes */

/* What fill() tells join() about a chunk. */
typedef struct piece {
    uint64_t end;                   /* the position that it reaches */
    const cs_state *before, *after; /* NULL if nothing was decoded */
    cs_tally tally;
    bool ends_job;
} piece;

static cs_iterator *iterator_of(const cs_job *job)
{
    return USP_CONTAINER(job->base.iterator, cs_iterator, base);
}

/* Only records can be given their time. */
static bool only_counts(const cs_job *job, const usp_fill *fill)
{
    return fill->counts && !job->setup.time_base;
}

static unspool_status make_decoder(cs_job *job, const usp_fill *fill, cs_decoder *decoder)
{
    cs_iterator *iterator = iterator_of(job);
    cs_blocks **blocks = &iterator->blocks[fill->worker];
    cs_capture *capture = iterator->buffer->capture;
    size_t open_feeds = capture->time_base ? capture->feed_count : 1;
    cs_block_use use = only_counts(job, fill) ? CS_FOR_COUNTS
                       : fill->counts         ? CS_FOR_RECORDS
                                              : CS_FOR_PLACED_RECORDS;
    if (!*blocks)
        *blocks = cs_blocks_create(&capture->image, use, iterator->workers * open_feeds);
    *decoder = (cs_decoder){.setup = &job->setup, .bytes = &job->bytes, .blocks = *blocks};
    return *blocks ? UNSPOOL_OK : usp_fail_memory(fill->error);
}

static unspool_status check_reading(const cs_decoder *decoder, unspool_error *error)
{
    const unspool_error *kept = &decoder->blocks->fetcher.error;
    if (kept->code < 0)
        *error = *kept;
    return kept->code;
}

/* Decodes from `state` to the piece's end. With `may_stop`, a full chunk ends the piece early. */
static unspool_status decode_piece(cs_job *job, usp_fill *fill, cs_state *state, piece *into,
                                   bool may_stop)
{
    cs_capture *capture = iterator_of(job)->buffer->capture;
    cs_output output = {.chunk = fill->chunk,
                        .wanted = only_counts(job, fill) ? NULL : fill->wanted,
                        .classes = &capture->classes,
                        .stream = &job->unit->stream,
                        .head = job->unit->head,
                        .time_base = job->setup.time_base,
                        .bundles_overflows = !iterator_of(job)->has_limit,
                        .config = &job->setup.config,
                        .code = {&capture->image, {job->setup.chain, CS_ALL_LEVELS}},
                        .recurring = capture->source.trace->recurring,
                        .makes_reels = iterator_of(job)->makes_reels};
    cs_decoder decoder;
    USP_TRY(make_decoder(job, fill, &decoder));
    decoder.state = state;
    decoder.output = &output;
    fill->chunk->count = 0;
    cs_output_start(&output);
    if (!cs_decode(&decoder, into->end, may_stop) && state->position < into->end) {
        into->end = state->position;
        into->ends_job = false;
    }
    if (into->ends_job && job->ends)
        cs_decode_end(&decoder);
    into->tally = output.tally;
    return check_reading(&decoder, fill->error);
}

static unspool_status make_guess(cs_job *job, usp_fill *fill)
{
    cs_output nowhere = {0};
    cs_decoder decoder;
    USP_TRY(make_decoder(job, fill, &decoder));
    decoder.state = job->guess;
    decoder.output = &nowhere;
    cs_decode(&decoder, job->from, false);
    return UNSPOOL_OK;
}

unspool_status cs_fill(usp_job *base, usp_fill *fill)
{
    cs_job *job = USP_CONTAINER(base, cs_job, base);
    usp_chunk *chunk = fill->chunk;
    bool is_first = !job->filled;
    job->filled = true;
    chunk->input_bytes = is_first ? job->input_bytes : 0;
    if (!job->unit)
        return UNSPOOL_END;
    piece *made = chunk->detail = USP_NEW(&chunk->arena, piece);
    if (!made)
        return usp_fail_memory(fill->error);
    /* join() cannot stop early, so this bounds what a chunk may grow to. */
    size_t most = only_counts(job, fill) ? COUNTED_PIECE_BYTES
                  : !job->guess
                      ? chunk->capacity / 2
                      : chunk->capacity * (iterator_of(job)->makes_reels ? REELED_SHARE : 1);
    made->end = USP_MIN(job->bytes.end, job->from + most);
    made->ends_job = made->end == job->bytes.end;
    if (job->guess) {
        if (is_first)
            USP_TRY(make_guess(job, fill));
        made->before = usp_arena_copy(&chunk->arena, job->guess, cs_state_size(job->guess));
        USP_TRY(decode_piece(job, fill, job->guess, made, true));
        made->after = usp_arena_copy(&chunk->arena, job->guess, cs_state_size(job->guess));
    }
    job->from = made->end;
    return made->ends_job ? UNSPOOL_END : UNSPOOL_OK;
}

static void mark_gap(const cs_iterator *iterator, const unspool_stream *stream, usp_chunk *chunk)
{
    const cs_counter *counter = &iterator->counters[stream->info.id];
    cs_mark_gap(chunk, stream, counter->clock ? counter->time : UNSPOOL_NO_TIME);
}

/* Trouble of one unit makes a gap in its stream, and trouble of the buffer in all that have begun.
 */
static void mark_gaps(const cs_job *job, usp_chunk *chunk)
{
    const cs_iterator *iterator = iterator_of(job);
    if (job->trouble.unit) {
        mark_gap(iterator, &job->trouble.unit->stream, chunk);
        return;
    }
    for (size_t i = 0; i < iterator->tallies.count; i++)
        if (iterator->tallies.items[i].pieces)
            mark_gap(iterator, iterator->tallies.items[i].stream, chunk);
}

static unspool_status report(const cs_job *job, usp_fill *fill)
{
    const cs_iterator *iterator = iterator_of(job);
    const cs_trouble *trouble = &job->trouble;
    const cs_unit *only = iterator->scan->only;
    bool concerns = trouble->text && (!only || !trouble->unit || trouble->unit == only);
    if (concerns && (!only || trouble->unit || !only->index))
        usp_chunk_notice(fill->chunk, trouble->kind, UNSPOOL_NO_TIME,
                         trouble->unit ? &trouble->unit->stream : NULL,
                         USP_AT_OFFSET(iterator->buffer->path, trouble->offset), "%s",
                         trouble->text);
    if (concerns && trouble->kind != UNSPOOL_NOTICE_WARNING && !fill->counts)
        mark_gaps(job, fill->chunk);
    if (!job->is_last)
        return UNSPOOL_OK;
    cs_explain_silence(iterator, fill->chunk);
    return cs_image_status(&iterator->buffer->capture->image, fill->error);
}

static void add_tally(cs_tally *sum, const cs_tally *more)
{
    if (!sum->events[CS_NO_IMAGE]) {
        sum->first_missing = more->first_missing;
        sum->missing_space = more->missing_space;
    }
    if (!sum->contradictions)
        sum->first_contradiction = more->first_contradiction;
    sum->contradictions += more->contradictions;
    sum->pieces++;
    sum->strays += more->strays;
    sum->syncs += more->syncs;
    sum->bad_packets += more->bad_packets;
    sum->unsynced += more->unsynced;
    for (size_t shape = 0; shape < CS_SHAPE_COUNT; shape++)
        sum->events[shape] += more->events[shape];
}

/* The classes of a shape share one name, so all its events are counted under its first class. */
static void count_events(const cs_job *job, const cs_tally *tally, usp_fill *fill)
{
    const cs_classes *classes = &iterator_of(job)->buffer->capture->classes;
    fill->counted.stream = &job->unit->stream;
    for (size_t shape = 0; shape < CS_SHAPE_COUNT; shape++) {
        uint32_t index = classes->shapes[shape].first;
        if (tally->events[shape] && fill->wanted[index]) {
            fill->counts[index] += tally->events[shape];
            fill->counted.events += tally->events[shape];
        }
    }
}

static void stamp(const cs_job *job, usp_chunk *chunk)
{
    cs_counter *counter = &iterator_of(job)->counters[job->unit->id];
    if (!counter->clock)
        *counter =
            cs_counter_start(job->unit->stream.clock, job->setup.time_base, &job->setup.config);
    cs_stamp(counter, chunk);
}

unspool_status cs_join(usp_job *base, usp_fill *fill)
{
    cs_job *job = USP_CONTAINER(base, cs_job, base);
    if (!job->unit)
        return report(job, fill);
    cs_iterator *iterator = iterator_of(job);
    piece *made = fill->chunk->detail;
    if (!made || (made->before && !made->after)) /* fill() has failed */
        return UNSPOOL_OK;
    cs_state **truth = &iterator->states[job->unit->id];
    if (!*truth)
        *truth = calloc(1, sizeof **truth);
    if (!*truth || (job->unit->index >= iterator->tallies.count &&
                    !USP_RESIZE(&iterator->tallies, job->unit->index + 1)))
        return usp_fail_memory(fill->error);
    if (!job->joined && job->start == CS_STARTS_SPAN)
        cs_state_start(*truth);
    if (!job->joined && job->start == CS_STARTS_AFTER_GAP)
        cs_state_restart(*truth);
    job->joined = true;

    if (made->before && cs_states_equal(made->before, *truth))
        cs_state_copy(*truth, made->after);
    else
        USP_TRY(decode_piece(job, fill, *truth, made, false));
    add_tally(&iterator->tallies.items[job->unit->index], &made->tally);
    iterator->tallies.items[job->unit->index].stream = &job->unit->stream;
    if (only_counts(job, fill))
        count_events(job, &made->tally, fill);
    if (job->setup.time_base)
        stamp(job, fill->chunk);
    return UNSPOOL_OK;
}
