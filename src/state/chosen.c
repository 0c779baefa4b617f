#include "state/chosen.h"

#include "state/checkpoints.h"
#include "state/dispatch.h"
#include "state/fields.h"
#include "state/keeper.h"
#include "state/lifecycle.h"
#include "state/scheduling.h"

/* One of the threads that have had an ID, the latest first. */
typedef struct life {
    const char *host;
    int64_t appeared;
    bool chosen;
    const struct life *earlier;
} life;

static bool allows(const unspool_selection *selection, const usp_thread *thread)
{
    return usp_allows_thread(selection, thread->tid,
                             thread->process ? thread->process->pid : USP_NO_ID, thread->name);
}

static bool needs_first_pass(const usp_pass *pass)
{
    return (pass->chosen->pid_count || pass->chosen->comm_count) && !pass->trace->live;
}

/* ---- The first pass ---- */

static void on_event(void *state, void *binding, const unspool_event *event)
{
    usp_event_thread(*(usp_pass **)state, binding, event);
}

static void bind_contexts(void *state, const unspool_class *event_class)
{
    usp_thread_fields fields = usp_bind_thread(event_class);
    usp_thread_fields *binding =
        fields.tid ? usp_hook(*(usp_pass **)state, on_event, state, sizeof fields) : NULL;
    if (binding)
        *binding = fields;
}

static unspool_status start(void *state, usp_pass *pass)
{
    *(usp_pass **)state = pass;
    usp_require(pass, &usp_lifecycle_part);
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, NULL);
    return UNSPOOL_OK;
}

static const usp_part naming_part = {sizeof(usp_pass *), .start = start, .bind = bind_contexts,
                                     .keep = usp_keep_nothing};

static bool takes(void *pass, const unspool_class *event_class)
{
    return usp_bind_class(pass, event_class);
}

/* Its notices are dropped, since the pass itself gives them. */
static unspool_status read_names(usp_pass *first, const unspool_selection *chosen,
                                 usp_checkpoints **checkpoints)
{
    unspool_selection all = {
        .size = sizeof all, .has_end = chosen->has_end, .end = chosen->end, .jobs = chosen->jobs};
    usp_cursor_extras extras = {.marks = true, .takes = takes, .context = first};
    usp_require(first, &naming_part);
    USP_TRY(usp_pass_status(first));
    unspool_status status =
        usp_resume_pass(first, &all, &extras, (usp_resumption){INT64_MAX}, checkpoints);
    while (status == UNSPOOL_OK && (status = usp_pass_status(first)) == UNSPOOL_OK) {
        const unspool_batch *batch;
        status = unspool_cursor_next(first->cursor, -1, &batch, first->error);
        if (status == UNSPOOL_OK && !first->out_of_memory)
            usp_dispatch_and_save(*checkpoints, first, batch);
    }
    if (status == UNSPOOL_END)
        usp_publish_checkpoints(*checkpoints);
    return status < 0 ? status : usp_pass_status(first);
}

/* An ID whose only thread is not chosen needs no entry. */
static void keep_lives(usp_pass *pass, const usp_pass *first)
{
    for (const usp_thread *thread = first->tracker.first_thread; thread; thread = thread->next) {
        const life *earlier = usp_map_get(&pass->lives, thread->key);
        bool chosen = allows(pass->chosen, thread);
        life *kept = !thread->idle && (chosen || earlier || thread->replaced)
                         ? usp_pass_alloc(pass, sizeof *kept)
                         : NULL;
        if (!kept)
            continue;
        const char *host = thread->host->name;
        *kept = (life){usp_intern(pass, (usp_text){host, strlen(host)}), thread->appeared, chosen,
                       earlier};
        pass->out_of_memory |= !usp_map_put(&pass->lives, thread->key, kept);
    }
}

unspool_status usp_choose_threads(usp_pass *pass)
{
    if (!needs_first_pass(pass))
        return UNSPOOL_OK;
    usp_pass first;
    usp_pass_init(&first, pass->trace, pass->error);
    first.wants_tables = true;
    usp_checkpoints *checkpoints = NULL;
    unspool_status status = read_names(&first, pass->chosen, &checkpoints);
    if (status == UNSPOOL_OK)
        keep_lives(pass, &first);
    usp_pass_free(&first);
    usp_close_checkpoints(checkpoints);
    return status == UNSPOOL_OK ? usp_pass_status(pass) : status;
}

/* ---- The pass itself ---- */

/* The first pass follows all events that can hand an ID on, but may have met the ID itself later.
 */
static bool was_chosen(const usp_pass *pass, const usp_thread *thread)
{
    bool chosen = false;
    for (const life *each = usp_map_get(&pass->lives, thread->key); each; each = each->earlier) {
        if (strcmp(each->host, thread->host->name) != 0)
            continue;
        chosen = each->chosen;
        if (each->appeared <= thread->appeared)
            break;
    }
    return chosen;
}

bool usp_is_chosen(usp_pass *pass, usp_thread *thread)
{
    bool chosen = needs_first_pass(pass) && !thread->idle ? was_chosen(pass, thread)
                                                          : allows(pass->chosen, thread);
    /* A pass that resumes has not seen what came before the time range. */
    pass->has_chosen |= chosen && (!pass->lane || pass->lane->last_time >= pass->begin);
    return chosen;
}

void usp_check_choice(usp_pass *pass)
{
    bool knows_pids = false;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        if (thread->predates_range)
            continue;
        pass->has_chosen |= usp_is_chosen(pass, thread);
        knows_pids |= thread->process != NULL;
    }
    if (!pass->has_chosen)
        usp_warn_of_no_thread(&pass->listener, pass->chosen, knows_pids);
}
