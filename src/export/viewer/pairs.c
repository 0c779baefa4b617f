/* Slices that carry the fields of the events that begin and end them: system calls, which the
 * analysis pairs, and NAME_enter with NAME_exit. */
#include "export/viewer/timeline.h"
#include "state/mappings.h"

/* ---- Finding the pairs ---- */

/* The length of the class's name before `suffix`, or 0 if it ends otherwise. */
static size_t stem_before(const unspool_class *event_class, const char *suffix)
{
    const char *name = event_class->info.name;
    size_t size = strlen(name), tail = strlen(suffix);
    return size > tail && strcmp(name + size - tail, suffix) == 0 ? size - tail : 0;
}

static bool has_sibling(usp_timeline *view, const unspool_class *event_class, size_t stem,
                        const char *suffix)
{
    const unspool_trace *trace = view->pass->trace;
    usp_index_range classes = event_class->info.source->classes;
    for (size_t i = classes.first; i < classes.end; i++) {
        const unspool_class *other = usp_trace_class(trace, i);
        if (other->info.source == event_class->info.source &&
            strncmp(other->info.name, event_class->info.name, stem) == 0 &&
            strcmp(other->info.name + stem, suffix) == 0)
            return true;
    }
    return false;
}

bool usp_view_lacks_half(usp_timeline *view, const unspool_class *event_class)
{
    size_t stem = stem_before(event_class, "_exit");
    if (stem)
        return !has_sibling(view, event_class, stem, "_entry") &&
               !has_sibling(view, event_class, stem, "_enter");
    stem = USP_MAX(stem_before(event_class, "_entry"), stem_before(event_class, "_enter"));
    return stem && !has_sibling(view, event_class, stem, "_exit");
}

void usp_view_bind_pair(usp_timeline *view, const unspool_class *event_class, usp_view_class *kind)
{
    const char *name = event_class->info.name;
    bool enters = strcmp(name, "func_entry_with_context") == 0;
    if (enters || strcmp(name, "func_exit_with_context") == 0) {
        kind->callee = usp_context_field(event_class, USP_AS_CALLEE);
        if (kind->callee)
            kind->role = enters ? USP_VIEW_PAIR_ENTRY : USP_VIEW_PAIR_EXIT;
        return;
    }
    size_t stem = stem_before(event_class, "_enter");
    enters = stem;
    if (!enters)
        stem = stem_before(event_class, "_exit");
    if (!stem || !has_sibling(view, event_class, stem, enters ? "_exit" : "_enter"))
        return;
    kind->role = enters ? USP_VIEW_PAIR_ENTRY : USP_VIEW_PAIR_EXIT;
    kind->pair_name = usp_view_name_of(view, usp_intern(view->pass, (usp_text){name, stem}));
}

/* ---- The entries that are open in a row ---- */

static void push_entry(usp_timeline *view, usp_row *row, const usp_view_event *at,
                       usp_view_name *name)
{
    usp_open_pair entry = {name, at->kind->name, at->time, view->pass->lane, row->entries.size};
    usp_view_add_fields(view, &at->kind->fields, at->event, NULL);
    usp_append(&row->entries, view->arguments.data, view->arguments.size);
    view->arguments.size = 0;
    view->pass->out_of_memory |= row->entries.failed || !USP_PUSH(&row->open, entry);
}

/* Its arguments go to view->arguments. */
static usp_open_pair pop_entry(usp_timeline *view, usp_row *row)
{
    usp_open_pair entry = row->open.items[--row->open.count];
    if (row->entries.size > entry.offset)
        usp_append(&view->arguments, row->entries.data + entry.offset,
                   row->entries.size - entry.offset);
    row->entries.size = entry.offset;
    return entry;
}

/* All but the lowest `depth` entries have no exit. */
static void give_up(usp_timeline *view, usp_row *row, size_t depth)
{
    while (row->open.count > depth) {
        usp_open_pair entry = pop_entry(view, row);
        usp_view_instant(view, usp_view_row(view, row->owner, USP_ROW_MAIN), entry.event_name,
                         entry.time);
    }
}

/* ---- NAME_enter and NAME_exit ---- */

static usp_view_name *name_of_pair(usp_timeline *view, const usp_view_event *at)
{
    if (!at->kind->callee)
        return at->kind->pair_name;
    usp_image *image = usp_image_of(view->mappings, view->pass->lane->origin->host, NULL);
    uint64_t address = usp_read_integer(at->event, at->kind->callee);
    const usp_symbol *function = image ? usp_function_in(view->mappings, image, address) : NULL;
    return function ? usp_view_name_of(view, function->name) : NULL;
}

void usp_view_enter_pair(usp_timeline *view, const usp_view_event *at)
{
    usp_row *row = usp_view_row(view, at->owner, USP_ROW_PAIRS);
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

void usp_view_leave_pair(usp_timeline *view, const usp_view_event *at)
{
    usp_row *row = at->owner->rows[USP_ROW_PAIRS];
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

void usp_view_close_pairs(usp_timeline *view, usp_row *row)
{
    /* What is open at the end goes on to there, unless its exit may just be missing. */
    while (row->open.count && row->kind == USP_ROW_PAIRS && !view->pass->filtered &&
           !spans_gap(&row->open.items[row->open.count - 1])) {
        usp_open_pair entry = pop_entry(view, row);
        usp_view_slice(view, row, entry.name, entry.time, view->latest, (uint32_t)row->open.count);
    }
    give_up(view, row, 0);
}

/* ---- System calls ---- */

void usp_view_enter_syscall(usp_timeline *view, const usp_view_event *at)
{
    if (!at->owner->thread) {
        usp_view_show_event(view, at);
        return;
    }
    usp_row *row = usp_view_row(view, at->owner, USP_ROW_SYSCALLS);
    if (!row)
        return;
    give_up(view, row, 0);
    push_entry(view, row, at, NULL);
}

void usp_view_leave_syscall(usp_timeline *view, const usp_view_event *at)
{
    usp_observed call = view->syscall;
    view->syscall.thread = NULL;
    usp_row *row = usp_view_row(view, usp_view_thread(view, call.thread), USP_ROW_SYSCALLS);
    usp_view_name *name = usp_view_name_of(view, call.name);
    if (!row)
        return;
    if (row->open.count && row->open.items[0].time == call.begin)
        pop_entry(view, row);
    give_up(view, row, 0);
    if (at) {
        usp_view_add_exit(view, &at->kind->fields, at->event);
    } else {
        size_t opened = view->format->open(view, view->exit_key, false);
        usp_view_add_number(view, usp_view_name_of(view, "ret"), call.value);
        view->format->close(view, opened, false);
    }
    usp_view_slice(view, row, name, call.begin, call.end, 0);
}
