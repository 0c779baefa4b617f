/* Finding events and fields under the names that each tracer gives them. */
#include "state/fields.h"

const unspool_field *usp_first_field(const unspool_class *event_class, bool text,
                                     const char *const *paths)
{
    for (; *paths; paths++) {
        const unspool_field *field = unspool_class_field(event_class, *paths);
        if (field && (!field->type || (text ? field->type->kind == UNSPOOL_STRING
                                            : field->type->kind <= UNSPOOL_BITS)))
            return field;
    }
    return NULL;
}

const char *usp_kernel_name(const unspool_class *event_class)
{
    static const char *const subsystems[] = {
        "sched:", "irq:", "irq_vectors:", "block:", "timer:", "raw_syscalls:", "syscalls:"};
    const char *name = event_class->info.name;
    const char *colon = strchr(name, ':');
    if (!colon)
        return name;
    for (size_t i = 0; i < USP_COUNT(subsystems); i++)
        if (strncmp(name, subsystems[i], (size_t)(colon + 1 - name)) == 0)
            return colon + 1;
    return "";
}

bool usp_source_declares(const unspool_class *event_class, const char *name)
{
    const unspool_source *source = event_class->info.source;
    for (size_t i = 0; i < usp_list_count(&source->trace->classes); i++) {
        const unspool_class *other = usp_trace_class(source->trace, i);
        if (other->info.source == source && usp_kernel_event_is(other, name))
            return true;
    }
    return false;
}

usp_thread_fields usp_bind_thread(const unspool_class *event_class)
{
    usp_thread_fields fields = {
        .tid =
            USP_INTEGER_FIELD(event_class, "context.tid", "fields.common_pid", "fields.perf_tid"),
        .name = USP_TEXT_FIELD(event_class, "context.procname"),
    };
    if (fields.tid) {
        fields.pid = USP_INTEGER_FIELD(event_class, "context.pid", "fields.perf_pid");
        return fields;
    }
    /* In a container these differ from the IDs in the scheduler's events, which then win. */
    fields.tid = USP_INTEGER_FIELD(event_class, "context.vtid");
    if (fields.tid && !strchr(event_class->info.name, ':') &&
        usp_source_declares(event_class, "sched_switch"))
        return (usp_thread_fields){0};
    fields.pid = USP_INTEGER_FIELD(event_class, "context.vpid");
    fields.name_space = USP_INTEGER_FIELD(event_class, "context.pid_ns");
    fields.source_pid = usp_source_number(event_class->info.source, "vpid", 0);
    if (!fields.tid) {
        fields.tid = USP_INTEGER_FIELD(event_class, "context.pthread_id");
        fields.by_pthread = fields.tid;
    }
    if (!fields.tid) {
        fields.tid = USP_INTEGER_FIELD(event_class, "packet.thread_id");
        if (fields.tid && !fields.name)
            fields.name = USP_TEXT_FIELD(event_class, "packet.thread_name");
    }
    fields.scoped = fields.by_pthread || fields.name_space;
    return fields;
}

usp_subject usp_bind_subject(const unspool_class *event_class)
{
    return (usp_subject){USP_INTEGER_FIELD(event_class, "fields.tid", "fields.pid"),
                         USP_TEXT_FIELD(event_class, "fields.comm")};
}

usp_thread *usp_read_subject(usp_pass *pass, const usp_subject *subject, const unspool_event *event)
{
    int64_t tid = usp_optional_integer(event, subject->tid);
    usp_thread *thread = tid ? usp_thread_of(pass, pass->lane->origin->host, tid) : NULL;
    if (thread && !thread->name)
        usp_name_thread(pass, thread, usp_optional_text(event, subject->name));
    return thread;
}

usp_fork_fields usp_bind_fork(const unspool_class *event_class)
{
    usp_fork_fields fields = {
        .parent = {USP_INTEGER_FIELD(event_class, "fields.parent_tid", "fields.parent_pid"),
                   USP_TEXT_FIELD(event_class, "fields.parent_comm")},
        .child = {USP_INTEGER_FIELD(event_class, "fields.child_tid", "fields.child_pid"),
                  USP_TEXT_FIELD(event_class, "fields.child_comm")},
    };
    /* perf has no child_tid, and like the kernel means a thread by "pid". */
    bool means_process = USP_INTEGER_FIELD(event_class, "fields.child_tid");
    fields.parent_pid =
        USP_INTEGER_FIELD(event_class, means_process ? "fields.parent_pid" : "fields.perf_pid");
    if (means_process)
        fields.child_pid = USP_INTEGER_FIELD(event_class, "fields.child_pid");
    return fields;
}

bool usp_is_switch(const unspool_class *event_class)
{
    const char *name = usp_kernel_name(event_class);
    if (strcmp(name, "sched_switch") == 0)
        return USP_INTEGER_FIELD(event_class, "fields.prev_tid", "fields.prev_pid") &&
               USP_INTEGER_FIELD(event_class, "fields.next_tid", "fields.next_pid");
    return (strcmp(name, "thread_switched_in") == 0 || strcmp(name, "sched_switched_in") == 0) &&
           USP_INTEGER_FIELD(event_class, "thread_id");
}

usp_wakeup_kind usp_wakeup_kind_of(const unspool_class *event_class)
{
    const char *name = usp_kernel_name(event_class);
    return strcmp(name, "sched_waking") == 0       ? USP_WAKING
           : strcmp(name, "sched_wakeup") == 0     ? USP_WAKEUP
           : strcmp(name, "sched_wakeup_new") == 0 ? USP_WAKEUP_NEW
                                                   : USP_NO_WAKEUP;
}
