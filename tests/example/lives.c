/* lives: how long threads lived, from their fork to their exit. */
#include "engine/analysis.h"

static const unspool_column columns[] = {
    USP_INTERVAL_COLUMNS,
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_HOST_COLUMN,
};
static const unspool_table_info intervals = USP_INTERVAL_TABLE("Each life", columns);
static const unspool_table_info *const tables[] = {&intervals};

static const usp_track life = {"lives", "alive", USP_BY_THREAD, USP_NESTED, .table = &intervals};
static const usp_track *const tracks[] = {&life};

static const unspool_parameter_info longer = {"longer", UNSPOOL_PARAMETER_NUMBER, "NS",
                                              "take only the lives longer than this"};
static const unspool_parameter_info *const parameters[] = {&longer};

typedef struct lives {
    usp_pass *pass;
    int64_t longer;
} lives;

static void on_exit_event(void *state, void *subject, const unspool_event *event)
{
    const lives *self = state;
    usp_thread *thread = usp_read_subject(self->pass, subject, event);
    if (self->pass->wants_intervals && thread && thread->birth != UNSPOOL_NO_TIME &&
        event->time - thread->birth > self->longer && usp_counts(self->pass, event) &&
        !usp_origin_lost_since(self->pass->lane->origin, thread->birth))
        usp_emit(self->pass, &(usp_interval){&life, thread->birth, event->time, .thread = thread});
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_EXIT);
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    usp_subject *subject =
        uses(event_class) ? usp_hook(((lives *)state)->pass, on_exit_event, state, sizeof *subject)
                          : NULL;
    if (subject)
        *subject = usp_bind_subject(&meaning);
}

static unspool_status start(void *state, usp_pass *pass)
{
    *(lives *)state = (lives){pass, usp_number_argument(pass, "longer", 0)};
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, lives, USP_SETUP(pass), USP_SETUP(longer));

const usp_analysis usp_lives_analysis = {
    .info = {.name = "lives",
             .summary = "threads from fork to exit",
             .purpose = "show how long threads lived",
             .description = "Lists the threads that began and ended within the trace.",
             USP_TABLES(tables),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "forks and exits",
    .advice = USP_RECORD_SCHEDULER,
    .loss_effect = "lives that span a gap are left out",
    .uses = uses,
    .part = {.state_size = sizeof(lives), .start = start, .bind = bind, .keep = keep},
};
