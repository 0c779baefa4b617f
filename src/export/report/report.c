/* One pass of all the analyses that apply, and from it the page. */
#include <stdlib.h>
#include <unspool/report.h>

#include "engine/arguments.h"
#include "engine/list.h"
#include "export/report/facts.h"
#include "export/report/json.h"
#include "export/report/page.h"
#include "table/writer.h"

#define MAX_TITLE_BYTES 300

/* What a class's hook is bound to. */
typedef struct class_lane {
    usp_burst burst; /* its name is NULL if intervals show the events already */
    struct class_lane *next;
} class_lane;

typedef struct report {
    usp_observer observer;
    unspool_trace *trace;
    unspool_report_options options;
    unspool_selection selection; /* the caller's */
    USP_VECTOR(const usp_analysis *) analyses;
    usp_facts facts;
    usp_timeline timeline;
    usp_burst rate;
    int64_t now; /* of the latest event */
    class_lane *classes;
    usp_buffer page;
} report;

/* ---- Watching the pass ---- */

static void on_interval(usp_observer *observer, const usp_observed *interval)
{
    usp_timeline *timeline = &USP_CONTAINER(observer, report, observer)->timeline;
    if (interval->kind == USP_INTERVAL_MEMORY)
        usp_timeline_add_level(timeline, interval, observer->pass->begin);
    else
        usp_timeline_add_interval(timeline, interval);
}

static void on_event(void *state, void *binding, const unspool_event *event)
{
    report *self = state;
    class_lane *lane = binding;
    if (!usp_counts(self->observer.pass, event))
        return;
    usp_facts_add_event(&self->facts, event);
    self->now = event->time;
    if (event->time == UNSPOOL_NO_TIME)
        return;
    usp_timeline_add_event(&self->timeline, &self->rate, event->time);
    if (lane->burst.name)
        usp_timeline_add_event(&self->timeline, &lane->burst, event->time);
}

/* Takes no class as an observer, and hooks each one instead: that saves looking up the thread and
 * the CPU of every event. */
static bool on_class(usp_observer *observer, const unspool_class *event_class, bool drawn)
{
    report *self = USP_CONTAINER(observer, report, observer);
    usp_pass *pass = observer->pass;
    if (!USP_RESIZE(&self->facts.tally.classes, event_class->info.index + 1)) {
        pass->out_of_memory = true;
        return false;
    }
    class_lane *lane = usp_hook(pass, on_event, self, sizeof *lane);
    const char *name = event_class->info.name;
    if (lane && !drawn) {
        lane->burst.name = usp_intern(pass, (usp_text){name, strlen(name)});
        lane->next = self->classes;
        self->classes = lane;
    }
    return false;
}

static void on_notice(void *context, const unspool_notice *notice)
{
    report *self = context;
    const unspool_selection *selection = &self->selection;
    /* The pass also reads what comes before the time range. */
    bool is_loss =
        notice->kind == UNSPOOL_NOTICE_LOST_EVENTS || notice->kind == UNSPOOL_NOTICE_LOST_PACKETS;
    if (!is_loss || !selection->has_begin || notice->end == UNSPOOL_NO_TIME ||
        notice->end >= selection->begin)
        usp_facts_add_notice(&self->facts, notice,
                             notice->kind == UNSPOOL_NOTICE_FAULT ? self->now : UNSPOOL_NO_TIME);
    if (selection->on_notice)
        selection->on_notice(selection->context, notice);
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    const report *self = context;
    return self->selection.on_progress(self->selection.context, done, total);
}

/* A live session declares its events as it goes, so any analysis may come to apply. */
static bool choose_analyses(report *self, const unspool_analysis_options *asking)
{
    for (const usp_analysis *const *each = usp_analyses; *each; each++)
        if (usp_has_required_arguments(&(*each)->info, asking) &&
            (self->trace->live ? !(*each)->reads_twice
                               : usp_analysis_applies(*each, self->trace)) &&
            !USP_PUSH(&self->analyses, *each))
            return false;
    return true;
}

static unspool_status run_pass(report *self, unspool_error *error)
{
    self->observer = (usp_observer){.kinds = ~0u, .interval = on_interval, .takes = on_class};
    unspool_analysis_options asking = {
        .size = sizeof asking, .elf = self->options.elf, .elf_count = self->options.elf_count};
    if (!choose_analyses(self, &asking))
        return usp_fail_memory(error);
    for (size_t i = 0; i < self->options.open_notice_count; i++)
        usp_facts_add_notice(&self->facts, &self->options.open_notices[i], UNSPOOL_NO_TIME);
    unspool_selection watched = self->selection;
    watched.on_notice = on_notice;
    watched.on_progress = watched.on_progress ? on_progress : NULL;
    watched.context = self;
    usp_question question = {self->analyses.items, self->analyses.count, &watched,
                             .options = &asking};
    USP_TRY(usp_observe(self->trace, &question, &self->observer, error));
    return usp_engine_run(self->observer.engine);
}

static void note_failure(report *self, const unspool_error *error)
{
    unspool_notice notice = {.kind = UNSPOOL_NOTICE_WARNING,
                             .message = error->message,
                             .file = *error->file ? error->file : NULL,
                             .offset = error->offset};
    usp_facts_add_notice(&self->facts, &notice, self->now);
}

/* ---- The page ---- */

/* Findings are about the first rows of tables, and lead to those threads' lanes. */
static void pin_leading_threads(report *self, const unspool_results *results)
{
    const usp_tracker *tracker = &self->observer.pass->tracker;
    for (size_t i = 0; i < results->info->table_count; i++) {
        const unspool_table *table = &results->tables[i];
        const unspool_cell *row = unspool_table_row(table, 0);
        size_t column = usp_column_index(table->info, "tid");
        if (!row || column == table->info->column_count || row[column].kind == UNSPOOL_CELL_NULL)
            continue;
        for (const usp_thread *thread = tracker->first_thread; thread; thread = thread->next)
            if (thread->tid == row[column].as.i)
                usp_timeline_pin(&self->timeline, USP_LANE_THREAD, thread);
    }
}

static void put_arguments(report *self, usp_json *json)
{
    if (self->options.argument_count) {
        usp_report_words(json, "arguments", self->options.arguments, self->options.argument_count);
        return;
    }
    USP_VECTOR(const char *) paths = {0};
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(self->trace, i)); i++)
        self->page.failed |= !USP_PUSH(&paths, source->info.path);
    usp_report_words(json, "arguments", paths.items, paths.count);
    free(paths.items);
}

static bool counts_from_epoch(const unspool_trace *trace)
{
    const unspool_stream *stream;
    for (size_t i = 0; (stream = unspool_stream_at(trace, i)); i++)
        if (stream->clock && stream->clock->from_epoch)
            return true;
    return false;
}

static void put_heading(report *self, usp_json *json, bool interrupted)
{
    const unspool_selection *selection = &self->selection;
    const unspool_source *first = unspool_source_at(self->trace, 0);
    const char *title = self->options.title || !first ? self->options.title : first->info.name;
    usp_json_text(json, "version", unspool_version());
    usp_json_cut_text(json, "title", title ? title : "trace", MAX_TITLE_BYTES);
    put_arguments(self, json);
    usp_json_boolean(json, "fromEpoch", counts_from_epoch(self->trace));
    usp_json_boolean(json, "interrupted", interrupted);
    usp_json_boolean(json, "narrowed",
                     selection->has_begin || selection->has_end || selection->event_count ||
                         selection->where || selection->limit || selection->stream_intersection ||
                         usp_names_threads(selection));
}

static bool put_page(report *self, bool interrupted)
{
    usp_json *json = &(usp_json){.out = &self->page, .in_script = true};
    usp_timeline_end_burst(&self->timeline, &self->rate);
    for (class_lane *lane = self->classes; lane; lane = lane->next)
        usp_timeline_end_burst(&self->timeline, &lane->burst);
    usp_facts_finish(&self->facts, self->trace);
    if (self->facts.failed || self->timeline.failed)
        return false;
    usp_append_string(&self->page, usp_page_head);
    usp_json_open(json, NULL, '{');
    put_heading(self, json, interrupted);
    usp_json_new_line(json);
    usp_json_open(json, "tables", '[');
    for (size_t i = 0; i < self->analyses.count; i++) {
        unspool_results *results = usp_engine_take_results(self->observer.engine, i);
        usp_report_tables(json, results);
        pin_leading_threads(self, results);
        unspool_results_free(results);
    }
    usp_report_tables(json, self->facts.results);
    usp_json_close(json, ']');
    usp_json_key(json, "timeline");
    usp_timeline_finish(&self->timeline);
    usp_report_timeline(json, &self->timeline);
    usp_json_close(json, '}');
    usp_append_string(&self->page, usp_page_tail);
    return !self->page.failed;
}

unspool_status unspool_report(unspool_trace *trace, const unspool_selection *selection,
                              const unspool_report_options *options, unspool_write_fn *write,
                              void *context, unspool_error *error)
{
    if (!*usp_page_head)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "this build cannot write reports, since their page is bundled with Node.js "
                        "and npm; install those, and build again with -Dweb=enabled");
    report self = {.trace = trace, .now = UNSPOOL_NO_TIME};
    USP_TRY(usp_copy_options(&self.options, sizeof self.options, options, error));
    USP_TRY(usp_copy_options(&self.selection, sizeof self.selection, selection, error));
    self.selection.size = sizeof self.selection;

    unspool_error unasked;
    error = error ? error : &unasked;

    unspool_status status =
        usp_facts_start(&self.facts) ? run_pass(&self, error) : usp_fail_memory(error);
    bool has_page = self.observer.engine && self.observer.engine->finished;
    if (has_page && status < 0)
        note_failure(&self, error);
    /* Cancelling is the usual way to end a live session. */
    bool interrupted = status < 0 || (status == UNSPOOL_CANCELLED && !unspool_is_live(trace));
    if (has_page && !put_page(&self, interrupted)) {
        status = usp_fail_memory(error);
        has_page = false;
    }
    usp_timeline_free(&self.timeline);
    usp_engine_close(self.observer.engine);
    free(self.analyses.items);
    usp_facts_free(&self.facts);
    unspool_status written =
        has_page ? usp_write_buffer(&self.page, write, context, error) : status;
    usp_buffer_free(&self.page);
    return written < 0 ? written : status;
}
