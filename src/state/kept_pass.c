#include "state/kept_pass.h"

#include "state/tracker.h"

static USP_KEEPER(keep_host, usp_host, USP_KEPT(name), USP_KEPT(index),
                  USP_KEPT_MAP(threads, usp_thread, NULL),
                  USP_KEPT_MAP(processes, usp_process, NULL), USP_KEPT_MAP(cpus, usp_cpu, NULL),
                  USP_KEPT(hostname), USP_KEPT(boot), USP_KEPT(namesake), USP_KEPT(kernel),
                  USP_FIGURE(first_time), USP_FIGURE(last_time), USP_KEPT(has_switches),
                  USP_KEPT(tells_preemption));

static USP_KEEPER(keep_process, usp_process, USP_KEPT(pid), USP_KEPT(birth), USP_KEPT(index),
                  USP_KEPT(host), USP_KEPT(leader), USP_KEPT(parent), USP_KEPT(execs),
                  USP_KEPT(live_threads), USP_KEPT(users), USP_MUST_BE_ZERO(discarded),
                  USP_SETUP(next), USP_SETUP(previous));

static USP_KEEPER(keep_cpu, usp_cpu, USP_KEPT(number), USP_KEPT(index), USP_KEPT(host),
                  USP_KEPT(current), USP_KEPT(idle), USP_KEPT(since), USP_KEPT(lane),
                  USP_FIGURE(switches), USP_KEPT(has_half_switches), USP_KEPT(leaving),
                  USP_KEPT(leaving_matches), USP_KEPT(leaving_at));

/* A name that came from a BLOB may hold a zero, at which its saved string would end. */
static void keep_name_size(usp_keeper *keeper, usp_thread *thread)
{
    size_t size = thread->name ? strlen(thread->name) : 0;
    keeper->failed |= !keeper->restoring && size != thread->name_size;
    thread->name_size = keeper->restoring ? size : thread->name_size;
}

static USP_KEEPER(keep_thread, usp_thread, USP_KEPT(tid), USP_KEPT(birth), USP_KEPT(index),
                  USP_KEPT(host), USP_KEPT(process), USP_KEPT(name),
                  USP_KEPT_BY(name_size, keep_name_size), USP_KEPT(idle), USP_KEPT(exiting),
                  USP_KEPT(replaced), USP_KEPT(state), USP_KEPT(since), USP_KEPT(cpu),
                  USP_KEPT(origin), USP_KEPT(waking_at), USP_KEPT(waking), USP_KEPT(preempted),
                  USP_KEPT(presumed), USP_KEPT(stopping), USP_KEPT(stops_as),
                  USP_KEPT(has_priority), USP_KEPT(priority), USP_FIGURE(counted_out),
                  USP_FIGURE(active), USP_FIGURE(switches_in), USP_FIGURE(voluntary),
                  USP_FIGURE(involuntary), USP_KEPT(key), USP_KEPT(appeared), USP_KEPT(holds),
                  USP_KEPT(departed), USP_KEPT(forgotten), USP_MUST_BE_ZERO(discarded),
                  USP_MUST_BE_ZERO(predates_range), USP_SETUP(next), USP_SETUP(previous),
                  USP_SETUP(next_departed));

static USP_KEEPER(keep_origin, usp_origin, USP_KEPT(source), USP_KEPT(host), USP_KEPT(is_kernel),
                  USP_KEPT(tells_forks), USP_KEPT(cpu_varies), USP_KEPT(has_wakeups),
                  USP_KEPT(has_switches_out), USP_KEPT(covered_from), USP_KEPT(open_gaps),
                  USP_KEPT(gap_end));

static USP_KEEPER(keep_integer_cell, unspool_cell, USP_KEPT(kind), {USP_KEPT(as.i)});

static USP_KEEPER(keep_lane, usp_lane, USP_KEPT(stream), USP_KEPT(origin), USP_KEPT(cpu),
                  USP_KEPT(recent), USP_KEPT(gap_begin), USP_KEPT(gap_end),
                  USP_KEPT(earlier_gap_end), USP_KEPT(last_cpu),
                  USP_INNER(cpu_number, keep_integer_cell), USP_KEPT(has_packets),
                  USP_KEPT(has_events), USP_KEPT(first_time), USP_KEPT(last_time), USP_KEPT(gap),
                  USP_KEPT(lost_events), USP_KEPT(lost_packets));

static USP_KEEPER(keep_gap, usp_gap, USP_KEPT(lane), USP_KEPT(cpu), USP_KEPT(begin), USP_KEPT(end),
                  USP_KEPT(events), USP_KEPT(packets));

/* ---- The tracker ---- */

static void list_kept(usp_keeper *keeper, const usp_tracker *tracker)
{
    keeper->threads.count = keeper->processes.count = keeper->passed_over = 0;
    for (usp_thread *each = tracker->first_thread; each; each = each->next) {
        keeper->passed_over += each->discarded;
        usp_keeper_check(keeper, each->discarded || USP_PUSH(&keeper->threads, each));
    }
    for (usp_process *each = tracker->first_process; each; each = each->next) {
        keeper->passed_over += each->discarded;
        usp_keeper_check(keeper, each->discarded || USP_PUSH(&keeper->processes, each));
    }
}

static void number_threads_and_processes(usp_keeper *keeper, const usp_tracker *tracker)
{
    list_kept(keeper, tracker);
    size_t threads = usp_keep_number(keeper, keeper->threads.count);
    size_t processes = usp_keep_number(keeper, keeper->processes.count);
    if (keeper->restoring) {
        while (threads-- && usp_keeper_made(keeper, usp_list_thread(keeper->pass)))
            continue;
        while (processes-- && usp_keeper_made(keeper, usp_list_process(keeper->pass)))
            continue;
        list_kept(keeper, tracker);
    }
    for (size_t i = 0; i < keeper->threads.count; i++)
        usp_number_object(keeper, keeper->threads.items[i]);
    for (size_t i = 0; i < keeper->processes.count; i++)
        usp_number_object(keeper, keeper->processes.items[i]);
}

/* Entities point to each other, so all get their numbers before any is kept. */
static void number_entities(usp_keeper *keeper, usp_tracker *tracker)
{
    const unspool_trace *trace = keeper->pass->trace;
    const usp_list *lists[] = {&trace->sources, &trace->streams, &trace->classes};
    for (size_t i = 0; i < USP_COUNT(lists); i++)
        for (size_t at = 0; at < usp_list_count(lists[i]); at++)
            usp_number_object(keeper, usp_list_at(lists[i], at));
    /* Restoring adds all the threads and processes. */
    keeper->failed |= keeper->is_trial && (tracker->first_thread || tracker->first_process);
    USP_KEEP_OBJECTS(keeper, &tracker->hosts, NULL);
    USP_KEEP_OBJECTS(keeper, &tracker->origins, NULL);
    USP_KEEP_OBJECTS(keeper, &tracker->lanes, NULL);
    usp_keep_objects(keeper, &tracker->cpus.items, &tracker->cpus.count, &tracker->cpus.capacity,
                     sizeof(usp_cpu) + keeper->pass->slots[USP_OF_CPU].count * sizeof(void *),
                     NULL);
    number_threads_and_processes(keeper, tracker);
}

#define KEEP_EACH(vector, keep)                                                                    \
    for (size_t i = 0; i < (vector).count; i++)                                                    \
        if ((vector).items[i])                                                                     \
    keep(keeper, (vector).items[i])

static void keep_entities(usp_keeper *keeper, usp_tracker *tracker)
{
    KEEP_EACH(tracker->hosts, keep_host);
    KEEP_EACH(tracker->origins, keep_origin);
    KEEP_EACH(tracker->lanes, keep_lane);
    KEEP_EACH(tracker->cpus, keep_cpu);
    KEEP_EACH(keeper->threads, keep_thread);
    KEEP_EACH(keeper->processes, keep_process);
}

/* Only the first `departures` links are sound. */
static void keep_departures(usp_keeper *keeper, usp_tracker *tracker)
{
    USP_KEEP(keeper, tracker->departures);
    usp_thread **link = &tracker->first_departed;
    for (size_t i = 0; i < tracker->departures; i++, link = &(*link)->next_departed) {
        USP_KEEP(keeper, *link);
        if (keeper->failed) {
            tracker->departures = keeper->restoring ? i : tracker->departures;
            return;
        }
        tracker->last_departed = *link;
    }
}

static USP_KEEPER(keep_tracker, usp_tracker,
                  /* keep_entities() takes the entities of these, and of `origins` and `lanes`. */
                  USP_KEPT_BY(hosts, keep_entities), USP_SETUP(cpus), USP_SETUP(first_process),
                  USP_SETUP(last_process), USP_SETUP(first_thread), USP_SETUP(last_thread),
                  USP_KEPT(process_count), USP_KEPT(thread_count), USP_SETUP(first_departed),
                  USP_SETUP(last_departed), USP_KEPT_BY(departures, keep_departures),
                  USP_KEPT(unplaced_events), USP_SETUP(origins), USP_SETUP(lanes),
                  USP_KEPT_VECTOR(gaps, keep_gap), USP_KEPT_NAME_MAP(host_names, usp_host, NULL),
                  USP_KEPT_NAME_MAP(boots, usp_host, NULL),
                  USP_KEPT_NAME_MAP(name_spaces, usp_host, NULL));

/* ---- The pass ---- */

static USP_KEEPER(keep_route, usp_route, USP_SETUP(hooks), USP_SETUP(series),
                  USP_SETUP(looks_ahead), USP_KEPT(seen), USP_SETUP(drawn), USP_SETUP(cpu),
                  USP_SETUP(cpu_bound));

static USP_KEEPER(keep_own, usp_pass, USP_SETUP(trace), USP_SETUP(error), USP_SETUP(listener),
                  USP_SETUP(cursor), USP_SETUP(begin), USP_SETUP(end), USP_SETUP(filtered),
                  USP_SETUP(chosen), USP_KEPT(wants_tables), USP_KEPT(wants_intervals),
                  USP_SETUP(wants_unfinished), USP_SETUP(monitors), USP_FIGURE(looking_ahead),
                  USP_SETUP(out_of_memory), USP_FIGURE(first_time), USP_FIGURE(last_time),
                  USP_KEPT(lane), USP_INNER(tracker, keep_tracker), USP_SETUP(arena),
                  USP_SETUP(arguments), USP_SETUP(parts), USP_SETUP(acting), USP_SETUP(route),
                  USP_SETUP(origin), USP_KEPT_VECTOR(routes, keep_route), USP_UNSAVED_ARRAY(slots),
                  USP_SETUP(texts), USP_SETUP(files), USP_SETUP(listed_files), USP_SETUP(lives),
                  USP_FIGURE(has_chosen), USP_KEPT(holds_threads), USP_SETUP(bundler),
                  USP_SETUP(failure));

bool usp_keep_pass(usp_keeper *keeper, bool restoring, int64_t time)
{
    usp_pass *pass = keeper->pass;
    usp_keeper_begin(keeper, restoring, time);
    number_entities(keeper, &pass->tracker);
    if (!keeper->failed)
        keep_own(keeper, pass);
    for (size_t i = 0; i < pass->parts.count && !keeper->failed; i++) {
        const usp_started_part *started = pass->parts.items[i];
        if (started->part->keep)
            started->part->keep(keeper, started->state);
        else
            keeper->failed = true;
    }
    for (size_t i = 0; i < pass->routes.count && !keeper->failed; i++)
        for (const usp_hooked *hook = pass->routes.items[i].hooks; hook; hook = hook->next)
            if (hook->keep)
                hook->keep(keeper, hook->binding);
    return usp_keeper_end(keeper);
}

uint64_t usp_hash_bindings(const usp_pass *pass)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < pass->routes.count; i++)
        for (const usp_hooked *hook = pass->routes.items[i].hooks; hook; hook = hook->next)
            hash = usp_hash_number(hash) +
                   usp_hash_bytes(hook->binding, hook->keep ? 0 : hook->binding_size);
    return hash;
}
