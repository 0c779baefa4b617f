#include "state/fields.h"

usp_thread_fields usp_bind_thread(const unspool_class *event_class)
{
    usp_thread_fields fields = {
        .tid = usp_context_field(event_class, USP_AS_CONTEXT_TID),
        .name = usp_context_field(event_class, USP_AS_CONTEXT_NAME),
    };
    if (fields.tid) {
        fields.pid = usp_context_field(event_class, USP_AS_CONTEXT_PID);
        return fields;
    }
    /* In a container these differ from the scheduler's IDs, so a kernel event goes by its CPU. */
    fields.tid = usp_context_field(event_class, USP_AS_CONTEXT_INNER_TID);
    if (fields.tid && !usp_is_user_tracepoint(event_class) &&
        usp_source_tells(event_class, USP_MEANS_SWITCH))
        return (usp_thread_fields){0};
    fields.pid = usp_context_field(event_class, USP_AS_CONTEXT_INNER_PID);
    fields.name_space = usp_context_field(event_class, USP_AS_CONTEXT_NAME_SPACE);
    fields.source_pid = usp_source_number(event_class->info.source, "vpid", 0);
    if (!fields.tid) {
        fields.tid = usp_context_field(event_class, USP_AS_CONTEXT_PTHREAD);
        fields.by_pthread = fields.tid;
    }
    if (!fields.tid) {
        fields.tid = usp_context_field(event_class, USP_AS_PACKET_TID);
        if (fields.tid && !fields.name)
            fields.name = usp_context_field(event_class, USP_AS_PACKET_NAME);
    }
    fields.by_cpu = !fields.tid && event_class->info.source->trace->has_kernel &&
                    usp_is_user_tracepoint(event_class) && usp_bind_cpu(event_class);
    fields.scoped = fields.by_pthread || fields.name_space;
    return fields;
}

bool usp_tells_thread(const unspool_class *event_class)
{
    usp_thread_fields fields = usp_bind_thread(event_class);
    return fields.tid || fields.by_cpu;
}

bool usp_needs_kernel_for_threads(const unspool_trace *trace)
{
    for (size_t i = 0; trace->has_kernel && i < unspool_class_count(trace); i++) {
        const unspool_class *event_class = usp_trace_class(trace, i);
        if (usp_is_user_tracepoint(event_class) && usp_bind_thread(event_class).by_cpu)
            return true;
    }
    return false;
}

usp_subject usp_bind_subject(const usp_meaning *meaning)
{
    return (usp_subject){usp_role_field(meaning, USP_AS_TID), usp_role_field(meaning, USP_AS_NAME)};
}

usp_thread *usp_read_subject(usp_pass *pass, const usp_subject *subject, const unspool_event *event)
{
    int64_t tid = usp_optional_integer(event, subject->tid);
    usp_thread *thread = tid ? usp_thread_of(pass, pass->lane->origin->host, tid) : NULL;
    if (thread && !thread->name)
        usp_name_thread(pass, thread, usp_optional_text(event, subject->name));
    return thread;
}

void usp_read_priority(usp_thread *thread, const unspool_event *event, const unspool_field *field,
                       int base)
{
    int64_t priority = (int64_t)usp_read_integer(event, field);
    thread->priority = (int)USP_CLAMP(priority, INT16_MIN, INT16_MAX) + base;
    thread->has_priority = true;
}

usp_fork_fields usp_bind_fork(const usp_meaning *meaning)
{
    return (usp_fork_fields){
        .parent = {usp_role_field(meaning, USP_AS_PARENT_TID),
                   usp_role_field(meaning, USP_AS_PARENT_NAME)},
        .child = {usp_role_field(meaning, USP_AS_CHILD_TID),
                  usp_role_field(meaning, USP_AS_CHILD_NAME)},
        .parent_pid = usp_role_field(meaning, USP_AS_PARENT_PID),
        .child_pid = usp_role_field(meaning, USP_AS_CHILD_PID),
    };
}
