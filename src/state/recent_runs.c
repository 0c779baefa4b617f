#include "state/recent_runs.h"

#include "state/keeper.h"
#include "state/scheduling.h"
#include "state/tracker.h"

#define REMEMBERED_RUNS 64

struct usp_recent_runs {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_slot slot; /* of cpu_runs */
};

typedef struct cpu_runs {
    struct run {
        const usp_thread *thread;
        int64_t begin, end;
    } runs[REMEMBERED_RUNS];
    size_t count;
} cpu_runs;

static void on_left(usp_scheduling_listener *listener, usp_thread *thread, bool ran)
{
    const usp_recent_runs *recent = USP_CONTAINER(listener, usp_recent_runs, listener);
    usp_cpu *cpu = thread->cpu;
    cpu_runs *past = ran ? usp_slot_in(recent->pass, cpu->slots, recent->slot) : NULL;
    if (past)
        past->runs[past->count++ % REMEMBERED_RUNS] =
            (struct run){thread, cpu->since, thread->since};
}

const usp_thread *usp_longest_runner(const usp_recent_runs *recent, const usp_cpu *cpu,
                                     int64_t since)
{
    const cpu_runs *past = cpu->slots[recent->slot.index];
    const usp_thread *threads[REMEMBERED_RUNS];
    uint64_t times[REMEMBERED_RUNS];
    size_t count = 0, longest = 0;
    for (size_t back = 1; past && back <= USP_MIN(past->count, REMEMBERED_RUNS); back++) {
        const struct run *run = &past->runs[(past->count - back) % REMEMBERED_RUNS];
        if (run->end <= since)
            break;
        size_t at = 0;
        while (at < count && threads[at] != run->thread)
            at++;
        if (at == count) {
            threads[count] = run->thread;
            times[count++] = 0;
        }
        times[at] += usp_elapsed(USP_MAX(run->begin, since), run->end);
        if (times[at] > times[longest])
            longest = at;
    }
    return count ? threads[longest] : NULL;
}

unspool_cell usp_runner_tid_cell(const usp_thread *runner)
{
    return usp_tid_cell(runner && runner->idle ? NULL : runner);
}

unspool_cell usp_runner_cell(const usp_thread *runner)
{
    return runner && runner->idle ? usp_text_cell("[idle]") : usp_comm_cell(runner);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_recent_runs *recent = state;
    recent->pass = pass;
    recent->slot = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(cpu_runs)});
    recent->listener.left = on_left;
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, &recent->listener);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep_run, struct run, USP_KEPT(thread), USP_KEPT(begin), USP_KEPT(end));
static USP_KEEPER(keep_runs, cpu_runs, USP_INNER_ARRAY(runs, keep_run), USP_KEPT(count));
static USP_KEEPER(keep, usp_recent_runs, USP_SETUP(pass), USP_SETUP(listener),
                  USP_KEPT_SLOT(slot, keep_runs));

const usp_part usp_recent_runs_part = {
    .state_size = sizeof(usp_recent_runs),
    .start = start,
    .keep = keep,
};
