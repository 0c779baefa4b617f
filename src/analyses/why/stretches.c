#include "analyses/why/stretches.h"

#include "state/chosen.h"

#define SPOOL_MEMORY ((size_t)4 << 20)
/* Without --slowest, one span in so many is slow, up to a number that bounds the memory. */
#define SLOW_SHARE 20
#define MOST_SLOW 10000

/* The key's bytes follow it in the spool. */
typedef struct stored {
    usp_past past;
    int64_t begin, end;
    uint64_t key_size; /* with its terminator; 0 if there is none */
} stored;

static unspool_status add(usp_stretches *all, usp_past past, int64_t begin, int64_t end,
                          const char *key)
{
    usp_pass *pass = all->pass;
    stored added = {past, begin, end, key ? strlen(key) + 1 : 0};
    USP_TRY(usp_spool_add(&all->spool, &added, sizeof added, pass->error));
    USP_TRY(usp_spool_add(&all->spool, key, added.key_size, pass->error));
    return usp_distribution_add(&all->durations, usp_elapsed(begin, end))
               ? UNSPOOL_OK
               : usp_fail_memory(pass->error);
}

/* The scheduler's own thread behind an event of user space. It knows one in a container by another
 * ID, so that is the one on the event's CPU. */
static usp_thread *scheduled_thread(usp_stretches *all, usp_thread *ender,
                                    const unspool_event *event)
{
    usp_pass *pass = all->pass;
    const usp_origin *origin = pass->lane->origin;
    if (!ender || origin->is_kernel || !origin->host->has_switches ||
        ender->state == USP_STATE_RUNNING || !usp_bind_cpu(usp_event_class(event)))
        return ender;
    const usp_cpu *cpu = usp_event_cpu(pass, event);
    if (!cpu || !cpu->current || cpu->current->idle)
        return ender;
    if (ender->host != origin->host)
        return cpu->current;
    all->misplaced++;
    return ender;
}

static void on_span(usp_span_listener *listener, const usp_open_span *span, usp_thread *ender,
                    const unspool_event *event)
{
    usp_stretches *all = USP_CONTAINER(listener, usp_stretches, listener);
    usp_pass *pass = all->pass;
    if (pass->failure < 0 || !usp_selects_thread(pass, ender))
        return;
    usp_thread *thread = scheduled_thread(all, ender, event);
    unspool_status status = add(all, usp_past_of(all->log, thread, event->time), span->begin,
                                event->time, all->keeps_keys ? usp_ending_key(all->pairing) : NULL);
    if (status < 0)
        usp_pass_fail(pass, status);
}

void usp_start_stretches(usp_stretches *all, usp_pass *pass, usp_stall_log *log, bool keeps_keys)
{
    *all = (usp_stretches){.pass = pass,
                           .log = log,
                           .listener.ended = on_span,
                           .keeps_keys = keeps_keys && usp_text_argument(pass, "key"),
                           .slowest = (uint64_t)usp_number_argument(pass, "slowest", 0),
                           .spool.memory = SPOOL_MEMORY};
    if (usp_text_argument(pass, "from"))
        all->pairing = usp_follow_spans(pass, &all->listener);
}

/* A thread's switch after the time range shows what ended the wait that reaches over its end. One
 * that sleeps all through the range may be named only later, so the threads must be known by ID. */
bool usp_stretches_settled(const usp_stretches *all)
{
    const usp_pass *pass = all->pass;
    if (all->pairing)
        return true;
    for (size_t i = 0; i < pass->chosen->tid_count; i++) {
        bool is_known = false;
        for (size_t k = 0; k < pass->tracker.hosts.count; k++) {
            const usp_thread *thread = usp_map_get(&pass->tracker.hosts.items[k]->threads,
                                                   (uint64_t)pass->chosen->tids[i]);
            if (thread && thread->state != USP_STATE_DEAD &&
                usp_life_of(all->log, thread).last_switch < pass->end)
                return false;
            is_known |= thread != NULL;
        }
        if (!is_known)
            return false;
    }
    return pass->chosen->tid_count;
}

static void note_shared_id(usp_stretches *all, usp_thread *thread)
{
    if (!all->pass->chosen->tid_count)
        return;
    if (usp_map_get(&all->by_id, (uint64_t)thread->tid))
        all->shares_id = thread;
    else
        all->pass->out_of_memory |= !usp_map_put(&all->by_id, (uint64_t)thread->tid, thread);
}

static unspool_status add_threads(usp_stretches *all)
{
    usp_pass *pass = all->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        usp_life life = usp_life_of(all->log, thread);
        if (!usp_selects_thread(pass, thread))
            continue;
        if (life.last_switch == UNSPOOL_NO_TIME) {
            all->switchless += !thread->idle;
            continue;
        }
        int64_t first = life.birth != UNSPOOL_NO_TIME ? life.birth : thread->host->first_time;
        int64_t begin = USP_MAX(first, pass->begin), end = USP_MIN(life.last_switch, pass->end);
        if (first == UNSPOOL_NO_TIME || begin >= end)
            continue;
        USP_TRY(add(all, usp_past_of(all->log, thread, life.last_switch), begin, end, NULL));
        note_shared_id(all, thread);
    }
    return UNSPOOL_OK;
}

static unspool_status find_slow(usp_stretches *all)
{
    usp_distribution *durations = &all->durations;
    uint64_t share = USP_CLAMP(durations->count / SLOW_SHARE, 1, MOST_SLOW);
    all->slow = (usp_worst){.limit = (size_t)(all->slowest ? all->slowest : share), .item_size = 1};
    for (uint64_t offset = 0; offset < all->spool.size;) {
        stored each;
        USP_TRY(usp_spool_read(&all->spool, offset, &each, sizeof each, all->pass->error));
        usp_worst_offer(&all->slow, usp_elapsed(each.begin, each.end));
        offset += sizeof each + each.key_size;
    }
    /* A percentile of many values is not exact, and the bounds must not miss those around it. */
    uint64_t lower = (uint64_t)usp_percentile_cell(durations, 25).as.i;
    uint64_t upper = (uint64_t)usp_percentile_cell(durations, 75).as.i;
    all->least_typical = lower - lower / 100;
    all->most_typical = upper + upper / 100;
    return all->slow.failed ? usp_fail_memory(all->pass->error) : UNSPOOL_OK;
}

unspool_status usp_close_stretches(usp_stretches *all)
{
    if (!all->pairing)
        return add_threads(all);
    return all->durations.count ? find_slow(all) : UNSPOOL_OK;
}

static void classify(const usp_stretches *all, usp_stretch *span)
{
    const usp_worst_case *least = all->slow.cases.items;
    uint64_t duration = usp_elapsed(span->begin, span->end);
    span->is_slow =
        duration > least->weight || (duration == least->weight && span->number - 1 <= least->order);
    span->is_typical =
        !span->is_slow && duration >= all->least_typical && duration <= all->most_typical;
    span->is_asked = span->is_slow || !all->slowest;
}

unspool_status usp_next_stretch(usp_stretches *all, usp_stretch *next)
{
    unspool_error *error = all->pass->error;
    if (all->offset == all->spool.size)
        return UNSPOOL_END;
    stored read;
    USP_TRY(usp_spool_read(&all->spool, all->offset, &read, sizeof read, error));
    char *key = read.key_size ? usp_buffer_reserve(&all->key, read.key_size) : NULL;
    if (read.key_size && !key)
        return usp_fail_memory(error);
    USP_TRY(usp_spool_read(&all->spool, all->offset + sizeof read, key, read.key_size, error));
    all->offset += sizeof read + read.key_size;
    *next = (usp_stretch){read.past, read.begin, read.end, key, ++all->number, .is_asked = true};
    if (all->pairing)
        classify(all, next);
    return UNSPOOL_OK;
}

void usp_free_stretches(usp_stretches *all)
{
    usp_spool_free(&all->spool);
    usp_distribution_free(&all->durations);
    usp_worst_free(&all->slow);
    usp_buffer_free(&all->key);
    usp_map_free(&all->by_id);
}
