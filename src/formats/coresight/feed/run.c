/* Cutting a buffer into jobs. */
#include "formats/coresight/feed/run.h"

#include <stdlib.h>

#include "formats/coresight/input/survey.h"

#define LEAST_JOB_BYTES (32u << 10)
#define MOST_JOB_BYTES (128u << 10)
#define MOST_JOB_MARKS 8192u
#define GUESS_BYTES 256u             /* decoded after a sync before a job begins */
#define MOST_GUESS_BYTES (16u << 10) /* the same, for the first job of a window */
#define SPARE_LANE_BYTES (64u << 10)

static cs_run *run_of(usp_run *base)
{
    return USP_CONTAINER(base, cs_run, base);
}

static void close_run(usp_run *base)
{
    cs_run *run = run_of(base);
    cs_scan_close(run->scan);
    for (size_t i = 0; run->blocks && i < run->workers; i++)
        cs_blocks_destroy(run->blocks[i]);
    for (size_t id = 0; id < CS_ID_COUNT; id++)
        free(run->states[id]);
    free(run->blocks);
    free(run->tallies.items);
    free(run);
}

static unspool_status open_run(const usp_feed *feed, const usp_request *request, usp_run **base,
                               unspool_error *error)
{
    cs_run *run = calloc(1, sizeof *run);
    if (!run)
        return usp_fail_memory(error);
    run->buffer = USP_CONTAINER(feed, cs_buffer, feed);
    run->next_id = CS_ID_COUNT;
    run->workers = request->jobs;
    run->blocks = calloc(run->workers, sizeof(cs_blocks *));
    unspool_status status = run->blocks
                                ? cs_scan_open(run->buffer, CS_KEEP_DECODED, &run->scan, error)
                                : usp_fail_memory(error);
    if (status < 0)
        close_run(&run->base);
    else
        *base = &run->base;
    return status;
}

static void close_job(usp_job *base)
{
    cs_job *job = USP_CONTAINER(base, cs_job, base);
    free(job->guess);
    free(job);
}

/* The position of the first sync that lies between two others, or `end`. */
static uint64_t find_sync(const cs_run *run, const cs_unit *unit, uint64_t start, uint64_t end)
{
    const uint8_t *bytes = (const uint8_t *)run->scan->splitter.lanes[unit->id].bytes.data;
    if (start >= end)
        return end;
    return start + cs_find_sync(unit->protocol, bytes + (start - run->tracks[unit->id].lane_start),
                                end - start);
}

/* A job with its own copy of the lane from `start` up to `end`. */
static cs_job *copy_lane(const cs_run *run, const cs_unit *unit, uint64_t start, uint64_t end)
{
    const cs_lane *lane = &run->scan->splitter.lanes[unit->id];
    size_t skipped = start - run->tracks[unit->id].lane_start, size = end - start;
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
    *job = (cs_job){.unit = unit, .bytes = {data, start, end, marks, count, run->buffer->path}};
    return job;
}

static bool prepare_guess(const cs_run *run, const cs_track *track, cs_job *job)
{
    job->guess = malloc(sizeof *job->guess);
    if (!job->guess)
        return false;
    const cs_state *recent = run->states[job->unit->id];
    cs_state_start(job->guess);
    if (job->start == CS_CONTINUES && recent)
        memcpy(job->guess, recent, offsetof(cs_state, queue));
    if (job->start == CS_CONTINUES)
        cs_state_guess(job->guess, track->sync);
    return true;
}

/* Keeps of a lane what the first job of the next window needs. */
static void trim_lane(cs_run *run, const cs_unit *unit, uint64_t end)
{
    cs_track *track = &run->tracks[unit->id];
    cs_lane *lane = &run->scan->splitter.lanes[unit->id];
    uint64_t start = end - USP_MIN(end - track->lane_start, MOST_GUESS_BYTES);
    uint64_t limit = end - USP_MIN(end - start, GUESS_BYTES);
    track->has_sync = false;
    /* A trickle from a pipe is not worth guessing. */
    bool is_busy = lane->bytes.size >= MOST_GUESS_BYTES / 4;
    for (uint64_t at = start; is_busy && (at = find_sync(run, unit, at, limit)) < limit; at++) {
        track->sync = at;
        track->has_sync = true;
    }
    uint64_t kept = track->has_sync ? track->sync : end - USP_MIN(end - start, CS_MAX_PACKET);
    if (run->scan->has_gap)
        kept = end;
    run->lane_use[unit->id] = lane->bytes.size + lane->marks.count * sizeof(cs_mark);
    cs_lane_drop(lane, kept - track->lane_start);
    track->lane_start = kept;
}

/* How far the unit's next job may reach. Finely mixed sources have more marks than bytes to copy.
 */
static uint64_t job_limit(const cs_run *run, const cs_unit *unit)
{
    const cs_track *track = &run->tracks[unit->id];
    const cs_lane *lane = &run->scan->splitter.lanes[unit->id];
    size_t from = track->next - track->lane_start;
    size_t mark = cs_mark_at(lane->marks.items, lane->marks.count, from) + MOST_JOB_MARKS;
    size_t end = mark < lane->marks.count ? lane->marks.items[mark].position : lane->bytes.size;
    return track->lane_start + USP_MIN(end, from + MOST_JOB_BYTES);
}

/* Gives the next job of a unit's bytes in this window. */
static cs_job *cut_job(cs_run *run, const cs_unit *unit)
{
    cs_track *track = &run->tracks[unit->id];
    uint64_t from = track->next;
    uint64_t lane_end = track->lane_start + run->scan->splitter.lanes[unit->id].bytes.size;
    bool guesses =
        track->start != CS_CONTINUES || (track->has_sync && from - track->sync <= lane_end - from);
    uint64_t limit = job_limit(run, unit);
    uint64_t least =
        limit == lane_end ? LEAST_JOB_BYTES : USP_MIN(LEAST_JOB_BYTES, (limit - from) / 2);
    uint64_t sync = find_sync(run, unit, guesses ? from + least : from, limit);
    bool has_sync = sync < limit && sync + GUESS_BYTES < lane_end;
    uint64_t end = has_sync ? sync + GUESS_BYTES : limit;
    uint64_t start = from - USP_MIN(from - track->lane_start, CS_MAX_PACKET);
    if (guesses && track->start == CS_CONTINUES)
        start = USP_MIN(start, track->sync);

    cs_job *job = copy_lane(run, unit, start, end);
    if (!job)
        return NULL;
    const cs_span *span = run->scan->span;
    job->setup = unit->setup;
    job->setup.time = span->time;
    job->setup.chain = span->chain ? span->chain : unit->setup.chain;
    job->from = from;
    job->start = track->start;
    job->ends = end == lane_end && run->scan->has_gap;
    if (guesses && !prepare_guess(run, track, job)) {
        free(job);
        return NULL;
    }
    *track = (cs_track){track->lane_start, end, sync, has_sync, CS_CONTINUES};
    if (end == lane_end)
        trim_lane(run, unit, end);
    if (job->ends)
        *track = (cs_track){.start = CS_STARTS_AFTER_GAP};
    return job;
}

/* Sources take turns at being busy, and each must not keep room for a whole window. */
static void release_room(cs_run *run, uint8_t id)
{
    cs_lane *lane = &run->scan->splitter.lanes[id];
    size_t room = lane->bytes.capacity + lane->marks.capacity * sizeof(cs_mark);
    if (room > SPARE_LANE_BYTES + 3 * run->lane_use[id])
        cs_lane_shrink(lane);
    run->lane_use[id] = 0;
}

/* The unit whose bytes of this window come next, or NULL. A pipe's units are made as they appear.
 */
static unspool_status next_unit(cs_run *run, cs_unit **unit, unspool_error *error)
{
    const cs_scan *scan = run->scan;
    for (*unit = NULL; run->next_id < CS_ID_COUNT; run->next_id++) {
        uint8_t id = (uint8_t)run->next_id;
        cs_track *track = &run->tracks[id];
        if (track->next < track->lane_start + scan->splitter.lanes[id].bytes.size ||
            (scan->has_gap && track->start == CS_CONTINUES))
            break;
        release_room(run, id);
        if (scan->ends_span)
            track->start = CS_STARTS_SPAN;
    }
    if (run->next_id == CS_ID_COUNT)
        return UNSPOOL_OK;
    uint8_t id = (uint8_t)run->next_id;
    *unit = scan->span->units->by_id[id];
    if (*unit)
        return UNSPOOL_OK;
    cs_capture *capture = run->buffer->capture;
    *unit = cs_add_unit(run->buffer, scan->span->units, id, cs_given_protocol(capture, id));
    if (!*unit)
        return usp_fail_memory(error);
    cs_configure_unit(capture, *unit);
    return cs_publish_unit(run->buffer, *unit, error);
}

static cs_job *make_report(cs_run *run)
{
    cs_scan *scan = run->scan;
    cs_job *job = calloc(1, sizeof *job);
    if (job)
        *job = (cs_job){.trouble = scan->trouble,
                        .trouble_kind = scan->trouble_kind,
                        .trouble_place = USP_AT_OFFSET(run->buffer->path, scan->trouble_offset),
                        .is_last = run->ended};
    scan->trouble = NULL;
    return job;
}

/* A pipe was not surveyed when it was opened, so it is as it comes. */
static const char *new_advice(cs_run *run)
{
    if (run->buffer->descriptor < 0 || run->advised || run->ended)
        return NULL;
    const char *advice = cs_survey_pipe(run->scan);
    run->advised = advice;
    return advice;
}

static cs_job *make_advice(const cs_run *run, const char *advice)
{
    cs_job *job = calloc(1, sizeof *job);
    if (job)
        *job = (cs_job){.trouble = advice,
                        .trouble_kind = UNSPOOL_NOTICE_WARNING,
                        .trouble_place = USP_IN_FILE(run->buffer->path)};
    return job;
}

static unspool_status next_job(usp_run *base, usp_job **result, unspool_error *error)
{
    cs_run *run = run_of(base);
    if (run->ended)
        return UNSPOOL_END;
    cs_unit *unit;
    const char *advice = NULL;
    USP_TRY(next_unit(run, &unit, error));
    if (!unit && !run->scan->trouble) {
        unspool_status status = cs_scan_next(run->scan, error);
        if (status < 0 || status == UNSPOOL_AGAIN)
            return status;
        run->ended = status == UNSPOOL_END;
        run->next_id = run->ended ? CS_ID_COUNT : 0;
        advice = new_advice(run);
        USP_TRY(next_unit(run, &unit, error));
    }
    /* A window without any unit's bytes still gives a job, so that the reader can be cancelled. */
    cs_job *job = advice ? make_advice(run, advice) : unit ? cut_job(run, unit) : make_report(run);
    if (!job)
        return usp_fail_memory(error);
    job->input_bytes = run->scan->bytes - run->bytes_given;
    run->bytes_given = run->scan->bytes;
    *result = &job->base;
    return UNSPOOL_OK;
}

const usp_feed_ops cs_feed_ops = {.open = open_run,
                                  .next_job = next_job,
                                  .fill = cs_fill,
                                  .join = cs_join,
                                  .close_job = close_job,
                                  .close = close_run};
