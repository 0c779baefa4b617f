/* Writing slices so that they nest. The viewers sort by time and, at equal times, go by the order
 * in the file. A slice is known when it ends, after those inside it, and yet its beginning must
 * come before theirs if they share its time. Only the first ones inside it can, so a row holds back
 * the earliest beginnings of each depth until the slice around them has come. */
#include "export/viewer/view.h"

/* For all that one row holds back. Only a clock that stands still gets there. */
#define MAX_HELD_BYTES (1 << 20)

static usp_slice take_slice(usp_view *view, usp_row *row, usp_view_name *name, int64_t begin,
                            int64_t end)
{
    usp_slice slice = {row,
                       name,
                       usp_view_time(view, begin),
                       usp_view_time(view, USP_MAX(begin, end)),
                       {view->arguments.data, view->arguments.size},
                       0};
    view->arguments.size = 0;
    usp_view_touch(row->owner, slice.begin);
    return slice;
}

void usp_view_arrow_end(usp_view *view, usp_row *row, usp_view_name *name, int64_t time,
                        int64_t arrow)
{
    if (!row || !name)
        return;
    usp_slice slice = take_slice(view, row, name, time, time);
    slice.arrow = arrow;
    view->format->instant(view, &slice);
}

void usp_view_instant(usp_view *view, usp_row *row, usp_view_name *name, int64_t time)
{
    usp_view_arrow_end(view, row, name, time, 0);
}

void usp_view_release_held(usp_view *view, usp_row *row)
{
    usp_append(&view->out, row->held.data, row->held.size);
    view->pass->out_of_memory |= row->held.failed;
    row->held.size = row->groups.count = 0;
}

/* Removes the groups that are deeper than `depth`. Those at `time` go to view->scratch. */
static void take_inner(usp_view *view, usp_row *row, uint32_t depth, int64_t time)
{
    const usp_held_group *groups = row->groups.items;
    size_t count = row->groups.count, first = count;
    while (first && groups[first - 1].depth > depth)
        first--;
    for (size_t i = first; i < count && row->held.data; i++) {
        size_t end = i + 1 < count ? groups[i + 1].offset : row->held.size;
        usp_append(groups[i].time == time ? &view->scratch : &view->out,
                   row->held.data + groups[i].offset, end - groups[i].offset);
    }
    if (first < count)
        row->held.size = groups[first].offset;
    row->groups.count = first;
}

/* Where the beginning of a slice belongs, once the deeper groups are gone. */
static usp_buffer *place_for(usp_view *view, usp_row *row, uint32_t depth, int64_t time)
{
    if (!depth)
        return &view->out;
    if (row->held.size > MAX_HELD_BYTES)
        usp_view_release_held(view, row);
    size_t count = row->groups.count;
    if (count && row->groups.items[count - 1].depth == depth)
        return row->groups.items[count - 1].time == time ? &row->held : &view->out;
    view->pass->out_of_memory |=
        !USP_PUSH(&row->groups, (usp_held_group){time, depth, row->held.size});
    return &row->held;
}

void usp_view_slice(usp_view *view, usp_row *row, usp_view_name *name, int64_t begin, int64_t end,
                    uint32_t depth)
{
    if (!row || !name)
        return;
    usp_slice slice = take_slice(view, row, name, begin, end);
    if (depth >= USP_VIEW_MAX_DEPTH) {
        view->too_deep = true;
        return;
    }
    const usp_view_format *format = view->format;
    view->scratch.size = 0;
    take_inner(view, row, depth, slice.begin);
    usp_buffer *place = place_for(view, row, depth, slice.begin);
    format->begin(view, place, &slice);
    if (view->scratch.size)
        usp_append(place, view->scratch.data, view->scratch.size);
    if (format->end)
        format->end(slice.end == slice.begin ? place : &view->out, &slice);
}
