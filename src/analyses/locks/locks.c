/* locks: which locks threads waited for, who held them, and priority inversions. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyses/calls/sampled_code.h"
#include "analyses/locks/futex.h"
#include "analyses/locks/lock_events.h"
#include "analyses/locks/waits.h"
#include "engine/analysis.h"

/* Of rows by thread, for contention and for the other waits each. */
#define MAX_ROWS 50000

enum {
    LOCKS,
    THREADS,
    INVERSIONS,
    OTHERS
};

static const unspool_column lock_columns[] = {
    USP_TEXT_COLUMN("address", 0),
    USP_ID_COLUMN("pid", 0),
    USP_COUNT_COLUMN("waits", 0),
    USP_NS_COLUMN("total_ns", UNSPOOL_SHOW_BAR),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_TEXT_COLUMN("symbol", USP_NAME(1)),
    USP_TEXT_COLUMN("kind", 0),
    USP_COUNT_COLUMN("waiters", USP_NO_MEASURE),
    USP_TEXT_COLUMN("function", USP_NAME(1)),
    USP_HOST_COLUMN,
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_TEXT_COLUMN("address", 0),
    USP_COUNT_COLUMN("waits", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_TEXT_COLUMN("symbol", USP_NAME(2)),
    USP_TEXT_COLUMN("function", USP_NAME(2)),
    USP_ID_COLUMN("holder_tid", 0),
    USP_TEXT_COLUMN("holder", 0),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column inversion_columns[] = {
    USP_TIME_COLUMN("begin", 0),
    USP_NS_COLUMN("duration_ns", 0),
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("holder_tid", 0),
    USP_TEXT_COLUMN("holder", 0),
    USP_ID_COLUMN("runner_tid", 0),
    USP_TEXT_COLUMN("runner", 0),
    USP_TEXT_COLUMN("address", 0),
    USP_TEXT_COLUMN("symbol", 0),
    USP_ID_COLUMN("cpu", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column other_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_TEXT_COLUMN("address", 0),
    USP_TEXT_COLUMN("reason", USP_NAME(3)),
    USP_COUNT_COLUMN("waits", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_TEXT_COLUMN("symbol", USP_NAME(2)),
    USP_TEXT_COLUMN("function", USP_NAME(2)),
    USP_ID_COLUMN("pid", 0),
    USP_HOST_COLUMN,
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,           USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),     USP_TEXT_COLUMN("address", 0),
    USP_ID_COLUMN("holder_tid", 0), USP_TEXT_COLUMN("holder", 0),
    USP_TEXT_COLUMN("symbol", 0),   USP_TEXT_COLUMN("function", 0),
    USP_ID_COLUMN("pid", 0),        USP_HOST_COLUMN,
};

static const unspool_table_info lock_table =
    USP_TABLE("locks", "Locks that threads waited for", lock_columns, .order = "-total_ns");
static const unspool_table_info thread_table =
    USP_TABLE("threads", "Waits by thread, with the holder in the longest", thread_columns,
              .order = "-total_ns");
static const unspool_table_info inversion_table =
    USP_TABLE("inversions", "Priority inversions", inversion_columns, .order = "-duration_ns",
              .worst_cases = true);
static const unspool_table_info other_table =
    USP_TABLE("others", "Waits that are not known to be contention", other_columns,
              .order = "-total_ns", .show = UNSPOOL_SHOW_ON_REQUEST);
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each wait for a lock", interval_columns);
static const unspool_table_info *const all_tables[] = {
    &lock_table, &thread_table, &inversion_table, &other_table, &usp_gaps_table, &interval_table};

static const unspool_column wait_values[] = {
    USP_ID_COLUMN("holder_tid", 0), USP_TEXT_COLUMN("holder", 0), USP_TEXT_COLUMN("address", 0),
    USP_TEXT_COLUMN("symbol", UNSPOOL_SHOW_ON_REQUEST), USP_TEXT_COLUMN("function", 0)};
static const usp_track wait_track = {"locks",
                                     "lock waits",
                                     USP_BY_THREAD,
                                     USP_NESTED,
                                     USP_VALUES(wait_values),
                                     .counts_whole = true,
                                     .table = &interval_table,
                                     .noun = "lock wait",
                                     .group = "threads",
                                     .heading = "Threads",
                                     .order = 33};
static const usp_track *const tracks[] = {&wait_track};

static const unspool_parameter_info *const parameters[] = {&usp_elf_parameter};

static const char *const kind_names[] = {[USP_WAIT_MUTEX] = "mutex",
                                         [USP_WAIT_PI_MUTEX] = "pi mutex",
                                         [USP_WAIT_SEMAPHORE] = "semaphore",
                                         [USP_WAIT_FUTEX] = "futex"};
static const char *const verdict_names[] = {[USP_OTHER_FUTEX] = "other futex",
                                            [USP_GAVE_UP] = "gave up",
                                            [USP_GIVEN_BY_INTERRUPT] = "given by an interrupt",
                                            [USP_UNFINISHED] = "unfinished"};

/* An address is text, so that it reads the same in every format. */
typedef struct address_text {
    char text[sizeof "0xffffffffffffffff"];
} address_text;

static address_text text_of(uint64_t address)
{
    address_text written;
    snprintf(written.text, sizeof written.text, "0x%" PRIx64, address);
    return written;
}

typedef struct sums {
    uint64_t waits, total, max;
    /* Of the longest wait. */
    const char *function;
    const usp_thread *holder;
} sums;

typedef struct lock_row {
    usp_lock_name name;       /* its process may be gone in a pass that fills no tables */
    const usp_thread *waiter; /* likewise; NULL unless the row is that thread's alone */
    const char *symbol;
    usp_wait_kind kind;
    uint64_t waiters;
    sums sums;
} lock_row;

typedef struct thread_row {
    lock_row *lock;
    const usp_thread *thread;
    usp_wait_verdict verdict;
    sums sums;
} thread_row;

typedef struct inversion_row {
    usp_inversion found;
    const usp_thread *thread, *holder;
    uint64_t address;
    const char *symbol;
} inversion_row;

typedef struct locks_analysis {
    usp_pass *pass;
    usp_lock_waits *waits;
    usp_mappings *mappings;
    usp_map recorded_code; /* of usp_sampled_code, by source */
    usp_name_map lock_keys, thread_keys;
    USP_VECTOR(lock_row *) locks;
    USP_VECTOR(thread_row *) threads;
    size_t row_counts[2]; /* of contention, and of the other waits */
    /* For the waits past the limit. */
    lock_row rest;
    thread_row rests[USP_UNFINISHED + 1];
    usp_worst *inversions;
    bool wants_others;
    uint64_t unfinished, unchecked, partly_checked;
    uint64_t contended, unlisted; /* waits; the latter would be in the table 'others' */
} locks_analysis;

/* ---- Rows ---- */

/* perf keeps its mappings apart from its events. */
static const char *recorded_symbol_of(locks_analysis *analysis, const usp_lock_wait *wait)
{
    const unspool_source *source = wait->origin->source;
    usp_lock_name name = wait->queue->name;
    usp_sampled_code *code = source->history && name.process
                                 ? usp_sampled_code_of(&analysis->recorded_code, analysis->pass,
                                                       usp_binaries_of(analysis->mappings), source)
                                 : NULL;
    if (!code)
        return NULL;
    usp_sampled_code_advance(code, wait->cycles);
    return usp_sampled_variable(code, (uint32_t)name.process->pid, name.address);
}

static const char *symbol_of(locks_analysis *analysis, const usp_lock_wait *wait)
{
    usp_lock_name name = wait->queue->name;
    const usp_image *image = usp_image_of(analysis->mappings, name.host, name.process);
    const char *symbol = image ? usp_variable_in(analysis->mappings, image, name.address) : NULL;
    return symbol ? symbol : recorded_symbol_of(analysis, wait);
}

static const char *function_of(const locks_analysis *analysis, const usp_lock_wait *wait)
{
    const usp_thread *thread = wait->thread;
    usp_image *image =
        wait->caller ? usp_image_of(analysis->mappings, thread->host, thread->process) : NULL;
    const usp_call_site *site =
        image ? usp_call_site_in(analysis->mappings, image, wait->caller) : NULL;
    return site && (site->function->size || !wait->function) ? site->function->name
                                                             : wait->function;
}

/* An exec puts other locks at the same addresses. A lock whose process may be told later has a row
 * for each `waiter` until then. NULL if it is new and `may_add` is false. */
static lock_row *find_lock(locks_analysis *analysis, usp_lock_name name, uint32_t execs,
                           const usp_thread *waiter, bool may_add)
{
    const uint64_t key[] = {name.address, name.process ? name.process->index : ~name.host->index,
                            waiter ? ~waiter->index : execs};
    lock_row *lock = usp_name_map_get(&analysis->lock_keys, key, sizeof key);
    if (lock || !may_add || !(lock = usp_pass_alloc(analysis->pass, sizeof *lock)))
        return lock;
    *lock = (lock_row){.name = name, .waiter = waiter};
    analysis->pass->out_of_memory |= !USP_PUSH(&analysis->locks, lock) ||
                                     !usp_name_map_put(&analysis->lock_keys, key, sizeof key, lock);
    return lock;
}

static lock_row *lock_of(locks_analysis *analysis, const usp_lock_wait *wait, bool may_add)
{
    usp_lock_name name = wait->queue->name;
    size_t known = analysis->locks.count;
    lock_row *lock = find_lock(analysis, name, name.process ? name.process->execs : 0,
                               wait->awaits_process ? wait->thread : NULL, may_add);
    if (analysis->locks.count != known)
        lock->symbol = symbol_of(analysis, wait);
    return lock;
}

static thread_row *find_row(locks_analysis *analysis, lock_row *lock, const usp_thread *thread,
                            usp_wait_verdict verdict, bool may_add)
{
    const uint64_t key[] = {(uintptr_t)lock, thread->index, verdict};
    thread_row *row = usp_name_map_get(&analysis->thread_keys, key, sizeof key);
    if (row)
        return row;
    if (!lock || !may_add || !(row = usp_pass_alloc(analysis->pass, sizeof *row)))
        return &analysis->rests[verdict];
    *row = (thread_row){.lock = lock, .thread = thread, .verdict = verdict};
    analysis->row_counts[verdict != USP_CONTENDED]++;
    lock->waiters += verdict == USP_CONTENDED;
    analysis->pass->out_of_memory |=
        !USP_PUSH(&analysis->threads, row) ||
        !usp_name_map_put(&analysis->thread_keys, key, sizeof key, row);
    return row;
}

static thread_row *row_of(locks_analysis *analysis, const usp_lock_wait *wait,
                          usp_wait_verdict verdict)
{
    bool has_room = analysis->row_counts[verdict != USP_CONTENDED] < MAX_ROWS;
    return find_row(analysis, lock_of(analysis, wait, has_room), wait->thread, verdict, has_room);
}

static void add_sums(sums *to, sums added)
{
    if (added.waits && (!to->waits || added.max > to->max)) {
        to->max = added.max;
        to->function = added.function;
        to->holder = added.holder;
    }
    to->waits += added.waits;
    to->total = usp_add_saturating(to->total, added.total);
}

/* Moves the waits from before a thread's process was known to that process's rows. */
static void settle_processes(locks_analysis *analysis)
{
    for (size_t i = 0, count = analysis->threads.count; i < count; i++) {
        thread_row *early = analysis->threads.items[i];
        lock_row *from = early->lock;
        usp_lock_name name = {from->name.host, early->thread->process, from->name.address};
        lock_row *to = from->waiter ? find_lock(analysis, name, 0, NULL, true) : NULL;
        if (!to)
            continue;
        to->symbol = to->symbol ? to->symbol : from->symbol;
        to->kind = from->sums.waits ? from->kind : to->kind;
        add_sums(&to->sums, from->sums);
        add_sums(&find_row(analysis, to, early->thread, early->verdict, true)->sums, early->sums);
        from->sums = early->sums = (sums){0};
    }
}

static void check_inversions(locks_analysis *analysis, const usp_lock_wait *wait,
                             const char *symbol)
{
    const usp_thread *holder = wait->release.thread;
    if (!wait->watch.is_on || !holder) {
        analysis->unchecked += wait->watch.is_on || !wait->thread->has_priority;
        return;
    }
    usp_inversions_found found =
        usp_find_inversions(analysis->waits->inversions, &wait->watch, holder, wait->release.time);
    analysis->unchecked +=
        found.in_doubt || (wait->thread->cpu->has_half_switches && !wait->origin->has_wakeups);
    analysis->partly_checked += found.is_partial;
    for (size_t i = 0; i < found.count; i++) {
        inversion_row *row = usp_worst_offer(analysis->inversions, found.items[i].duration);
        if (row)
            *row = (inversion_row){found.items[i], wait->thread, holder, wait->queue->name.address,
                                   symbol};
    }
}

static void emit_wait(usp_pass *pass, const usp_lock_wait *wait, int64_t end, const char *symbol,
                      const char *function)
{
    address_text address = text_of(wait->queue->name.address);
    unspool_cell values[] = {usp_tid_cell(wait->release.thread),
                             usp_comm_cell(wait->release.thread), usp_text_cell(address.text),
                             usp_text_cell(symbol), usp_text_cell(function)};
    usp_emit(pass,
             &(usp_interval){&wait_track, wait->begin, end, .label = symbol ? symbol : address.text,
                             .thread = wait->thread, .values = values});
}

static void on_wait(void *context, const usp_lock_wait *wait, usp_wait_verdict verdict, int64_t end)
{
    locks_analysis *analysis = context;
    usp_pass *pass = analysis->pass;
    /* An idle worker waits on a semaphore too. */
    analysis->unfinished += verdict == USP_UNFINISHED && wait->kind != USP_WAIT_SEMAPHORE;
    if (verdict != USP_CONTENDED && !analysis->wants_others) {
        analysis->unlisted += end >= pass->begin;
        return;
    }
    uint64_t duration = usp_elapsed(wait->begin, end);
    /* Naming opens binaries, and which are open must not depend on the time range. */
    const char *function = function_of(analysis, wait);
    usp_lock_name name = wait->queue->name;
    const usp_image *image = usp_image_of(analysis->mappings, name.host, name.process);
    if (image)
        usp_elf_in(analysis->mappings, image, name.address);
    if (end < pass->begin)
        return;
    thread_row *row = pass->wants_tables ? row_of(analysis, wait, verdict) : NULL;
    sums one = {1, duration, duration, function, wait->release.thread};
    if (row)
        add_sums(&row->sums, one);
    if (verdict != USP_CONTENDED)
        return;
    lock_row *lock = row && row->lock
                         ? row->lock
                         : lock_of(analysis, wait, !row && analysis->locks.count < MAX_ROWS);
    lock = lock ? lock : &analysis->rest;
    analysis->contended++;
    lock->kind = wait->kind;
    add_sums(&lock->sums, one);
    if (analysis->waits->inversions)
        check_inversions(analysis, wait, lock->symbol);
    if (pass->wants_intervals)
        emit_wait(pass, wait, end, lock->symbol, function);
}

/* ---- Tables ---- */

#define SUM_CELLS(sums)                                                                            \
    usp_amount_cell((sums).waits), usp_amount_cell((sums).total), usp_amount_cell((sums).max)

static void add_lock(unspool_table *tables, const lock_row *lock)
{
    const usp_lock_name *name = &lock->name;
    bool is_one = name->host;
    address_text address = text_of(name->address);
    if (lock->sums.waits)
        USP_ADD_ROW(&tables[LOCKS], usp_text_cell(is_one ? address.text : NULL),
                    name->process ? usp_integer_cell(name->process->pid) : usp_null_cell(),
                    SUM_CELLS(lock->sums), usp_text_cell(lock->symbol),
                    usp_text_cell(is_one ? kind_names[lock->kind] : NULL),
                    usp_amount_cell_if(is_one, lock->waiters), usp_text_cell(lock->sums.function),
                    usp_host_cell(name->host));
}

static void add_thread(unspool_table *tables, const thread_row *row, usp_wait_verdict verdict)
{
    if (!row->sums.waits)
        return;
    const usp_thread *thread = row->thread;
    address_text written = text_of(row->lock ? row->lock->name.address : 0);
    bool has_address = row->lock && row->lock->name.address != USP_UNKNOWN_LOCK;
    unspool_cell address = usp_text_cell(has_address ? written.text : NULL);
    unspool_cell symbol = usp_text_cell(row->lock ? row->lock->symbol : NULL);
    unspool_cell host = usp_host_cell(thread ? thread->host : NULL);
    if (verdict == USP_CONTENDED)
        USP_ADD_ROW(&tables[THREADS], usp_tid_cell(thread), usp_comm_cell(thread), address,
                    SUM_CELLS(row->sums), symbol, usp_text_cell(row->sums.function),
                    usp_tid_cell(row->sums.holder), usp_comm_cell(row->sums.holder),
                    usp_pid_cell(thread), host);
    else
        USP_ADD_ROW(&tables[OTHERS], usp_tid_cell(thread), usp_comm_cell(thread), address,
                    usp_text_cell(verdict_names[verdict]), SUM_CELLS(row->sums), symbol,
                    usp_text_cell(row->sums.function), usp_pid_cell(thread), host);
}

static void add_inversions(const locks_analysis *analysis, unspool_table *table)
{
    for (size_t i = 0; i < analysis->inversions->cases.count; i++) {
        const inversion_row *row = analysis->inversions->cases.items[i].item;
        address_text address = text_of(row->address);
        USP_ADD_ROW(table, usp_time_cell(row->found.begin), usp_amount_cell(row->found.duration),
                    usp_tid_cell(row->thread), usp_comm_cell(row->thread),
                    usp_tid_cell(row->holder), usp_comm_cell(row->holder),
                    usp_tid_cell(row->found.runner), usp_comm_cell(row->found.runner),
                    usp_text_cell(address.text), usp_text_cell(row->symbol),
                    usp_integer_cell(row->found.cpu->number), usp_host_cell(row->thread->host));
    }
}

static void advise(const locks_analysis *analysis, bool is_cut)
{
    usp_pass *pass = analysis->pass;
    if (analysis->unfinished)
        usp_advise(pass,
                   "waits for a mutex that had not ended, and are only in the table 'others': "
                   "%" PRIu64,
                   analysis->unfinished);
    else if (!analysis->contended && analysis->unlisted && usp_wants_table(pass, &lock_table))
        usp_advise(pass,
                   "no wait is known to be contention; --table others has the rest, such as those "
                   "on condition variables and on the locks of Go, Java, Rust or musl: %" PRIu64,
                   analysis->unlisted);
    if (analysis->unchecked)
        usp_advise(pass,
                   "waits in which an inversion would not show, for want of priorities or "
                   "wake-ups: %" PRIu64 "%s",
                   analysis->unchecked, usp_advice(pass->trace, USP_RECORD_PRIORITIES));
    if (analysis->partly_checked)
        usp_advise(pass,
                   "waits so long that only their ends were searched for inversions: %" PRIu64,
                   analysis->partly_checked);
    if (is_cut)
        usp_advise(pass,
                   "past %d pairs of a thread and a lock, waits are summed in a row with no "
                   "address; the table 'intervals' has each wait for a lock",
                   MAX_ROWS);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    locks_analysis *analysis = state;
    if (!analysis->pass->wants_tables)
        return usp_mappings_status(analysis->mappings);
    usp_tell_unfinished_waits(analysis->waits);
    settle_processes(analysis);
    for (size_t i = 0; i < analysis->locks.count; i++)
        add_lock(tables, analysis->locks.items[i]);
    add_lock(tables, &analysis->rest);
    for (size_t i = 0; i < analysis->threads.count; i++)
        add_thread(tables, analysis->threads.items[i], analysis->threads.items[i]->verdict);
    bool is_cut = false;
    for (usp_wait_verdict verdict = 0; verdict < USP_COUNT(analysis->rests); verdict++) {
        add_thread(tables, &analysis->rests[verdict], verdict);
        is_cut |= analysis->rests[verdict].sums.waits != 0;
    }
    add_inversions(analysis, &tables[INVERSIONS]);
    advise(analysis, is_cut);
    return usp_mappings_status(analysis->mappings);
}

/* ---- The declaration ---- */

static bool has_open(void *state, int64_t time)
{
    const locks_analysis *analysis = state;
    for (const usp_lock_wait *wait = analysis->waits->open; wait; wait = wait->next)
        if (wait->begin <= time && wait->kind != USP_WAIT_FUTEX &&
            usp_selects_thread(analysis->pass, wait->thread))
            return true;
    return false;
}

static bool uses(const unspool_class *event_class)
{
    return usp_may_enter_futex(event_class) || usp_asks_for_lock(event_class);
}

static unspool_status start(void *state, usp_pass *pass)
{
    locks_analysis *analysis = state;
    analysis->pass = pass;
    analysis->wants_others = pass->wants_tables && usp_wants_table(pass, &other_table);
    analysis->inversions = usp_worst_cases(pass, &inversion_table, sizeof(inversion_row));
    analysis->mappings = usp_require(pass, &usp_mappings_part);
    usp_lock_waits *waits = analysis->waits = usp_require(pass, &usp_lock_waits_part);
    if (!waits)
        return UNSPOOL_OK;
    waits->on_wait = on_wait;
    waits->context = analysis;
    if (pass->wants_tables && usp_wants_table(pass, &inversion_table))
        waits->inversions = usp_require(pass, &usp_inversions_part);
    if (usp_may_have_class(pass, usp_may_enter_futex))
        usp_require(pass, &usp_futex_part);
    usp_require(pass, &usp_lock_events_part);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    locks_analysis *analysis = state;
    usp_free_sampled_code(&analysis->recorded_code);
    usp_name_map_free(&analysis->lock_keys);
    usp_name_map_free(&analysis->thread_keys);
    free(analysis->locks.items);
    free(analysis->threads.items);
}

/* What perf recorded of the code is followed only within the time range. */
static void keep_no_code(usp_keeper *keeper, const locks_analysis *analysis)
{
    keeper->failed |= analysis->recorded_code.count != 0;
}

static USP_KEEPER(keep, locks_analysis, USP_SETUP(pass), USP_SETUP(waits), USP_SETUP(mappings),
                  USP_KEPT_BY(recorded_code, keep_no_code), USP_FIGURE(lock_keys),
                  USP_FIGURE(thread_keys), USP_FIGURE(locks), USP_FIGURE(threads),
                  USP_UNSAVED_ARRAY(row_counts), USP_FIGURE(rest), USP_UNSAVED_ARRAY(rests),
                  USP_FIGURE(inversions), USP_SETUP(wants_others), USP_FIGURE(unfinished),
                  USP_FIGURE(unchecked), USP_FIGURE(partly_checked), USP_FIGURE(contended),
                  USP_FIGURE(unlisted));

const usp_analysis usp_locks_analysis = {
    .info = {.name = "locks",
             .summary = "contended locks, their waiters and holders, and priority inversions",
             .purpose = "show which locks threads waited for, and who held them",
             .description =
                 "Gives the locks that were waited for the longest, the threads that waited and "
                 "those that held them, and priority inversions. Waits on condition variables, and "
                 "on the locks of other runtimes than glibc, are in the table 'others'.",
             USP_TABLES(all_tables),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "futex calls, or the events of mutexes or semaphores",
    .advice = USP_RECORD_LOCKS,
    .loss_effect = "waits that span a gap are left out, so counts and times are too low",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(locks_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .destroy = destroy},
    .has_open = has_open,
    .fill = fill,
};
