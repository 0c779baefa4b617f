/* Cutting a buffer into jobs. */
#include "formats/coresight/feed/iterator.h"

#include <stdlib.h>

#include "formats/coresight/flow/decode.h"
#include "formats/coresight/input/survey.h"

#define LEAST_JOB_BYTES (32u << 10)
#define MOST_JOB_BYTES (128u << 10)
#define MOST_JOB_MARKS 8192u
#define GUESS_BYTES 256u             /* decoded after a sync before a job begins */
#define MOST_GUESS_BYTES (16u << 10) /* the same, for the first job of a window */
#define SPARE_LANE_BYTES (64u << 10)

static cs_iterator *iterator_of(usp_iterator *base)
{
    return USP_CONTAINER(base, cs_iterator, base);
}

static void close_iterator(usp_iterator *base)
{
    cs_iterator *iterator = iterator_of(base);
    cs_scan_close(iterator->scan);
    for (size_t i = 0; iterator->blocks && i < iterator->workers; i++)
        cs_blocks_destroy(iterator->blocks[i]);
    for (size_t id = 0; id < CS_ID_COUNT; id++)
        free(iterator->states[id]);
    free(iterator->blocks);
    free(iterator->tallies.items);
    free(iterator);
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **base, unspool_error *error)
{
    cs_iterator *iterator = calloc(1, sizeof *iterator);
    if (!iterator)
        return usp_fail_memory(error);
    const cs_feed *own = USP_CONTAINER(feed, cs_feed, base);
    iterator->buffer = own->buffer;
    iterator->next_id = CS_ID_COUNT;
    iterator->has_limit = request->has_limit;
    iterator->makes_reels = request->takes_reels && !own->buffer->capture->time_base;
    iterator->workers = request->jobs;
    iterator->blocks = calloc(iterator->workers, sizeof(cs_blocks *));
    unspool_status status =
        iterator->blocks ? cs_scan_open(iterator->buffer, CS_KEEP_DECODED, &iterator->scan, error)
                         : usp_fail_memory(error);
    if (status < 0) {
        close_iterator(&iterator->base);
        return status;
    }
    iterator->scan->only = own->unit;
    *base = &iterator->base;
    return UNSPOOL_OK;
}

static void close_job(usp_job *base)
{
    cs_job *job = USP_CONTAINER(base, cs_job, base);
    free(job->guess);
    free(job);
}

/* The position of the first sync that lies between two others, or `end`. */
static uint64_t find_sync(const cs_iterator *iterator, const cs_unit *unit, uint64_t start,
                          uint64_t end)
{
    const uint8_t *bytes = (const uint8_t *)iterator->scan->splitter.lanes[unit->id].bytes.data;
    if (start >= end)
        return end;
    return start + cs_find_sync(unit->protocol,
                                bytes + (start - iterator->tracks[unit->id].lane_start),
                                end - start);
}

/* A job with its own copy of the lane from `start` up to `end`. */
static cs_job *copy_lane(const cs_iterator *iterator, const cs_unit *unit, uint64_t start,
                         uint64_t end)
{
    const cs_lane *lane = &iterator->scan->splitter.lanes[unit->id];
    size_t skipped = start - iterator->tracks[unit->id].lane_start, size = end - start;
    size_t first = cs_mark_at(lane->marks.items, lane->marks.count, skipped);
    size_t count =
        size ? cs_mark_at(lane->marks.items, lane->marks.count, skipped + size - 1) - first + 1 : 0;
    cs_job *job = malloc(sizeof *job + count * sizeof(cs_mark) + size);
    if (!job)
        return NULL;
    cs_mark *marks = (cs_mark *)(void *)(job + 1);
    uint8_t *data = (uint8_t *)(marks + count);
    if (size) {
        cs_copy_marks(marks, lane->marks.items + first, count, skipped);
        memcpy(data, lane->bytes.data + skipped, size);
    }
    *job =
        (cs_job){.unit = unit, .bytes = {data, start, end, marks, count, iterator->buffer->path}};
    return job;
}

static bool prepare_guess(const cs_iterator *iterator, const cs_track *track, cs_job *job)
{
    job->guess = malloc(sizeof *job->guess);
    if (!job->guess)
        return false;
    const cs_state *recent = iterator->states[job->unit->id];
    cs_state_start(job->guess);
    if (job->start == CS_CONTINUES && recent)
        memcpy(job->guess, recent, offsetof(cs_state, queue));
    if (job->start == CS_CONTINUES)
        cs_state_guess(job->guess, track->sync);
    return true;
}

/* Keeps of a lane what the first job of the next window needs. */
static void trim_lane(cs_iterator *iterator, const cs_unit *unit, uint64_t end)
{
    cs_track *track = &iterator->tracks[unit->id];
    cs_lane *lane = &iterator->scan->splitter.lanes[unit->id];
    uint64_t start = end - USP_MIN(end - track->lane_start, MOST_GUESS_BYTES);
    uint64_t limit = end - USP_MIN(end - start, GUESS_BYTES);
    track->has_sync = false;
    /* The few bytes that a slow pipe gives are not worth decoding in parallel. */
    bool is_busy = lane->bytes.size >= MOST_GUESS_BYTES / 4;
    for (uint64_t at = start; is_busy && (at = find_sync(iterator, unit, at, limit)) < limit;
         at++) {
        track->sync = at;
        track->has_sync = true;
    }
    uint64_t kept = track->has_sync ? track->sync : end - USP_MIN(end - start, CS_MAX_PACKET);
    if (iterator->scan->has_gap)
        kept = end;
    iterator->lane_use[unit->id] = lane->bytes.size + lane->marks.count * sizeof(cs_mark);
    cs_lane_drop(lane, kept - track->lane_start);
    track->lane_start = kept;
}

/* The position at which the unit's next job must end. Marks are limited as well as bytes, because
 * sources that alternate often have a mark for every few bytes. */
static uint64_t job_limit(const cs_iterator *iterator, const cs_unit *unit)
{
    const cs_track *track = &iterator->tracks[unit->id];
    const cs_lane *lane = &iterator->scan->splitter.lanes[unit->id];
    size_t from = track->next - track->lane_start;
    size_t mark = cs_mark_at(lane->marks.items, lane->marks.count, from) + MOST_JOB_MARKS;
    size_t end = mark < lane->marks.count ? lane->marks.items[mark].position : lane->bytes.size;
    return track->lane_start + USP_MIN(end, from + MOST_JOB_BYTES);
}

/* Gives the next job of a unit's bytes in this window. */
static cs_job *cut_job(cs_iterator *iterator, const cs_unit *unit)
{
    cs_track *track = &iterator->tracks[unit->id];
    uint64_t from = track->next;
    uint64_t lane_end = track->lane_start + iterator->scan->splitter.lanes[unit->id].bytes.size;
    bool guesses =
        track->start != CS_CONTINUES || (track->has_sync && from - track->sync <= lane_end - from);
    uint64_t limit = job_limit(iterator, unit);
    uint64_t least =
        limit == lane_end ? LEAST_JOB_BYTES : USP_MIN(LEAST_JOB_BYTES, (limit - from) / 2);
    uint64_t sync = find_sync(iterator, unit, guesses ? from + least : from, limit);
    bool has_sync = sync < limit && sync + GUESS_BYTES < lane_end;
    uint64_t end = has_sync ? sync + GUESS_BYTES : limit;
    uint64_t start = from - USP_MIN(from - track->lane_start, CS_MAX_PACKET);
    if (guesses && track->start == CS_CONTINUES)
        start = USP_MIN(start, track->sync);

    cs_job *job = copy_lane(iterator, unit, start, end);
    if (!job)
        return NULL;
    const cs_span *span = iterator->scan->span;
    job->setup = unit->setup;
    job->setup.time = span->time;
    job->setup.chain = span->chain ? span->chain : unit->setup.chain;
    job->from = from;
    job->start = track->start;
    job->ends = end == lane_end && iterator->scan->has_gap;
    if (guesses && !prepare_guess(iterator, track, job)) {
        free(job);
        return NULL;
    }
    *track = (cs_track){track->lane_start, end, sync, has_sync, CS_CONTINUES};
    if (end == lane_end)
        trim_lane(iterator, unit, end);
    if (job->ends)
        *track = (cs_track){.start = CS_STARTS_AFTER_GAP};
    return job;
}

/* Shrinks a lane that was busy earlier, so that not every source keeps a whole window's memory. */
static void release_room(cs_iterator *iterator, uint8_t id)
{
    cs_lane *lane = &iterator->scan->splitter.lanes[id];
    size_t room = lane->bytes.capacity + lane->marks.capacity * sizeof(cs_mark);
    if (room > SPARE_LANE_BYTES + 3 * iterator->lane_use[id])
        cs_lane_shrink(lane);
    iterator->lane_use[id] = 0;
}

/* The unit whose bytes of this window come next, or NULL. A pipe's units are made as they appear.
 */
static unspool_status next_unit(cs_iterator *iterator, cs_unit **unit, unspool_error *error)
{
    const cs_scan *scan = iterator->scan;
    for (*unit = NULL; iterator->next_id < CS_ID_COUNT; iterator->next_id++) {
        uint8_t id = (uint8_t)iterator->next_id;
        cs_track *track = &iterator->tracks[id];
        if (track->next < track->lane_start + scan->splitter.lanes[id].bytes.size ||
            (scan->has_gap && track->start == CS_CONTINUES))
            break;
        release_room(iterator, id);
        if (scan->ends_span)
            track->start = CS_STARTS_SPAN;
    }
    if (iterator->next_id == CS_ID_COUNT)
        return UNSPOOL_OK;
    uint8_t id = (uint8_t)iterator->next_id;
    *unit = scan->span->units->by_id[id];
    if (*unit)
        return UNSPOOL_OK;
    cs_capture *capture = iterator->buffer->capture;
    *unit = cs_add_unit(iterator->buffer, scan->span->units, id, cs_given_protocol(capture, id));
    if (!*unit)
        return usp_fail_memory(error);
    cs_configure_unit(capture, *unit);
    return cs_publish_unit(iterator->buffer, *unit, error);
}

static cs_job *make_report(cs_iterator *iterator)
{
    cs_scan *scan = iterator->scan;
    cs_job *job = calloc(1, sizeof *job);
    if (job)
        *job = (cs_job){.trouble = scan->trouble, .is_last = iterator->ended};
    scan->trouble.text = NULL;
    return job;
}

/* A pipe cannot be surveyed when it is opened, so its framing is checked while it is read. */
static const char *new_advice(cs_iterator *iterator)
{
    if (!iterator->buffer->channel || iterator->advised || iterator->ended)
        return NULL;
    const char *advice = cs_survey_pipe(iterator->scan);
    iterator->advised = advice;
    return advice;
}

static cs_job *make_advice(const char *advice)
{
    cs_job *job = calloc(1, sizeof *job);
    if (job)
        job->trouble = (cs_trouble){advice, UNSPOOL_NOTICE_WARNING, -1, NULL};
    return job;
}

static unspool_status next_job(usp_iterator *base, usp_job **result, unspool_error *error)
{
    cs_iterator *iterator = iterator_of(base);
    if (iterator->ended)
        return UNSPOOL_END;
    cs_unit *unit;
    const char *advice = NULL;
    USP_TRY(next_unit(iterator, &unit, error));
    if (!unit && !iterator->scan->trouble.text) {
        unspool_status status = cs_scan_next(iterator->scan, error);
        if (status < 0 || status == UNSPOOL_AGAIN)
            return status;
        iterator->ended = status == UNSPOOL_END;
        iterator->next_id = iterator->ended ? CS_ID_COUNT : 0;
        advice = new_advice(iterator);
        USP_TRY(next_unit(iterator, &unit, error));
    }
    /* A window without any unit's bytes still gives a job, so that the reader can be cancelled. */
    cs_job *job = advice ? make_advice(advice)
                  : unit ? cut_job(iterator, unit)
                         : make_report(iterator);
    if (!job)
        return usp_fail_memory(error);
    job->input_bytes = iterator->scan->bytes - iterator->bytes_given;
    iterator->bytes_given = iterator->scan->bytes;
    *result = &job->base;
    return UNSPOOL_OK;
}

const usp_feed_ops cs_feed_ops = {.open = open_iterator,
                                  .next_job = next_job,
                                  .fill = cs_fill,
                                  .join = cs_join,
                                  .close_job = close_job,
                                  .close = close_iterator};
