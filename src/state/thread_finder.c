#include "state/thread_finder.h"

#include <stdlib.h>

#include "state/dispatch.h"
#include "state/fields.h"
#include "state/lifecycle.h"
#include "state/scheduling.h"

typedef struct class_fields {
    usp_thread_fields context;
    const unspool_field *switched; /* the thread that a switch belongs to, or NULL */
} class_fields;

struct usp_thread_finder {
    usp_pass pass;
    unspool_error error;
    USP_VECTOR(class_fields) classes; /* by index */
};

static usp_thread_finder *open_finder(unspool_trace *trace)
{
    usp_thread_finder *finder = calloc(1, sizeof *finder);
    if (!finder)
        return NULL;
    usp_pass_init(&finder->pass, trace, &finder->error);
    usp_require(&finder->pass, &usp_lifecycle_part);
    usp_follow_scheduling(&finder->pass, USP_FOLLOW_CPUS, NULL);
    return finder;
}

static bool bind_class(usp_thread_finder *finder, const unspool_class *event_class)
{
    if (usp_pass_status(&finder->pass) != UNSPOOL_OK)
        return false;
    usp_meaning meaning = usp_meaning_of(event_class);
    class_fields fields = {usp_bind_thread(event_class), NULL};
    if (meaning.kind == USP_MEANS_SWITCH)
        fields.switched = usp_role_field(&meaning, USP_AS_PREV_TID);
    else if (meaning.kind == USP_MEANS_SWITCH_IN || meaning.kind == USP_MEANS_SWITCH_OUT)
        fields.switched = usp_role_field(&meaning, USP_AS_TID);
    finder->pass.out_of_memory |= !USP_PUSH(&finder->classes, fields);
    return usp_bind_class(&finder->pass, event_class);
}

static usp_thread *thread_of(usp_pass *pass, const class_fields *fields, const unspool_event *event)
{
    if (!fields->switched)
        return usp_find_event_thread(pass, &fields->context, event);
    int64_t tid = (int64_t)usp_read_integer(event, fields->switched);
    if (tid)
        return usp_thread_of(pass, pass->lane->origin->host, tid);
    const usp_cpu *cpu = usp_event_cpu(pass, event);
    return cpu ? cpu->idle : NULL;
}

static bool attribute(usp_thread_finder *finder, usp_attributed_event *record)
{
    usp_pass *pass = &finder->pass;
    const unspool_event *event = &record->event;
    if (usp_pass_status(pass) == UNSPOOL_OK)
        usp_dispatch(pass, &(unspool_batch){1, &event});
    if (usp_pass_status(pass) != UNSPOOL_OK)
        return false;
    const usp_thread *thread =
        usp_record_is_event(event)
            ? thread_of(pass, &finder->classes.items[event->class_index], event)
            : NULL;
    record->tid = thread ? thread->tid : USP_NO_ID;
    record->pid = thread && thread->process ? thread->process->pid : USP_NO_ID;
    record->comm = thread ? thread->name : NULL;
    return !pass->out_of_memory;
}

static void close_finder(usp_thread_finder *finder)
{
    usp_pass_free(&finder->pass);
    free(finder->classes.items);
    free(finder);
}

const usp_thread_finder_ops usp_pass_thread_finder = {open_finder, bind_class, attribute,
                                                      close_finder};
