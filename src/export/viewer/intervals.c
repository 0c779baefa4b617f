/* Draws the intervals of any track, by its declaration. */
#include "export/viewer/view.h"

/* Of one owner's overlapping intervals. */
#define MAX_ROWS_SIDE_BY_SIDE 1024

static usp_view_owner *owner_of(usp_view *view, const usp_interval *interval)
{
    switch (usp_whose(interval)) {
    case USP_OF_A_CPU:
        return usp_view_cpu(view, interval->cpu);
    case USP_OF_A_THREAD:
        return usp_view_thread(view, interval->thread);
    case USP_OF_A_PROCESS:
        return usp_view_process(view, interval->thread->process);
    case USP_OF_A_PLACE:
        return usp_view_place(view, usp_host_of_interval(interval), interval->place);
    case USP_OF_A_STREAM:
        return usp_view_stream(view, interval->stream);
    default:
        return usp_view_place(view, NULL, "");
    }
}

static usp_view_name *name_of(usp_view *view, const usp_interval *interval)
{
    const usp_track *track = interval->track;
    const char *text = interval->label;
    if (!text && track->category_count)
        return usp_view_name_of(view, track->categories[interval->category].name);
    if (!text && track->colour == USP_COLOUR_BY_THREAD && interval->thread)
        return usp_view_name_of(view, interval->thread->name ? interval->thread->name : "thread");
    if (!text)
        return usp_view_name_of(view, track->title);
    bool found;
    usp_recent_label *recent = usp_recall_label(view->labels, text, &found);
    if (!found) {
        recent->text = usp_intern(view->pass, (usp_text){text, strlen(text)});
        recent->made = usp_view_name_of(view, recent->text);
    }
    return recent->made;
}

static void add_values(usp_view *view, const usp_interval *interval)
{
    const usp_track *track = interval->track;
    if (track->colour == USP_COLOUR_BY_THREAD && track->owner != USP_BY_THREAD && interval->thread)
        usp_view_add_number(view, usp_view_name_of(view, "tid"), interval->thread->tid);
    const char *first =
        track->category_count ? track->categories[interval->category].value_name : NULL;
    for (size_t i = 0; i < track->value_count; i++) {
        const unspool_column *column = &track->values[i];
        if (column->show & UNSPOOL_SHOW_ON_REQUEST)
            continue;
        usp_view_add_cell(view, usp_view_name_of(view, first ? first : column->name),
                          &interval->values[i]);
        first = NULL;
    }
}

/* The viewers' slices must nest, so an interval takes the first row that is free by then. */
static usp_row *free_row(usp_view *view, usp_row *row, const usp_interval *interval)
{
    for (size_t count = 1; row && row->busy_until > interval->begin; count++, row = row->beside) {
        if (count == MAX_ROWS_SIDE_BY_SIDE) {
            view->too_crowded = true;
            return NULL;
        }
        if (!row->beside)
            row->beside = usp_view_add_row(view, row->owner, row->track);
    }
    if (row)
        row->busy_until = interval->end;
    return row;
}

static void draw_level(usp_view *view, usp_row *row, const usp_interval *level)
{
    if (level->values[0].kind != UNSPOOL_CELL_INTEGER)
        return;
    int64_t time = usp_view_time(view, level->begin);
    usp_view_touch(row->owner, time);
    view->format->level(view, row, time, level->values[0].as.i);
}

static void draw_arrow(usp_view *view, usp_row *row, const usp_interval *arrow)
{
    usp_interval head = usp_arrow_head(arrow);
    usp_view_owner *target = arrow->to_thread && usp_whose(&head) != USP_OF_A_PROCESS
                                 ? usp_view_thread(view, arrow->to_thread)
                                 : owner_of(view, &head);
    usp_row *far = usp_view_row(view, target, arrow->track);
    usp_view_name *name = name_of(view, arrow);
    add_values(view, arrow);
    usp_view_arrow_end(view, row, name, arrow->begin, ++view->arrows);
    usp_view_arrow_end(view, far, name, arrow->end, -view->arrows);
}

void usp_view_draw(usp_view *view, const usp_interval *interval)
{
    const usp_track *track = interval->track;
    if (track->scheduler == USP_SCHEDULER_RUNS && view->format->has_scheduler) {
        usp_view_run(view, interval);
        return;
    }
    if (track->scheduler && view->format->has_scheduler)
        return;
    if (track == view->syscall_track) {
        /* Its exit comes next, if that is selected. */
        view->syscall =
            (usp_view_syscall){usp_hold_thread(interval->thread), name_of(view, interval),
                               interval->begin, interval->end, interval->values[0]};
        return;
    }
    usp_row *row = usp_view_row(view, owner_of(view, interval), track);
    if (track->shape == USP_OVERLAPPING)
        row = free_row(view, row, interval);
    if (!row)
        return;
    if (track->shape == USP_COUNTER) {
        draw_level(view, row, interval);
    } else if (track->shape == USP_ARROWS) {
        draw_arrow(view, row, interval);
    } else {
        add_values(view, interval);
        usp_view_slice(view, row, name_of(view, interval), interval->begin, interval->end,
                       track->shape == USP_NESTED ? interval->depth : 0);
    }
}
