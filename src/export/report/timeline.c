#include "export/report/timeline.h"

#include <stdlib.h>

#include "engine/analysis.h"
#include "io/file.h"

#define MAX_HELD_PIECES 300000
#define MAX_LANES_OF_A_KIND 256
#define FINEST_RESOLUTION 1000 /* ns */
#define COARSE 1000000
/* Single events tell less than intervals do, so they are merged this much sooner. */
#define EVENT_DISCOUNT 4

/* ---- Finding tracks ---- */

/* An owner's address leaves its top bits free. */
static uint64_t lane_key(usp_lane_kind kind, const void *owner)
{
    return (uint64_t)(uintptr_t)owner * USP_LANE_KINDS + kind;
}

static usp_timeline_lane *find_lane(usp_timeline *timeline, usp_lane_kind kind, const void *owner)
{
    usp_timeline_lane *lane = usp_map_get(&timeline->lanes_by_owner, lane_key(kind, owner));
    if (lane)
        return lane;
    lane = USP_NEW(&timeline->arena, usp_timeline_lane);
    if (!lane)
        return NULL;
    *lane = (usp_timeline_lane){.kind = kind, .owner = owner, .order = timeline->lanes.count};
    bool added = usp_map_put(&timeline->lanes_by_owner, lane_key(kind, owner), lane) &&
                 USP_PUSH(&timeline->lanes, lane);
    return added ? lane : NULL;
}

/* Finds or adds one; NULL when out of memory. */
static usp_report_track *track_of(usp_timeline *timeline, usp_lane_kind lane_kind,
                                  const void *owner, usp_track_kind kind, unsigned level)
{
    uint64_t key = (lane_key(lane_kind, owner) * USP_TRACK_KINDS + kind) * USP_TRACK_LEVELS + level;
    usp_report_track *track = usp_map_get(&timeline->tracks, key);
    if (USP_LIKELY(track))
        return track;
    usp_timeline_lane *lane = find_lane(timeline, lane_kind, owner);
    track = lane ? USP_NEW(&timeline->arena, usp_report_track) : NULL;
    if (!track || !usp_map_put(&timeline->tracks, key, track)) {
        timeline->failed = true;
        return NULL;
    }
    *track = (usp_report_track){.kind = kind, .level = level, .next = lane->tracks};
    lane->tracks = track;
    return track;
}

/* ---- Merging ---- */

/* Gives false, and changes nothing, if the two together would be too long. */
USP_INLINE bool absorb(usp_piece *into, const usp_piece *piece, uint64_t resolution)
{
    int64_t end = USP_MAX(into->end, piece->end);
    if (piece->begin < into->begin || (uint64_t)end - (uint64_t)into->begin >= resolution)
        return false;
    into->end = end;
    into->count += piece->count;
    into->busy = usp_add_saturating(into->busy, piece->busy);
    into->value = piece->value;
    if (piece->greatest > into->greatest) {
        into->greatest = piece->greatest;
        into->label = piece->label;
    }
    return true;
}

static int by_time(const void *a, const void *b)
{
    const usp_piece *first = a, *second = b;
    if (first->begin != second->begin)
        return USP_COMPARE(first->begin, second->begin);
    return first->end != second->end ? USP_COMPARE(first->end, second->end)
                                     : USP_COMPARE(first->value, second->value);
}

static void sort_track(usp_report_track *track)
{
    if (track->unsorted)
        usp_sort(track->pieces, track->count, sizeof *track->pieces, by_time);
    track->unsorted = false;
}

static bool set_capacity(usp_report_track *track, size_t capacity)
{
    usp_piece *pieces = reallocarray(track->pieces, capacity, sizeof *pieces);
    if (!pieces)
        return false;
    track->pieces = pieces;
    track->capacity = capacity;
    return true;
}

static void forget_spare(usp_timeline *timeline, usp_track_kind kind, size_t count)
{
    timeline->spare[kind] -= count;
    timeline->all_spare -= count;
}

static void merge_track(usp_timeline *timeline, usp_report_track *track)
{
    sort_track(track);
    size_t last = 0;
    uint64_t resolution = timeline->resolution[track->kind];
    for (size_t i = 1; i < track->count; i++)
        if (!absorb(&track->pieces[last], &track->pieces[i], resolution))
            track->pieces[++last] = track->pieces[i];
    forget_spare(timeline, track->kind, track->count - (last + 1));
    track->count = last + 1;
    if (track->count < track->capacity / 4)
        set_capacity(track, 2 * track->count);
}

static usp_track_kind fullest_kind(const usp_timeline *timeline)
{
    usp_track_kind fullest = USP_TRACK_RATE;
    size_t most = 0;
    for (usp_track_kind kind = 0; kind < USP_TRACK_KINDS; kind++) {
        bool of_events = kind == USP_TRACK_RATE || kind == USP_TRACK_EVENT;
        size_t load = timeline->spare[kind] * (of_events ? EVENT_DISCOUNT : 1);
        if (load > most) {
            most = load;
            fullest = kind;
        }
    }
    return fullest;
}

void usp_timeline_reduce(usp_timeline *timeline, size_t spare)
{
    /* No two times are UINT64_MAX apart, so that resolution leaves nothing spare. */
    while (timeline->all_spare > spare) {
        usp_track_kind kind = fullest_kind(timeline);
        /* Each step goes through all the pieces, so the first ones, which save few, are longer. */
        uint64_t *resolution = &timeline->resolution[kind];
        *resolution = *resolution
                          ? usp_multiply_saturating(*resolution, *resolution < COARSE ? 4 : 2)
                          : FINEST_RESOLUTION;
        for (size_t i = 0; i < timeline->lanes.count; i++)
            for (usp_report_track *track = timeline->lanes.items[i]->tracks; track;
                 track = track->next)
                if (track->kind == kind && track->count > 1)
                    merge_track(timeline, track);
    }
}

/* ---- Adding ---- */

static void add_piece(usp_timeline *timeline, usp_report_track *track, const usp_piece *piece)
{
    if (track->count &&
        absorb(&track->pieces[track->count - 1], piece, timeline->resolution[track->kind]))
        return;
    if (track->count == track->capacity && !set_capacity(track, 2 * track->count + 1)) {
        timeline->failed = true;
        return;
    }
    track->pieces[track->count++] = *piece;
    if (track->count == 1)
        return;
    track->unsorted |= piece->begin < track->pieces[track->count - 2].begin;
    timeline->spare[track->kind]++;
    if (++timeline->all_spare > MAX_HELD_PIECES)
        usp_timeline_reduce(timeline, MAX_HELD_PIECES * 2 / 3);
}

void usp_timeline_end_burst(usp_timeline *timeline, usp_burst *burst)
{
    if (!burst->count)
        return;
    if (!burst->track && burst->name)
        burst->track = track_of(timeline, USP_LANE_EVENT, burst->name, USP_TRACK_EVENT, 0);
    else if (!burst->track)
        burst->track = track_of(timeline, USP_LANE_TRACE, NULL, USP_TRACK_RATE, 0);
    if (burst->track)
        add_piece(timeline, burst->track,
                  &(usp_piece){.begin = burst->begin, .end = burst->end, .count = burst->count});
    burst->count = 0;
}

/* Gives the interval's track, or NULL if it is not drawn. Adapts the piece to the kind. */
static usp_report_track *place(usp_timeline *timeline, const usp_observed *interval,
                               usp_piece *piece)
{
    const usp_thread *thread = interval->thread;
    const usp_cpu *cpu = interval->cpu;
    switch (interval->kind) {
    case USP_INTERVAL_RUN:
        piece->label = thread;
        return thread->idle ? NULL : track_of(timeline, USP_LANE_CPU, cpu, USP_TRACK_RUN, 0);
    case USP_INTERVAL_HARD_IRQ:
    case USP_INTERVAL_SOFT_IRQ:
        return track_of(timeline, USP_LANE_CPU, cpu, USP_TRACK_IRQ,
                        interval->kind == USP_INTERVAL_HARD_IRQ);
    case USP_INTERVAL_STATE:
        return track_of(timeline, USP_LANE_THREAD, thread, USP_TRACK_STATE,
                        (unsigned)interval->value);
    case USP_INTERVAL_SYSCALL:
        return track_of(timeline, USP_LANE_THREAD, thread, USP_TRACK_SYSCALL, 0);
    case USP_INTERVAL_CALL:
        if (interval->depth < USP_TRACK_LEVELS)
            return track_of(timeline, USP_LANE_THREAD, thread, USP_TRACK_CALL, interval->depth);
        timeline->too_deep = true;
        return NULL;
    case USP_INTERVAL_BLOCK:
        return track_of(timeline, USP_LANE_DISK, interval->name, USP_TRACK_BLOCK, 0);
    case USP_INTERVAL_GAP:
        piece->label = usp_file_name(interval->stream->info.name);
        return track_of(timeline, cpu ? USP_LANE_CPU : USP_LANE_TRACE, cpu, USP_TRACK_GAP, 0);
    default:
        return NULL;
    }
}

void usp_timeline_add_interval(usp_timeline *timeline, const usp_observed *interval)
{
    if (interval->begin == UNSPOOL_NO_TIME)
        return;
    uint64_t duration = usp_elapsed(interval->begin, interval->end);
    usp_piece piece = {.begin = interval->begin,
                       .end = interval->end,
                       .count = 1,
                       .busy = duration,
                       .greatest = duration,
                       .label = interval->name,
                       .value = interval->value};
    usp_report_track *track = place(timeline, interval, &piece);
    if (track)
        add_piece(timeline, track, &piece);
}

void usp_timeline_add_level(usp_timeline *timeline, const usp_observed *level, int64_t begin)
{
    if (level->begin == UNSPOOL_NO_TIME)
        return;
    const usp_thread *thread = level->thread;
    usp_report_track *track =
        thread->process ? track_of(timeline, USP_LANE_PROCESS, thread->process, USP_TRACK_MEMORY, 0)
                        : track_of(timeline, USP_LANE_THREAD, thread, USP_TRACK_MEMORY, 0);
    int64_t time = USP_MAX(level->begin, begin);
    usp_piece piece = {.begin = time,
                       .end = time,
                       .count = 1,
                       .greatest = (uint64_t)level->value,
                       .value = level->value};
    if (track && level->begin < begin && track->count == 1)
        track->pieces[0] = piece;
    else if (track)
        add_piece(timeline, track, &piece);
}

/* ---- Choosing the lanes ---- */

void usp_timeline_pin(usp_timeline *timeline, usp_lane_kind kind, const void *owner)
{
    usp_timeline_lane *lane = usp_map_get(&timeline->lanes_by_owner, lane_key(kind, owner));
    if (lane)
        lane->pinned = true;
}

static uint64_t weigh(const usp_report_track *track)
{
    bool timed = (track->kind == USP_TRACK_STATE && track->level == USP_STATE_RUNNING) ||
                 (track->kind == USP_TRACK_CALL && track->level == 0);
    uint64_t weight = 0;
    for (size_t i = 0; i < track->count; i++) {
        const usp_piece *piece = &track->pieces[i];
        weight = track->kind == USP_TRACK_MEMORY
                     ? USP_MAX(weight, piece->greatest)
                     : usp_add_saturating(weight, timed ? piece->busy : piece->count);
    }
    return weight;
}

static int by_rank(const void *a, const void *b)
{
    const usp_timeline_lane *first = *(usp_timeline_lane *const *)a;
    const usp_timeline_lane *second = *(usp_timeline_lane *const *)b;
    if (first->kind != second->kind)
        return USP_COMPARE(first->kind, second->kind);
    return first->weight != second->weight ? USP_COMPARE(second->weight, first->weight)
                                           : USP_COMPARE(first->order, second->order);
}

static void empty_lane(usp_timeline *timeline, usp_timeline_lane *lane)
{
    for (usp_report_track *track = lane->tracks; track; track = track->next) {
        forget_spare(timeline, track->kind, track->count ? track->count - 1 : 0);
        free(track->pieces);
    }
}

void usp_timeline_finish(usp_timeline *timeline)
{
    usp_timeline_lane **lanes = timeline->lanes.items;
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        for (usp_report_track *track = lanes[i]->tracks; track; track = track->next) {
            sort_track(track);
            lanes[i]->weight = usp_add_saturating(lanes[i]->weight, weigh(track));
        }
    }
    usp_sort(lanes, timeline->lanes.count, sizeof(usp_timeline_lane *), by_rank);
    size_t kept = 0, seen[USP_LANE_KINDS] = {0};
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        usp_timeline_lane *lane = lanes[i];
        if (seen[lane->kind]++ < MAX_LANES_OF_A_KIND || lane->pinned ||
            lane->kind == USP_LANE_CPU) {
            lanes[kept++] = lane;
        } else {
            timeline->hidden_lanes[lane->kind]++;
            empty_lane(timeline, lane);
        }
    }
    timeline->lanes.count = kept;
}

void usp_timeline_free(usp_timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++)
        empty_lane(timeline, timeline->lanes.items[i]);
    free(timeline->lanes.items);
    usp_map_free(&timeline->lanes_by_owner);
    usp_map_free(&timeline->tracks);
    usp_arena_free(&timeline->arena);
}
