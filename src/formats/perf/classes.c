/* The classes of a recording's events. pack.c packs the fields in the order that is given here. */
#include "formats/perf/source.h"

typedef struct adding {
    perf_source *source;
    unspool_type *packet;
    uint64_t next_id;
    unspool_error *error;
} adding;

unspool_status perf_settle_kind(perf_source *source, const perf_attribute *attribute,
                                unspool_error *fault, unspool_error *error)
{
    perf_kind *kind = &source->kinds.items[attribute->index];
    *kind = (perf_kind){.classes = {TP_NO_CLASS, TP_NO_CLASS}, .is_seen = true};
    if (attribute->type == PERF_TYPE_TRACEPOINT && attribute->sample_type & PERF_SAMPLE_RAW) {
        unspool_status status =
            tp_lower(&source->file.tracing, attribute->config, USP_NOWHERE, &kind->format, fault);
        if (status == UNSPOOL_OK)
            return UNSPOOL_OK;
        if (status < 0 && status != UNSPOOL_ERROR_FORMAT) {
            *error = *fault;
            return status;
        }
        usp_fail(fault, UNSPOOL_ERROR_FORMAT, USP_NOWHERE,
                 "the format of tracepoint %ju is %s, so its events are read as plain samples",
                 (uintmax_t)attribute->config,
                 status == UNSPOOL_END ? "missing, as when perf is killed" : "damaged");
    }
    source->has_addresses |= attribute->sample.address != PERF_ABSENT;
    source->history.has_stack_copies |= (attribute->sample_type & PERF_SAMPLE_STACK_USER) != 0;
    return UNSPOOL_OK;
}

static tp_layout begin_context(perf_source *source)
{
    /* A payload's arrays have the lower keys. */
    tp_layout layout = {.arena = &source->arena, .last_key = TP_MAX_FIELDS};
    tp_add_number(&layout, "tid", 4, TP_SIGNED);
    tp_add_number(&layout, "pid", 4, TP_SIGNED);
    tp_add_string(&layout, "comm", TP_COMM_BYTES);
    return layout;
}

static void add_call_chain(tp_layout *layout)
{
    tp_add_number(layout, "kernel_frames", 2, TP_UNSIGNED);
    tp_add_array(layout, "callchain", 0, 8, TP_HEXADECIMAL);
}

static unspool_status add_kind(adding *to, perf_kind *kind, const char *name, tp_layout *context,
                               unspool_type *payload)
{
    unspool_source *source = &to->source->source;
    unspool_type *context_type = tp_layout_end(context);
    if (!context_type || !payload)
        return usp_fail_memory(to->error);
    for (size_t lacks_cpu = 0; lacks_cpu < 2; lacks_cpu++) {
        uint32_t *index = &kind->classes[lacks_cpu];
        if (*index == TP_NO_CLASS)
            continue;
        USP_TRY(tp_add_class(source, name, to->next_id++, lacks_cpu ? NULL : to->packet,
                             context_type, payload, index, to->error));
        ((unspool_class *)usp_trace_class(source->trace, *index))->info.stream_class_id = lacks_cpu;
    }
    return UNSPOOL_OK;
}

static unspool_status add_attribute(adding *to, const perf_attribute *attribute)
{
    perf_source *source = to->source;
    perf_kind *kind = &source->kinds.items[attribute->index];
    if (!kind->format) {
        kind->name = attribute->name
                         ? attribute->name
                         : usp_arena_format(&source->arena, "type %u, config 0x%jx",
                                            attribute->type, (uintmax_t)attribute->config);
        kind->name_size = kind->name ? strlen(kind->name) + 1 : 0;
        return UNSPOOL_OK;
    }
    tp_layout context = begin_context(source);
    tp_add_number(&context, "common_flags", 1, TP_HEXADECIMAL);
    tp_add_number(&context, "preempt_count", 1, TP_UNSIGNED);
    if (attribute->sample_type & PERF_SAMPLE_CALLCHAIN)
        add_call_chain(&context);
    return add_kind(to, kind, kind->format->name, &context, kind->format->payload);
}

static unspool_status add_samples(adding *to)
{
    tp_layout context = begin_context(to->source), payload = {.arena = &to->source->arena};
    tp_add_number(&payload, "ip", 8, TP_HEXADECIMAL);
    tp_add_number(&payload, "period", 8, TP_UNSIGNED);
    if (to->source->has_addresses)
        tp_add_number(&payload, "addr", 8, TP_HEXADECIMAL);
    add_call_chain(&payload);
    tp_add_string(&payload, "counter", 0);
    return add_kind(to, &to->source->samples, "sample", &context, tp_layout_end(&payload));
}

static unspool_status add_switches(adding *to, bool is_cpu_wide, bool is_out)
{
    tp_layout context = begin_context(to->source), payload = {.arena = &to->source->arena};
    if (is_cpu_wide) {
        tp_add_number(&payload, is_out ? "next_pid" : "prev_pid", 4, TP_SIGNED);
        tp_add_number(&payload, is_out ? "next_tid" : "prev_tid", 4, TP_SIGNED);
        tp_add_string(&payload, is_out ? "next_comm" : "prev_comm", TP_COMM_BYTES);
    }
    if (is_out)
        tp_add_number(&payload, "preempted", 1, TP_UNSIGNED);
    return add_kind(to, &to->source->switches[is_cpu_wide][is_out],
                    is_out ? "switch_out" : "switch_in", &context, tp_layout_end(&payload));
}

unspool_status perf_add_classes(perf_source *source, unspool_error *error)
{
    tp_layout packet = {.arena = &source->arena};
    tp_add_number(&packet, "cpu_id", 4, TP_UNSIGNED);
    adding to = {.source = source, .packet = tp_layout_end(&packet), .error = error};
    if (!to.packet)
        return usp_fail_memory(error);
    for (size_t i = 0; i < source->kinds.count; i++)
        USP_TRY(add_attribute(&to, source->file.attributes.items[i]));
    USP_TRY(add_samples(&to));
    for (unsigned i = 0; i < 4; i++)
        USP_TRY(add_switches(&to, i / 2, i % 2));
    return UNSPOOL_OK;
}
