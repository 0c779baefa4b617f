#include "timeline/cutout.h"

#include <stdlib.h>

#include "timeline/copying.h"
#include "timeline/packing.h"

#define LEVEL_PIXELS 2 /* the most that a merged piece takes, if a level is that fine */

typedef struct taker {
    usp_timeline *to;
    const usp_timeline *from;
    const usp_summaries *summaries;
    const usp_cutout *wanted;
    uint32_t *labels; /* `to`'s for each of `from`'s, or 0 until it is needed */
    usp_buffer level;
    usp_piece run[USP_RUN_PIECES];
} taker;

USP_INLINE uint32_t own_label(taker *self, uint64_t label)
{
    if (!label || label >= self->from->labels.count)
        return 0;
    uint32_t *own = &self->labels[label];
    return *own ? *own
                : (*own = usp_timeline_copy_label(self->to, &self->from->labels.items[label]));
}

/* Adds the first `count` of the taker's run, which are sorted. Each step goes through them all, as
 * a piece that was changed a moment ago is slow to copy. */
static void add_run(taker *self, usp_timeline_row *row, size_t count)
{
    if (!count)
        return;
    usp_timeline_track *track = &self->to->tracks.items[row->track];
    bool has_arrows = track->declared->shape == USP_ARROWS;
    count = usp_merge_pieces(self->run, count, track->joining, row->of_counter);
    for (usp_piece *piece = self->run; piece < self->run + count; piece++) {
        uint64_t width = usp_elapsed(piece->begin, piece->end);
        if (width >= track->resolution && piece->count > 1)
            track->resolution = usp_add_saturating(width, 1);
        piece->label = own_label(self, piece->label);
        piece->is_summarised = false;
        if (has_arrows)
            piece->value = own_label(self, (uint64_t)piece->value);
    }
    usp_timeline_reserve(self->to, row, count);
    for (size_t i = 0; i < count; i++)
        usp_timeline_add(self->to, row, &self->run[i]);
}

/* Of sorted pieces, those in the range, and of a counter the last one before it. They may be the
 * taker's run. */
static void take_pieces(taker *self, usp_timeline_row *row, const usp_piece *pieces, size_t count,
                        bool takes_summarised)
{
    const usp_cutout *wanted = self->wanted;
    size_t taken = 0;
    for (size_t i = 0; i < count && pieces[i].begin <= wanted->end; i++) {
        bool reaches = pieces[i].end >= wanted->begin ||
                       (row->of_counter && (i + 1 == count || pieces[i + 1].end >= wanted->begin));
        if (!reaches || (!takes_summarised && pieces[i].is_summarised))
            continue;
        if (taken == USP_RUN_PIECES) {
            add_run(self, row, taken);
            taken = 0;
        }
        self->run[taken++] = pieces[i];
    }
    add_run(self, row, taken);
}

static bool take_summary(taker *self, usp_timeline_owner *owner, const usp_summary *summary,
                         bool only_counters)
{
    const usp_cutout *wanted = self->wanted;
    usp_varint_reader level =
        usp_read_level(self->summaries, summary,
                       usp_multiply_saturating(wanted->pixel, LEVEL_PIXELS), &self->level);
    for (usp_run run; usp_take_run(&level, self->from, &run);) {
        bool of_counter = self->from->tracks.items[run.track].declared->shape == USP_COUNTER;
        if (run.begin > wanted->end || (!of_counter && (only_counters || run.end < wanted->begin)))
            continue;
        usp_unpack_pieces(&run.packed, self->run, run.count, of_counter, self->from->labels.count);
        if (run.packed.failed)
            return false;
        usp_timeline_row *row =
            usp_timeline_row_of(self->to, owner, run.track, run.depth, run.category);
        if (row)
            take_pieces(self, row, self->run, run.count, true);
    }
    self->to->failed |= self->level.failed;
    return !level.failed;
}

static bool begins_before(usp_timeline_row *row, int64_t time)
{
    usp_timeline_sort_row(row);
    return row->count && row->pieces[0].begin < time;
}

/* Whether a counter had a value before the range that has not been taken yet. */
static bool lacks_value(taker *self, const usp_timeline_lane *lane, usp_timeline_owner *owner)
{
    for (usp_timeline_row *row = lane->rows; row; row = row->next) {
        if (!row->of_counter || !begins_before(row, self->wanted->begin))
            continue;
        usp_timeline_row *own =
            usp_timeline_row_of(self->to, owner, row->track, row->depth, row->category);
        if (own && !begins_before(own, self->wanted->begin))
            return true;
    }
    return false;
}

static bool take_lane(taker *self, const usp_timeline_lane *lane)
{
    const usp_cutout *wanted = self->wanted;
    const usp_timeline *from = self->from;
    const usp_timeline_lane *own = usp_timeline_copy_lane(self->to, lane);
    if (!own)
        return true;
    usp_lane_summaries written = {0};
    if (lane->index < self->summaries->lanes.count && !self->summaries->is_damaged)
        written = self->summaries->lanes.items[lane->index];
    /* Rows are drawn in their order, so the cutout's have that of the timeline's. */
    USP_VECTOR(usp_timeline_row *) rows = {0};
    for (usp_timeline_row *row = lane->rows; row; row = row->next)
        self->to->failed |= !USP_PUSH(&rows, row);
    for (size_t i = rows.count; i--;)
        usp_timeline_row_of(self->to, own->owner, rows.items[i]->track, rows.items[i]->depth,
                            rows.items[i]->category);
    free(rows.items);

    for (size_t i = 0; i < written.list.count; i++) {
        const usp_summary *summary = &written.list.items[i];
        if (summary->begin <= wanted->end && summary->end >= wanted->begin &&
            !take_summary(self, own->owner, summary, false))
            return false;
    }
    for (usp_timeline_row *row = lane->rows; row; row = row->next) {
        bool is_only_here = !written.list.count || from->tracks.items[row->track].is_late;
        usp_timeline_row *copy =
            usp_timeline_row_of(self->to, own->owner, row->track, row->depth, row->category);
        if (!copy || !row->count || !(is_only_here || from->is_summarising))
            continue;
        size_t first = usp_timeline_seek(from, row, wanted->begin);
        take_pieces(self, copy, row->pieces + first, row->count - first, is_only_here);
    }
    for (size_t i = written.list.count; i-- && lacks_value(self, lane, own->owner);)
        if (written.list.items[i].end < wanted->begin &&
            !take_summary(self, own->owner, &written.list.items[i], true))
            return false;
    return true;
}

bool usp_take_cutout(usp_timeline *to, const usp_timeline *from, usp_summaries *summaries,
                     const usp_cutout *wanted)
{
    taker self = {to, from, summaries, wanted, calloc(from->labels.count, sizeof(uint32_t))};
    to->failed |= !self.labels;
    to->too_deep = from->too_deep;
    for (size_t i = 0; i < to->tracks.count; i++) {
        usp_timeline_track *track = &to->tracks.items[i];
        track->is_late = from->tracks.items[i].is_late;
        track->resolution = track->joining = wanted->pixel;
    }
    bool is_sound = true;
    for (size_t i = 0; i < wanted->lane_count && is_sound && !to->failed; i++)
        is_sound = take_lane(&self, wanted->lanes[i]);
    free(self.labels);
    usp_buffer_free(&self.level);
    if (!is_sound && !to->failed)
        summaries->is_damaged = true;
    return is_sound;
}
