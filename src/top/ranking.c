#include "top/ranking.h"

#include <stdlib.h>

#include "state/tracker.h"
#include "timeline/drawn.h"

/* A value cannot be cut at the period's beginning, as a duration can. So what the open intervals
 * had at the end of one period is taken off the next, in which they come again. */
typedef struct usp_ranking_entry {
    usp_ranking_row row;
    uint64_t hash;
    size_t thread; /* its index, if the track is listed by thread */
    usp_load open, open_before;
    char label[];
} entry;

static size_t value_named(const usp_track *track, const char *name)
{
    size_t i = 0;
    while (i < track->value_count && !(name && strcmp(track->values[i].name, name) == 0))
        i++;
    return i;
}

usp_ranking usp_ranking_for(const usp_track *track)
{
    size_t id = 0;
    while (id < track->value_count && (track->values[id].kind != UNSPOOL_CELL_INTEGER ||
                                       track->values[id].show & UNSPOOL_SHOW_ON_REQUEST))
        id++;
    return (usp_ranking){track, id, value_named(track, track->listing->time),
                         .work_value = value_named(track, track->listing->work)};
}

void usp_ranking_free(usp_ranking *ranking)
{
    for (size_t i = 0; i < ranking->entries.count; i++)
        free(ranking->entries.items[i]);
    free(ranking->entries.items);
    free(ranking->rows.items);
    usp_map_free(&ranking->by_key);
    usp_arena_free(&ranking->names);
}

static void add_load(usp_load *sum, usp_load more)
{
    sum->time = usp_add_saturating(sum->time, more.time);
    sum->work = usp_add_saturating(sum->work, more.work);
    sum->count += more.count;
}

static usp_load net_load(const entry *each)
{
    usp_load load = each->row.load;
    load.time -= USP_MIN(load.time, each->open_before.time);
    load.work -= USP_MIN(load.work, each->open_before.work);
    return load;
}

/* ---- Finding rows ---- */

static int compare_entries(const void *first, const void *second)
{
    const entry *a = *(entry *const *)first, *b = *(entry *const *)second;
    usp_load x = net_load(a), y = net_load(b);
    if (x.time != y.time)
        return USP_COMPARE(y.time, x.time);
    if (x.work != y.work)
        return USP_COMPARE(y.work, x.work);
    if (x.count != y.count)
        return USP_COMPARE(y.count, x.count);
    int order = strcmp(a->label, b->label);
    order = order ? order : USP_COMPARE(a->row.id.as.i, b->row.id.as.i);
    return order ? order : USP_COMPARE(a->hash, b->hash);
}

static void sort_entries(usp_ranking *ranking)
{
    usp_sort(ranking->entries.items, ranking->entries.count, sizeof(entry *), compare_entries);
}

static bool index_entry(usp_ranking *ranking, entry *added)
{
    uint64_t key = added->hash;
    while (usp_map_get(&ranking->by_key, key))
        key++;
    return usp_map_put(&ranking->by_key, key, added);
}

/* Keeps the first entries. */
static bool drop_entries(usp_ranking *ranking, size_t kept)
{
    while (ranking->entries.count > kept)
        free(ranking->entries.items[--ranking->entries.count]);
    usp_map_free(&ranking->by_key);
    bool indexed = true;
    for (size_t i = 0; i < kept; i++)
        indexed &= index_entry(ranking, ranking->entries.items[i]);
    return indexed;
}

/* An entry with something open stays, or its past would count again. The threads and their stacks
 * bound those. */
static bool fold_lighter_half(usp_ranking *ranking)
{
    sort_entries(ranking);
    entry **entries = ranking->entries.items;
    size_t kept = USP_MAX_RANKING_ROWS / 2;
    for (size_t i = kept; i < ranking->entries.count; i++) {
        entry *each = entries[i];
        if (each->row.is_open || each->open_before.time || each->open_before.work) {
            entries[i] = entries[kept];
            entries[kept++] = each;
        } else {
            add_load(&ranking->folded, each->row.load);
        }
    }
    return drop_entries(ranking, kept);
}

static unspool_cell value_at(const usp_interval *interval, size_t index)
{
    return interval->values && index < interval->track->value_count ? interval->values[index]
                                                                    : usp_null_cell();
}

static const char *label_of(const usp_interval *interval)
{
    const usp_track *track = interval->track;
    if (interval->label)
        return interval->label;
    return track->category_count ? track->categories[interval->category].title : track->title;
}

/* NULL when out of memory. */
static entry *entry_for(usp_ranking *ranking, const usp_interval *interval)
{
    const usp_thread *thread = ranking->track->listing->by_thread ? interval->thread : NULL;
    const char *label = thread ? "" : label_of(interval);
    const usp_host *host = usp_host_of_interval(interval);
    unspool_cell id = thread ? usp_tid_cell(thread) : value_at(interval, ranking->id_value);
    size_t size = strlen(label), index = thread ? thread->index : 0;
    uint64_t hash = thread ? index : usp_hash_bytes(label, size) + id.as.u;
    hash = usp_hash_number(hash) + (host ? host->index : 0);

    entry *found;
    for (uint64_t key = hash; (found = usp_map_get(&ranking->by_key, key)); key++)
        if (found->thread == index && found->row.host == host && found->row.id.as.i == id.as.i &&
            strcmp(found->label, label) == 0)
            break;
    if (!found) {
        size_t count = ranking->entries.count;
        if (count && count % USP_MAX_RANKING_ROWS == 0 && !fold_lighter_half(ranking))
            return NULL;
        found = malloc(sizeof *found + size + 1);
        if (!found || !USP_PUSH(&ranking->entries, found)) {
            free(found);
            return NULL;
        }
        *found = (entry){.row = {.id = id, .host = host}, .hash = hash, .thread = index};
        memcpy(found->label, label, size + 1);
        if (!index_entry(ranking, found))
            return NULL;
    }
    found->row.name = thread ? thread->name : found->label;
    return found;
}

/* ---- Adding up ---- */

bool usp_ranking_add(usp_ranking *ranking, const usp_interval *interval, int64_t since)
{
    entry *sums = entry_for(ranking, interval);
    if (!sums)
        return false;
    unspool_cell time = value_at(interval, ranking->time_value),
                 work = value_at(interval, ranking->work_value);
    ranking->has_time |= time.kind != UNSPOOL_CELL_NULL;
    ranking->has_work |= work.kind != UNSPOOL_CELL_NULL;
    usp_load load = {time.as.u, work.as.u, !interval->is_open};
    if (interval->is_open)
        add_load(&sums->open, load);
    if (!ranking->track->listing->time && interval->begin != UNSPOOL_NO_TIME) {
        ranking->has_time = true;
        load.time = usp_elapsed(ranking->track->counts_whole ? interval->begin
                                                             : USP_MAX(interval->begin, since),
                                interval->end);
    }
    add_load(&sums->row.load, load);
    sums->row.is_open |= interval->is_open;
    return true;
}

static bool add_row(usp_ranking *ranking, const entry *each)
{
    usp_ranking_row row = each->row;
    row.load = net_load(each);
    if (!row.load.time && !row.load.work && !row.load.count &&
        !(row.is_open && ranking->track->listing->by_thread))
        return true;
    add_load(&ranking->total, row.load);
    row.name = row.name ? usp_arena_string(&ranking->names, row.name) : NULL;
    return USP_PUSH(&ranking->rows, row) && !ranking->names.failed;
}

bool usp_ranking_end_period(usp_ranking *ranking)
{
    usp_arena_free(&ranking->names);
    ranking->rows.count = 0;
    ranking->total = ranking->folded;
    ranking->has_folded = ranking->folded.count;
    ranking->folded = (usp_load){0};
    sort_entries(ranking);
    entry **entries = ranking->entries.items;
    size_t kept = 0;
    bool added = true;
    for (size_t i = 0; i < ranking->entries.count; i++) {
        entry *each = entries[i];
        added &= add_row(ranking, each);
        if (!each->row.is_open)
            continue;
        each->open_before = each->open;
        each->open = each->row.load = (usp_load){0};
        each->row.is_open = false;
        entries[i] = entries[kept];
        entries[kept++] = each;
    }
    return drop_entries(ranking, kept) && added;
}
