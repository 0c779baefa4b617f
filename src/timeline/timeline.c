#include "timeline/timeline.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "timeline/halves.h"

#define FINEST_RESOLUTION 1000 /* ns */
#define COARSE 1000000
/* Single events tell less than intervals do, so they are merged this much sooner. */
#define EVENT_DISCOUNT 4
#define FEW_ROWS 32

static const usp_track rate_track = {.name = "rate",
                                     .title = "events",
                                     .noun = "event",
                                     .group = "trace",
                                     .heading = "Trace",
                                     .order = 10};
static const usp_track event_track = {
    .name = "events", .title = "events", .noun = "event", .heading = "Events", .order = INT_MAX};

/* ---- Tracks and their groups ---- */

int usp_track_order(const usp_track *track)
{
    return track->order ? track->order : INT_MAX - 1;
}

static size_t find_group(const usp_timeline *timeline, const char *name, size_t size)
{
    size_t i = 0;
    while (i < timeline->groups.count && (strlen(timeline->groups.items[i].name) != size ||
                                          memcmp(timeline->groups.items[i].name, name, size) != 0))
        i++;
    return i;
}

static size_t group_of(const usp_timeline *timeline, const usp_track *track)
{
    const char *name = track->group ? track->group : track->name;
    return find_group(timeline, name, strlen(name));
}

static bool add_track(usp_timeline *timeline, const usp_track *track, const usp_analysis *analysis)
{
    size_t index = group_of(timeline, track);
    usp_timeline_group added = {track->group ? track->group : track->name, track->title, INT_MAX};
    if (index == timeline->groups.count && !USP_PUSH(&timeline->groups, added))
        return false;
    usp_timeline_group *group = &timeline->groups.items[index];
    group->order = USP_MIN(group->order, usp_track_order(track));
    if (track->heading)
        group->heading = track->heading;
    return USP_PUSH(&timeline->tracks, (usp_timeline_track){track, analysis});
}

static int by_order(const void *a, const void *b)
{
    const usp_timeline_group *first = a, *second = b;
    return first->order != second->order ? USP_COMPARE(first->order, second->order)
                                         : strcmp(first->name, second->name);
}

bool usp_timeline_start(usp_timeline *timeline, const usp_drawn *drawn, usp_timeline_limits limits)
{
    *timeline = (usp_timeline){
        .limits = limits, .origin = UNSPOOL_NO_TIME, .begin = INT64_MAX, .end = INT64_MIN};
    bool added =
        USP_PUSH(&timeline->labels, (usp_timeline_label){0}) &&
        add_track(timeline, &rate_track, NULL) && add_track(timeline, &event_track, NULL) &&
        add_track(timeline, &usp_gap_track, NULL) && add_track(timeline, &usp_pair_track, NULL);
    for (size_t i = 0; i < drawn->analyses.count; i++) {
        const usp_analysis *analysis = drawn->analyses.items[i];
        for (size_t k = 0; k < analysis->track_count; k++)
            added = added && add_track(timeline, analysis->tracks[k], analysis);
    }
    usp_sort(timeline->groups.items, timeline->groups.count, sizeof(usp_timeline_group), by_order);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        timeline->tracks.items[i].group = group_of(timeline, timeline->tracks.items[i].declared);
    return added;
}

/* ---- Labels, owners, lanes and rows ---- */

static void *checked(usp_timeline *timeline, void *made, bool stored)
{
    timeline->failed |= !stored;
    return stored ? made : NULL;
}

/* Past the limit, further labels are left out. */
static uint32_t add_label(usp_timeline *timeline, usp_timeline_label label)
{
    if (timeline->labels.count >> USP_LABEL_BITS)
        return 0;
    bool added = USP_PUSH(&timeline->labels, label);
    timeline->failed |= !added;
    return added ? (uint32_t)timeline->labels.count - 1 : 0;
}

uint32_t usp_timeline_label_of(usp_timeline *timeline, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    uint32_t *index = text ? usp_name_map_get(&timeline->labels_by_text, text, size) : NULL;
    if (index || !text)
        return index ? *index : 0;
    index = USP_NEW(&timeline->arena, uint32_t);
    const char *copy = usp_arena_text(&timeline->arena, text, size);
    if (!checked(timeline, index,
                 index && copy && usp_name_map_put(&timeline->labels_by_text, text, size, index)))
        return 0;
    return *index = add_label(timeline, (usp_timeline_label){.text = copy});
}

uint32_t usp_timeline_owner_label(usp_timeline *timeline, usp_timeline_owner *owner)
{
    if (!owner->label)
        owner->label = add_label(timeline, (usp_timeline_label){.owner = owner});
    return owner->label;
}

const char *usp_timeline_text(usp_timeline *timeline, const char *text)
{
    uint32_t label = usp_timeline_label_of(timeline, text);
    return timeline->labels.items[label].text;
}

usp_timeline_owner *usp_timeline_owner_of(usp_timeline *timeline, usp_whose_kind kind,
                                          const char *id)
{
    size_t size = strlen(id);
    usp_timeline_owner *owner = usp_name_map_get(&timeline->owners_by_id, id, size);
    if (owner)
        return owner;
    owner = USP_NEW(&timeline->arena, usp_timeline_owner);
    if (!checked(timeline, owner, owner))
        return NULL;
    *owner = (usp_timeline_owner){usp_arena_text(&timeline->arena, id, size), kind,
                                  (uint32_t)timeline->owners.count, .number = USP_NO_VALUE,
                                  .pid = USP_NO_VALUE};
    return checked(timeline, owner,
                   owner->id && USP_PUSH(&timeline->owners, owner) &&
                       usp_name_map_put(&timeline->owners_by_id, id, size, owner));
}

static usp_timeline_lane *lane_in(const usp_timeline_owner *owner, size_t group)
{
    usp_timeline_lane *lane = owner ? owner->lanes : NULL;
    while (lane && lane->group != group)
        lane = lane->next;
    return lane;
}

usp_timeline_lane *usp_timeline_lane_of(usp_timeline *timeline, usp_timeline_owner *owner,
                                        size_t group)
{
    usp_timeline_lane *lane = lane_in(owner, group);
    if (lane || timeline->is_closed)
        return lane;
    lane = USP_NEW(&timeline->arena, usp_timeline_lane);
    if (!checked(timeline, lane, lane && USP_PUSH(&timeline->lanes, lane)))
        return NULL;
    *lane = (usp_timeline_lane){owner, (uint32_t)group, (uint32_t)timeline->lanes.count - 1,
                                .next = owner->lanes};
    return owner->lanes = lane;
}

usp_timeline_lane *usp_timeline_find_lane(const usp_timeline *timeline, const char *id)
{
    const char *slash = strchr(id, '/');
    if (!slash)
        return NULL;
    return lane_in(usp_name_map_get(&timeline->owners_by_id, slash + 1, strlen(slash + 1)),
                   find_group(timeline, id, (size_t)(slash - id)));
}

usp_timeline_row *usp_timeline_all_events(const usp_timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        const usp_timeline_lane *lane = timeline->lanes.items[i];
        for (usp_timeline_row *row = lane->rows; row && lane->owner->kind == USP_OF_THE_TRACE;
             row = row->next)
            if (row->track == USP_TRACK_OF_ALL_EVENTS)
                return row;
    }
    return NULL;
}

static uint64_t row_key(const usp_timeline_owner *owner, size_t track, uint32_t depth,
                        uint32_t category)
{
    return (uint64_t)owner->index << 32 | track << 22 | depth << 10 | category;
}

usp_timeline_row *usp_timeline_row_of(usp_timeline *timeline, usp_timeline_owner *owner,
                                      size_t track, uint32_t depth, uint32_t category)
{
    if (USP_UNLIKELY(depth >= timeline->limits.depth)) {
        timeline->too_deep = true;
        return NULL;
    }
    uint64_t key = row_key(owner, track, depth, category);
    usp_timeline_row *row = usp_map_get(&timeline->rows, key);
    if (USP_LIKELY(row))
        return row;
    /* What belongs to the whole trace has one lane. */
    const usp_timeline_track *kind = &timeline->tracks.items[track];
    bool joins_trace = owner->kind == USP_OF_THE_TRACE && track == USP_TRACK_OF_GAPS;
    usp_timeline_lane *lane = usp_timeline_lane_of(
        timeline, owner,
        joins_trace ? timeline->tracks.items[USP_TRACK_OF_ALL_EVENTS].group : kind->group);
    if (!lane || lane->dropped)
        return NULL;
    row = malloc(sizeof *row);
    if (!checked(timeline, row, row && usp_map_put(&timeline->rows, key, row))) {
        free(row);
        return NULL;
    }
    *row = (usp_timeline_row){(uint32_t)track, depth,
                              category,        .of_counter = kind->declared->shape == USP_COUNTER,
                              .lane = lane,    .next = lane->rows};
    timeline->tracks.items[track].rows++;
    return lane->rows = row;
}

/* ---- Merging ---- */

USP_INLINE bool absorb(usp_piece *into, const usp_piece *piece, uint64_t resolution,
                       bool of_counter)
{
    int64_t end = USP_MAX(into->end, piece->end);
    if (piece->begin < into->begin || (uint64_t)end - (uint64_t)into->begin >= resolution)
        return false;
    into->end = end;
    into->count += piece->count;
    into->busy = usp_add_saturating(into->busy, piece->busy);
    if (of_counter) {
        into->value = piece->value;
        into->greatest = (uint64_t)USP_MAX((int64_t)into->greatest, (int64_t)piece->greatest);
    } else if (piece->greatest > into->greatest) {
        into->greatest = piece->greatest;
        into->label = piece->label;
        into->value = piece->value;
    }
    return true;
}

bool usp_piece_absorb(usp_piece *into, const usp_piece *piece, uint64_t resolution, bool of_counter)
{
    return absorb(into, piece, resolution, of_counter);
}

size_t usp_merge_pieces(usp_piece *pieces, size_t count, uint64_t resolution, bool of_counter)
{
    size_t last = 0;
    for (size_t i = 1; i < count; i++)
        if (!absorb(&pieces[last], &pieces[i], resolution, of_counter))
            pieces[++last] = pieces[i];
    return last + 1;
}

static int by_time(const void *a, const void *b)
{
    const usp_piece *first = a, *second = b;
    if (first->begin != second->begin)
        return USP_COMPARE(first->begin, second->begin);
    return first->end != second->end ? USP_COMPARE(first->end, second->end)
                                     : USP_COMPARE(first->value, second->value);
}

void usp_timeline_sort_row(usp_timeline_row *row)
{
    if (!row->unsorted)
        return;
    usp_sort(row->pieces, row->count, sizeof *row->pieces, by_time);
    row->unsorted = false;
}

static bool set_capacity(usp_timeline_row *row, size_t capacity)
{
    usp_piece *pieces = reallocarray(row->pieces, capacity, sizeof *pieces);
    if (!pieces)
        return false;
    row->pieces = pieces;
    row->capacity = capacity;
    return true;
}

void usp_timeline_trim_row(usp_timeline_row *row)
{
    if (row->count < row->capacity / 2)
        set_capacity(row, row->count + row->count / 2);
}

static void forget_spare(usp_timeline *timeline, const usp_timeline_row *row, size_t count)
{
    timeline->tracks.items[row->track].spare -= count;
    timeline->spare -= count;
}

void usp_timeline_merge_row(usp_timeline *timeline, usp_timeline_row *row)
{
    if (row->count < 2)
        return;
    usp_timeline_sort_row(row);
    size_t count = usp_merge_pieces(row->pieces, row->count,
                                    timeline->tracks.items[row->track].resolution, row->of_counter);
    forget_spare(timeline, row, row->count - count);
    row->count = count;
    if (!timeline->is_summarising)
        usp_timeline_trim_row(row);
}

/* A track's share of the pieces grows with its rows, but more slowly: thousands of threads get more
 * than a few CPUs, and each of them less. */
static size_t fullest_track(const usp_timeline *timeline)
{
    size_t fullest = 0;
    double most = 0;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const usp_timeline_track *track = &timeline->tracks.items[i];
        double load = (double)track->spare * (i <= USP_TRACK_OF_EVENTS ? EVENT_DISCOUNT : 1) /
                      sqrt((double)track->rows + FEW_ROWS);
        if (load > most) {
            most = load;
            fullest = i;
        }
    }
    return fullest;
}

void usp_timeline_reduce(usp_timeline *timeline, size_t spare)
{
    /* No two times are UINT64_MAX apart, so that resolution leaves nothing spare. */
    while (timeline->spare > spare) {
        size_t track = fullest_track(timeline);
        /* Each step goes through all the pieces, so the first ones, which save few, are longer. */
        uint64_t *resolution = &timeline->tracks.items[track].resolution;
        *resolution = *resolution
                          ? usp_multiply_saturating(*resolution, *resolution < COARSE ? 4 : 2)
                          : FINEST_RESOLUTION;
        if (!timeline->is_summarising)
            timeline->tracks.items[track].joining = *resolution;
        for (size_t i = 0; i < timeline->lanes.count; i++)
            for (usp_timeline_row *row = timeline->lanes.items[i]->rows; row; row = row->next)
                if (row->track == track)
                    usp_timeline_merge_row(timeline, row);
    }
}

/* ---- Adding ---- */

/* A lane ranks by the time that it is at work if a track tells that, and else by how much it holds.
 */
USP_INLINE void weigh(usp_timeline_row *row, const usp_track *track, const usp_piece *piece)
{
    uint64_t *weight = &row->lane->weight;
    bool is_work = track->shape == USP_STATES ? !row->category : track->is_main && !row->depth;
    if (row->of_counter)
        *weight = USP_MAX(*weight, (uint64_t)USP_MAX((int64_t)piece->greatest, 0));
    else
        *weight = usp_add_saturating(*weight, is_work ? piece->busy : (uint64_t)piece->count);
}

void usp_timeline_reserve(usp_timeline *timeline, usp_timeline_row *row, size_t count)
{
    if (row->count + count > row->capacity)
        timeline->failed |= !set_capacity(row, 3 * row->count + count);
}

void usp_timeline_add(usp_timeline *timeline, usp_timeline_row *row, const usp_piece *piece)
{
    usp_timeline_track *track = &timeline->tracks.items[row->track];
    weigh(row, track->declared, piece);
    timeline->begin = USP_MIN(timeline->begin, piece->begin);
    timeline->end = USP_MAX(timeline->end, piece->end);
    usp_piece *last = row->count && track->joining ? &row->pieces[row->count - 1] : NULL;
    if (last && !last->is_summarised && absorb(last, piece, track->joining, row->of_counter))
        return;
    if (row->count == row->capacity && !set_capacity(row, row->count + row->count / 2 + 1)) {
        timeline->failed = true;
        return;
    }
    row->longest = USP_MAX(row->longest, usp_elapsed(piece->begin, piece->end));
    row->pieces[row->count++] = *piece;
    if (row->count == 1)
        return;
    row->unsorted |= piece->begin < row->pieces[row->count - 2].begin;
    track->spare++;
    if (++timeline->spare > timeline->limits.pieces && !timeline->is_summarising)
        usp_timeline_reduce(timeline, timeline->limits.pieces / 4 * 3);
}

/* ---- Reading ---- */

size_t usp_timeline_seek(const usp_timeline *timeline, usp_timeline_row *row, int64_t time)
{
    usp_timeline_sort_row(row);
    uint64_t reach = USP_MAX(row->longest, timeline->tracks.items[row->track].resolution);
    size_t low = 0, high = row->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (usp_elapsed(row->pieces[middle].begin, time) > reach)
            low = middle + 1;
        else
            high = middle;
    }
    while (low < row->count && row->pieces[low].end < time)
        low++;
    return low - (row->of_counter && low);
}

int usp_timeline_by_rank(const void *a, const void *b)
{
    const usp_timeline_lane *first = *(usp_timeline_lane *const *)a;
    const usp_timeline_lane *second = *(usp_timeline_lane *const *)b;
    const usp_timeline_owner *one = first->owner, *other = second->owner;
    if (first->group != second->group)
        return USP_COMPARE(first->group, second->group);
    if ((one->kind == USP_OF_A_CPU) != (other->kind == USP_OF_A_CPU))
        return one->kind == USP_OF_A_CPU ? -1 : 1;
    if (one->kind == USP_OF_A_CPU) {
        int by_host = strcmp(one->host ? one->host : "", other->host ? other->host : "");
        return by_host ? by_host : USP_COMPARE(one->number, other->number);
    }
    return first->weight != second->weight ? USP_COMPARE(second->weight, first->weight)
                                           : USP_COMPARE(one->index, other->index);
}

/* ---- Forgetting ---- */

void usp_timeline_settle(usp_timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++)
        for (usp_timeline_row *row = timeline->lanes.items[i]->rows; row; row = row->next) {
            usp_timeline_sort_row(row);
            if (row->count)
                set_capacity(row, row->count);
        }
}

void usp_timeline_drop(usp_timeline *timeline, usp_timeline_lane *lane)
{
    while (lane->rows) {
        usp_timeline_row *row = lane->rows;
        lane->rows = row->next;
        usp_map_remove(&timeline->rows,
                       row_key(lane->owner, row->track, row->depth, row->category));
        forget_spare(timeline, row, row->count ? row->count - 1 : 0);
        timeline->tracks.items[row->track].rows--;
        free(row->pieces);
        free(row);
    }
    lane->dropped = true;
}

static int by_weight(const void *a, const void *b)
{
    const usp_timeline_lane *first = *(usp_timeline_lane *const *)a;
    const usp_timeline_lane *second = *(usp_timeline_lane *const *)b;
    return first->weight != second->weight ? USP_COMPARE(second->weight, first->weight)
                                           : usp_timeline_by_rank(a, b);
}

void usp_timeline_note_gone(usp_timeline *timeline, usp_timeline_owner *owner)
{
    for (const usp_timeline_lane *lane = owner->lanes; lane && !owner->is_gone; lane = lane->next)
        timeline->gone_lanes++;
    owner->is_gone = true;
    if (timeline->gone_lanes <= timeline->limits.gone_lanes)
        return;
    USP_VECTOR(usp_timeline_lane *) gone = {0};
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        usp_timeline_lane *lane = timeline->lanes.items[i];
        timeline->failed |= lane->owner->is_gone && !lane->dropped && !USP_PUSH(&gone, lane);
    }
    usp_sort(gone.items, gone.count, sizeof(usp_timeline_lane *), by_weight);
    timeline->gone_lanes = USP_MIN(gone.count, timeline->limits.gone_lanes / 2);
    for (size_t i = timeline->gone_lanes; i < gone.count; i++)
        usp_timeline_drop(timeline, gone.items[i]);
    free(gone.items);
}

void usp_timeline_free(usp_timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++)
        usp_timeline_drop(timeline, timeline->lanes.items[i]);
    free(timeline->tracks.items);
    free(timeline->groups.items);
    free(timeline->owners.items);
    free(timeline->lanes.items);
    free(timeline->labels.items);
    usp_name_map_free(&timeline->owners_by_id);
    usp_name_map_free(&timeline->labels_by_text);
    usp_map_free(&timeline->rows);
    usp_arena_free(&timeline->arena);
    *timeline = (usp_timeline){0};
}
