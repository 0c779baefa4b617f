/* Slices that carry the fields of the events that begin and end them: system calls, which the
 * analysis pairs, and the halves of timeline/halves.h. */
#include "export/viewer/view.h"
#include "state/departures.h"
#include "state/mappings.h"

/* ---- Finding the pairs ---- */

void usp_view_bind_pair(usp_view *view, const unspool_class *event_class, usp_view_class *kind)
{
    const char *name = event_class->info.name;
    bool enters = strcmp(name, "func_entry_with_context") == 0;
    if (enters || strcmp(name, "func_exit_with_context") == 0) {
        kind->callee = usp_context_field(event_class, USP_AS_CALLEE);
        if (kind->callee)
            kind->role = enters ? USP_VIEW_PAIR_ENTRY : USP_VIEW_PAIR_EXIT;
        return;
    }
    usp_half half = usp_half_of(view->pass, &view->class_names, event_class);
    if (!half.is_pair)
        return;
    kind->role = half.enters ? USP_VIEW_PAIR_ENTRY : USP_VIEW_PAIR_EXIT;
    kind->pair_name = usp_view_name_of(view, usp_intern(view->pass, (usp_text){name, half.stem}));
}

/* ---- The entries that are open in a row ---- */

static void push_entry(usp_view *view, usp_row *row, const usp_view_event *at, usp_view_name *name)
{
    usp_open_pair entry = {name, at->kind->name, at->time, view->pass->lane, row->entries.size};
    usp_view_add_fields(view, &at->kind->fields, at->event, NULL);
    usp_append(&row->entries, view->arguments.data, view->arguments.size);
    view->arguments.size = 0;
    view->pass->out_of_memory |= row->entries.failed || !USP_PUSH(&row->open, entry);
}

/* Its arguments go to view->arguments. */
static usp_open_pair pop_entry(usp_view *view, usp_row *row)
{
    usp_open_pair entry = row->open.items[--row->open.count];
    if (row->entries.size > entry.offset)
        usp_append(&view->arguments, row->entries.data + entry.offset,
                   row->entries.size - entry.offset);
    row->entries.size = entry.offset;
    return entry;
}

/* All but the lowest `depth` entries have no exit. */
static void give_up(usp_view *view, usp_row *row, size_t depth)
{
    while (row->open.count > depth) {
        usp_open_pair entry = pop_entry(view, row);
        usp_view_instant(view, usp_view_row(view, row->owner, NULL), entry.event_name, entry.time);
    }
}

/* ---- Halves ---- */

static usp_view_name *name_of_pair(usp_view *view, const usp_view_event *at)
{
    if (!at->kind->callee)
        return at->kind->pair_name;
    usp_image *image = usp_image_of(view->mappings, view->pass->lane->origin->host, NULL);
    uint64_t address = usp_read_integer(at->event, at->kind->callee);
    const usp_symbol *function = image ? usp_function_in(view->mappings, image, address) : NULL;
    return function ? usp_view_name_of(view, function->name) : NULL;
}

void usp_view_enter_pair(usp_view *view, const usp_view_event *at)
{
    usp_row *row = usp_view_row(view, at->owner, &usp_pair_track);
    if (!row)
        return;
    if (row->open.count == USP_VIEW_MAX_DEPTH)
        give_up(view, row, 0);
    push_entry(view, row, at, name_of_pair(view, at));
}

static bool spans_gap(const usp_open_pair *entry)
{
    return entry->lane->gap_end != INT64_MIN && usp_lane_lost_since(entry->lane, entry->time);
}

void usp_view_leave_pair(usp_view *view, const usp_view_event *at)
{
    usp_row *row = usp_view_find_row(at->owner, &usp_pair_track);
    usp_view_name *name = name_of_pair(view, at);
    size_t depth = row ? row->open.count : 0;
    while (depth && row->open.items[depth - 1].name != name)
        depth--;
    bool paired = depth && !spans_gap(&row->open.items[depth - 1]) &&
                  !usp_lane_lost_since(view->pass->lane, row->open.items[depth - 1].time);
    if (depth)
        give_up(view, row, paired ? depth : depth - 1);
    if (!paired) {
        usp_view_show_event(view, at);
        return;
    }
    usp_open_pair entry = pop_entry(view, row);
    usp_view_add_exit(view, &at->kind->fields, at->event);
    usp_view_slice(view, row, name, entry.time, at->time, (uint32_t)row->open.count);
}

void usp_view_close_pairs(usp_view *view, usp_row *row)
{
    /* What is open at the end goes on to there, unless its exit may just be missing. */
    while (row->open.count && row->track == &usp_pair_track && !view->pass->filtered &&
           !spans_gap(&row->open.items[row->open.count - 1])) {
        usp_open_pair entry = pop_entry(view, row);
        usp_view_slice(view, row, entry.name, entry.time, view->latest, (uint32_t)row->open.count);
    }
    give_up(view, row, 0);
}

/* ---- System calls ---- */

void usp_view_enter_syscall(usp_view *view, const usp_view_event *at)
{
    if (!at->owner->thread) {
        usp_view_show_event(view, at);
        return;
    }
    usp_row *row = usp_view_row(view, at->owner, view->syscall_track);
    if (!row)
        return;
    give_up(view, row, 0);
    push_entry(view, row, at, NULL);
}

void usp_view_leave_syscall(usp_view *view, const usp_view_event *at)
{
    usp_view_syscall call = view->syscall;
    view->syscall.thread = NULL;
    usp_row *row = usp_view_row(view, usp_view_thread(view, call.thread), view->syscall_track);
    usp_drop_thread(view->pass, call.thread);
    if (!row)
        return;
    if (row->open.count && row->open.items[0].time == call.begin)
        pop_entry(view, row);
    give_up(view, row, 0);
    if (at) {
        usp_view_add_exit(view, &at->kind->fields, at->event);
    } else {
        size_t opened = view->format->open(view, view->exit_key, false);
        usp_view_add_cell(view, usp_view_name_of(view, view->syscall_track->values[0].name),
                          &call.result);
        view->format->close(view, opened, false);
    }
    usp_view_slice(view, row, call.name, call.begin, call.end, 0);
}
