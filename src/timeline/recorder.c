#include "timeline/recorder.h"

#include <inttypes.h>

#include "io/file.h"
#include "timeline/pairs.h"

/* The lock is taken at a step's first change, so it is free while the pass waits for input. */
USP_INLINE usp_timeline *changing(usp_recorder *recorder)
{
    if (USP_UNLIKELY(recorder->lock && !recorder->holds_lock)) {
        pthread_mutex_lock(recorder->lock);
        recorder->holds_lock = true;
        recorder->timeline->revision++;
    }
    return recorder->timeline;
}

static void let_others_read(usp_recorder *recorder)
{
    if (recorder->holds_lock)
        pthread_mutex_unlock(recorder->lock);
    recorder->holds_lock = false;
}

/* ---- Summaries ---- */

/* The rows of a large timeline are seldom in the processor's caches, so many are fetched at once.
 */
static void add_queued(usp_recorder *recorder)
{
    const usp_queued_piece *end = recorder->queue + recorder->queued;
    for (const usp_queued_piece *each = recorder->queue; each < end; each++) {
        const usp_timeline_row *row = each->row;
        __builtin_prefetch(row->lane);
        if (row->count) {
            __builtin_prefetch(&row->pieces[row->count - 1]);
            __builtin_prefetch(&row->pieces[row->count].greatest);
        }
    }
    for (const usp_queued_piece *each = recorder->queue; each < end; each++)
        usp_timeline_add(recorder->timeline, each->row, &each->piece);
    recorder->queued = 0;
}

static void summarise(usp_recorder *recorder, bool is_last)
{
    usp_timeline *timeline = recorder->timeline;
    add_queued(recorder);
    if (!is_last && timeline->spare <= timeline->limits.pieces)
        return;
    let_others_read(recorder);
    unspool_error error;
    if (usp_summarise(recorder->summaries, timeline, is_last, recorder->lock, &error) < 0)
        usp_notify(
            &recorder->listener, UNSPOOL_NOTICE_WARNING,
            USP_IN_FILE(*error.file ? error.file : NULL),
            "wide views will sharpen slowly, since the timeline's summaries cannot be kept: %s",
            error.message);
}

/* Summaries end by this count, and not with the steps, which depend on --jobs. */
USP_INLINE void note_taken(usp_recorder *recorder)
{
    if (recorder->timeline->is_summarising && !(++recorder->taken % USP_QUEUED_PIECES))
        summarise(recorder, false);
}

USP_INLINE void add_piece(usp_recorder *recorder, usp_timeline_row *row, const usp_piece *piece)
{
    if (!recorder->timeline->is_summarising) {
        usp_timeline_add(recorder->timeline, row, piece);
        return;
    }
    __builtin_prefetch(row);
    __builtin_prefetch(&row->lane);
    recorder->queue[recorder->queued++] = (usp_queued_piece){row, *piece};
    note_taken(recorder);
}

/* ---- Owners ---- */

/* Its ID is made of what no choice of range or of analyses changes. */
static usp_timeline_owner *find_owner(usp_recorder *recorder, usp_whose_kind kind,
                                      const usp_host *host, int64_t number, int64_t birth,
                                      const char *name)
{
    static const char letters[] = {
        [USP_OF_THE_TRACE] = 'a', [USP_OF_A_CPU] = 'c',   [USP_OF_A_THREAD] = 't',
        [USP_OF_A_PROCESS] = 'p', [USP_OF_A_PLACE] = 'n', [USP_OF_A_STREAM] = 's',
    };
    usp_timeline *timeline = changing(recorder);
    usp_buffer *id = &recorder->id;
    id->size = 0;
    usp_append_char(id, letters[kind]);
    if (number != USP_NO_VALUE)
        usp_append_format(id, "%" PRId64, number);
    if (birth != UNSPOOL_NO_TIME)
        usp_append_format(id, "-%" PRIx64, (uint64_t)birth);
    /* Names may be long, and need not be text. */
    if (name)
        usp_append_format(id, "-%" PRIx64, usp_hash_bytes(name, strlen(name)));
    if (host && *host->name)
        usp_append_format(id, ".%" PRIx32,
                          (uint32_t)usp_hash_bytes(host->name, strlen(host->name)));
    usp_timeline_owner *owner = usp_timeline_owner_of(timeline, kind, usp_buffer_string(id));
    timeline->failed |= id->failed;
    if (owner && host && !owner->host)
        owner->host = usp_timeline_text(timeline, host->name);
    if (owner && name && !owner->name)
        owner->name = usp_timeline_text(timeline, name);
    return owner;
}

static void name_thread(usp_timeline *timeline, usp_timeline_owner *owner, const usp_thread *thread)
{
    const usp_process *process = thread->process;
    owner->number = thread->tid;
    owner->name = usp_timeline_text(timeline, thread->name);
    owner->pid = process ? process->pid : USP_NO_VALUE;
    owner->process =
        usp_timeline_text(timeline, process && process->leader ? process->leader->name : NULL);
}

static void name_process(usp_timeline *timeline, usp_timeline_owner *owner,
                         const usp_process *process)
{
    owner->number = owner->pid = process->pid;
    owner->name = usp_timeline_text(timeline, process->leader ? process->leader->name : NULL);
}

/* What a thread's slot holds. */
typedef struct known_thread {
    usp_timeline_owner *owner;
    const usp_thread *thread;
    const char *name; /* as the owner last took them */
    const usp_process *process;
} known_thread;

static USP_NOINLINE usp_timeline_owner *meet_thread(usp_recorder *recorder, usp_thread *thread)
{
    known_thread *known =
        usp_slot_in(recorder->pass, thread->slots, recorder->slots[USP_OF_THREAD]);
    if (!known)
        return NULL;
    if (!known->owner)
        known->owner = find_owner(recorder, USP_OF_A_THREAD, thread->host, (int64_t)thread->key,
                                  thread->birth, NULL);
    *known = (known_thread){known->owner, thread, thread->name, thread->process};
    if (known->owner)
        name_thread(changing(recorder), known->owner, thread);
    return known->owner;
}

USP_INLINE usp_timeline_owner *thread_owner(usp_recorder *recorder, usp_thread *thread)
{
    const known_thread *known = thread->slots[recorder->slots[USP_OF_THREAD].index];
    if (USP_LIKELY(known && known->name == thread->name && known->process == thread->process))
        return known->owner;
    return meet_thread(recorder, thread);
}

usp_timeline_owner *usp_recorder_thread(usp_recorder *recorder, usp_thread *thread)
{
    return thread_owner(recorder, thread);
}

static void release_thread(void *state, void *data)
{
    usp_recorder *recorder = state;
    const known_thread *known = data;
    if (recorder->closing || !known->owner)
        return;
    name_thread(changing(recorder), known->owner, known->thread);
    add_queued(recorder);
    usp_timeline_note_gone(recorder->timeline, known->owner);
}

typedef struct known_process {
    usp_timeline_owner *owner;
    const usp_process *process;
} known_process;

static usp_timeline_owner *process_owner(usp_recorder *recorder, usp_process *process)
{
    known_process *known =
        usp_slot_in(recorder->pass, process->slots, recorder->slots[USP_OF_PROCESS]);
    if (!known || known->owner)
        return known ? known->owner : NULL;
    known->process = process;
    known->owner =
        find_owner(recorder, USP_OF_A_PROCESS, process->host, process->pid, process->birth, NULL);
    if (known->owner)
        name_process(recorder->timeline, known->owner, process);
    return known->owner;
}

static void release_process(void *state, void *data)
{
    usp_recorder *recorder = state;
    const known_process *known = data;
    if (!recorder->closing && known->owner)
        name_process(changing(recorder), known->owner, known->process);
}

static usp_timeline_owner *cpu_owner(usp_recorder *recorder, usp_cpu *cpu)
{
    void **slot = &cpu->slots[recorder->slots[USP_OF_CPU].index];
    if (USP_LIKELY(*slot))
        return *slot;
    usp_timeline_owner *owner =
        find_owner(recorder, USP_OF_A_CPU, cpu->host, cpu->number, UNSPOOL_NO_TIME, NULL);
    if (owner) {
        owner->name = usp_timeline_text(recorder->timeline, "CPU");
        owner->number = cpu->number;
    }
    return *slot = owner;
}

static usp_timeline_owner *named_owner(usp_recorder *recorder, usp_whose_kind kind,
                                       const usp_host *host, const char *name)
{
    return find_owner(recorder, kind, host, USP_NO_VALUE, UNSPOOL_NO_TIME, name);
}

USP_INLINE usp_timeline_owner *owner_of(usp_recorder *recorder, const usp_interval *interval)
{
    usp_whose_kind kind = usp_whose(interval);
    /* A gap is drawn over what it takes away from. */
    if (interval->track == &usp_gap_track)
        kind = interval->cpu ? USP_OF_A_CPU : USP_OF_THE_TRACE;
    switch (kind) {
    case USP_OF_A_CPU:
        return cpu_owner(recorder, interval->cpu);
    case USP_OF_A_THREAD:
        return thread_owner(recorder, interval->thread);
    case USP_OF_A_PROCESS:
        return process_owner(recorder, interval->thread->process);
    case USP_OF_A_PLACE:
        return named_owner(recorder, kind, usp_host_of_interval(interval), interval->place);
    case USP_OF_A_STREAM:
        return find_owner(recorder, kind, NULL, (int64_t)interval->stream->info.index,
                          UNSPOOL_NO_TIME, usp_file_name(interval->stream->info.name));
    default:
        return named_owner(recorder, kind, NULL, NULL);
    }
}

static void name_owners(usp_recorder *recorder)
{
    const usp_tracker *tracker = &recorder->pass->tracker;
    usp_timeline *timeline = changing(recorder);
    for (const usp_thread *thread = tracker->first_thread; thread; thread = thread->next) {
        const known_thread *known = thread->slots[recorder->slots[USP_OF_THREAD].index];
        if (known && known->owner)
            name_thread(timeline, known->owner, thread);
    }
    for (const usp_process *process = tracker->first_process; process; process = process->next) {
        const known_process *known = process->slots[recorder->slots[USP_OF_PROCESS].index];
        if (known && known->owner)
            name_process(timeline, known->owner, process);
    }
}

/* ---- Intervals ---- */

size_t usp_kept_value(const usp_track *track)
{
    size_t i = 0;
    bool takes_any = track->shape == USP_COUNTER || track->scheduler == USP_SCHEDULER_STATES;
    while (i < track->value_count &&
           (track->values[i].kind != UNSPOOL_CELL_INTEGER ||
            (!takes_any && track->values[i].show & UNSPOOL_SHOW_ON_REQUEST)))
        i++;
    return i;
}

static int64_t value_of(const usp_interval *interval)
{
    const usp_track *track = interval->track;
    const char *name =
        track->category_count ? track->categories[interval->category].value_name : NULL;
    if (track->scheduler == USP_SCHEDULER_STATES && name && strcmp(name, "cpu") == 0)
        return interval->cpu ? interval->cpu->number : USP_NO_VALUE;
    size_t kept = usp_kept_value(track);
    return kept < track->value_count && interval->values[kept].kind == UNSPOOL_CELL_INTEGER
               ? interval->values[kept].as.i
               : USP_NO_VALUE;
}

static uint32_t text_label(usp_recorder *recorder, const char *text)
{
    if (!text)
        return 0;
    bool found;
    usp_recent_label *recent = usp_recall_label(recorder->labels, text, &found);
    if (!found) {
        uint32_t label = usp_timeline_label_of(recorder->timeline, text);
        *recent = (usp_recent_label){recorder->timeline->labels.items[label].text, .number = label};
    }
    return recent->number;
}

static uint32_t label_of(usp_recorder *recorder, const usp_interval *interval,
                         const usp_timeline_owner *owner)
{
    const usp_track *track = interval->track;
    if (track == &usp_gap_track)
        return text_label(recorder, usp_file_name(interval->stream->info.name));
    /* The category tells a thread's state, which leaves the label for what ended it. */
    if (track->scheduler == USP_SCHEDULER_STATES) {
        for (size_t i = 0; i < track->value_count; i++)
            if (interval->values[i].kind == UNSPOOL_CELL_TEXT)
                return text_label(recorder, interval->values[i].as.text);
        return 0;
    }
    if (interval->label || track->category_count || !interval->thread ||
        owner->kind == USP_OF_A_THREAD || track->shape == USP_COUNTER)
        return text_label(recorder, interval->label);
    usp_timeline_owner *thread = thread_owner(recorder, interval->thread);
    return thread ? usp_timeline_owner_label(recorder->timeline, thread) : 0;
}

static int64_t target_of(usp_recorder *recorder, const usp_interval *arrow,
                         const usp_timeline_row *row)
{
    usp_interval head = usp_arrow_head(arrow);
    usp_timeline_owner *target = arrow->to_thread && usp_whose(&head) != USP_OF_A_PROCESS
                                     ? thread_owner(recorder, arrow->to_thread)
                                     : owner_of(recorder, &head);
    if (!target || !usp_timeline_lane_of(recorder->timeline, target, row->lane->group))
        return 0;
    return usp_timeline_owner_label(recorder->timeline, target);
}

USP_INLINE void fix_origin(usp_recorder *recorder, int64_t time)
{
    if (USP_UNLIKELY(recorder->timeline->origin == UNSPOOL_NO_TIME) && time != UNSPOOL_NO_TIME)
        changing(recorder)->origin = USP_MAX(time, recorder->begin);
}

static void on_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    usp_recorder *recorder = USP_CONTAINER(sink, usp_recorder, sink);
    if (interval->begin == UNSPOOL_NO_TIME ||
        (interval->end >= recorder->edge && recorder->edge != INT64_MAX))
        return;
    usp_timeline *timeline = recorder->timeline;
    size_t track = USP_TRACK_OF_GAPS;
    while (track < timeline->tracks.count &&
           timeline->tracks.items[track].declared != interval->track)
        track++;
    if (track == timeline->tracks.count ||
        (recorder->only_late && !timeline->tracks.items[track].is_late))
        return;
    changing(recorder);
    fix_origin(recorder, interval->begin);
    usp_timeline_owner *owner = owner_of(recorder, interval);
    if (!owner)
        return;
    if (recorder->watch)
        recorder->watch(recorder, interval, owner);
    uint32_t depth = interval->track->shape == USP_NESTED ? interval->depth : 0;
    usp_timeline_row *row = usp_timeline_row_of(timeline, owner, track, depth, interval->category);
    if (!row)
        return;
    usp_piece piece = {USP_MAX(interval->begin, recorder->begin),
                       USP_MIN(interval->end, recorder->end), .count = 1,
                       .label = label_of(recorder, interval, owner)};
    piece.value = interval->track->shape == USP_ARROWS ? target_of(recorder, interval, row)
                                                       : value_of(interval);
    piece.busy = usp_elapsed(piece.begin, piece.end);
    piece.greatest = interval->track->shape == USP_COUNTER ? (uint64_t)piece.value : piece.busy;
    add_piece(recorder, row, &piece);
}

/* ---- Events ---- */

typedef struct class_binding {
    const char *name; /* NULL if intervals show its events already */
    usp_timeline_row *row;
    usp_thread_fields thread;
} class_binding;

static void count_event(usp_pass *pass, usp_tally *tally, const unspool_event *event)
{
    size_t stream = event->packet->stream->info.index;
    if (USP_UNLIKELY(stream >= tally->streams.count) && !USP_RESIZE(&tally->streams, stream + 1)) {
        pass->out_of_memory = true;
        return;
    }
    tally->streams.items[stream].events++;
    tally->classes.items[event->class_index]++;
}

static USP_NOINLINE usp_timeline_row *add_event_row(usp_recorder *recorder, const char *name)
{
    usp_timeline_owner *owner =
        named_owner(recorder, name ? USP_OF_A_PLACE : USP_OF_THE_TRACE, NULL, name);
    return owner ? usp_timeline_row_of(recorder->timeline, owner,
                                       name ? USP_TRACK_OF_EVENTS : USP_TRACK_OF_ALL_EVENTS, 0, 0)
                 : NULL;
}

static void on_event(void *state, void *binding, const unspool_event *event)
{
    usp_recorder *recorder = state;
    usp_pass *pass = recorder->pass;
    class_binding *bound = binding;
    if (USP_UNLIKELY(recorder->first_time == UNSPOOL_NO_TIME))
        fix_origin(recorder, recorder->first_time = event->time);
    /* This may add a thread, so it must not depend on the time range. */
    usp_thread *thread = pass->chosen ? usp_event_thread(pass, &bound->thread, event) : NULL;
    if (!usp_counts(pass, event) || (pass->chosen && !usp_selects_thread(pass, thread)))
        return;
    if (recorder->tally)
        count_event(pass, recorder->tally, event);
    recorder->now = event->time;
    if (event->time == UNSPOOL_NO_TIME || recorder->only_late)
        return;
    usp_timeline *timeline = changing(recorder);
    if (recorder->rate || (recorder->rate = add_event_row(recorder, NULL)))
        usp_timeline_add_event(timeline, recorder->rate, event->time);
    if (bound->name && (bound->row || (bound->row = add_event_row(recorder, bound->name))))
        usp_timeline_add_event(timeline, bound->row, event->time);
    note_taken(recorder);
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_recorder *recorder = *(usp_recorder **)state;
    usp_pass *pass = recorder->pass;
    if (recorder->tally && !USP_RESIZE(&recorder->tally->classes, event_class->info.index + 1)) {
        pass->out_of_memory = true;
        return;
    }
    class_binding *bound = usp_hook(pass, on_event, recorder, sizeof *bound);
    if (bound)
        usp_keep_binding(pass, usp_keep_nothing);
    if (bound && !pass->route->drawn)
        bound->name = event_class->info.name;
    if (bound && pass->chosen)
        bound->thread = usp_bind_thread(event_class);
}

/* Nothing is drawn or counted before the time range. */
static void keep(usp_keeper *keeper, void *state)
{
    usp_recorder *recorder = *(usp_recorder **)state;
    usp_keep_number(keeper, keeper->pass->chosen != NULL);
    USP_KEEP(keeper, recorder->first_time);
    if (keeper->restoring && !keeper->failed)
        fix_origin(recorder, recorder->first_time);
}

static const usp_part part = {
    .state_size = sizeof(usp_recorder *), .lets_threads_go = true, .bind = bind, .keep = keep};

/* ---- The whole ---- */

unspool_status usp_recorder_open(usp_recorder *recorder, unspool_trace *trace,
                                 usp_question *question, unspool_error *error)
{
    recorder->now = recorder->first_time = UNSPOOL_NO_TIME;
    recorder->edge = INT64_MAX;
    recorder->sink.take = on_interval;
    question->sink = &recorder->sink;
    USP_TRY(usp_engine_open(trace, question, &recorder->engine, error));
    if (recorder->summaries)
        changing(recorder)->is_summarising = true;
    let_others_read(recorder);
    usp_pass *pass = recorder->pass = &recorder->engine->pass;
    pass->wants_unfinished = pass->end != INT64_MAX && pass->end == recorder->end;
    recorder->slots[USP_OF_THREAD] = usp_add_slot(
        pass, USP_OF_THREAD, (usp_slot_kind){sizeof(known_thread), release_thread, recorder});
    recorder->slots[USP_OF_PROCESS] =
        usp_add_slot(pass, USP_OF_PROCESS,
                     (usp_slot_kind){sizeof(known_process), release_process, recorder, true});
    recorder->slots[USP_OF_CPU] = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.lasts = true});
    usp_require(pass, &usp_pairs_part);
    usp_recorder **state = usp_require(pass, &part);
    if (state)
        *state = recorder;
    return usp_pass_status(pass);
}

unspool_status usp_recorder_open_drawn(usp_recorder *recorder, unspool_trace *trace,
                                       const usp_drawn *drawn, const unspool_selection *selection,
                                       unspool_error *error)
{
    usp_question question = {drawn->analyses.items, drawn->analyses.count, selection,
                             &drawn->options, .without_tables = true};
    return usp_recorder_open(recorder, trace, &question, error);
}

/* Other events may share the latest one's time, so the edge lies after it, and is read up to. */
static void end_if_enough(usp_recorder *recorder)
{
    usp_pass *pass = recorder->pass;
    int64_t now = pass->lane ? pass->lane->last_time : UNSPOOL_NO_TIME;
    if (recorder->engine->read || now >= pass->end - 1)
        return;
    if (now >= recorder->edge)
        usp_engine_end_at(recorder->engine, now);
    else if (recorder->edge == INT64_MAX && recorder->has_enough(recorder, now))
        recorder->edge = now + 1;
}

unspool_status usp_recorder_step(usp_recorder *recorder)
{
    unspool_status status = usp_engine_step(recorder->engine);
    if (status == UNSPOOL_AGAIN && recorder->has_enough)
        end_if_enough(recorder);
    add_queued(recorder);
    if (status == UNSPOOL_OK && recorder->timeline->is_summarising)
        summarise(recorder, true);
    if (status != UNSPOOL_AGAIN)
        name_owners(recorder);
    bool failed = recorder->timeline->failed;
    let_others_read(recorder);
    if (!failed)
        return status;
    recorder->engine->finished = false;
    return usp_fail_memory(recorder->pass->error);
}

void usp_recorder_close(usp_recorder *recorder)
{
    recorder->closing = true;
    usp_engine_close(recorder->engine);
    recorder->engine = NULL;
    let_others_read(recorder);
    usp_buffer_free(&recorder->id);
}
