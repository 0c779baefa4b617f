/* The file holds the formats of many events that were not recorded, and no index of times. One walk
 * over the records' heads finds both, so that a class stands for something that the trace has. */
#include <stdlib.h>

#include "base/pool.h"
#include "formats/ftrace/dat/dat.h"
#include "formats/ftrace/dat/page.h"

#define BLOCK_BYTES ((size_t)64 << 10)
#define MOST_SAMPLES 33
/* How far an event may lie past the middle of a neighbouring span, and with no such neighbour past
 * that of its own: in nanoseconds, a second and a year. */
#define NEAR ((uint64_t)1 << 30)
#define FAR ((uint64_t)1 << 55)

typedef struct survey {
    ft_dat *dat;
    uint64_t marker_id; /* of the event that carries markers, or TP_ID_COUNT */
    uint32_t marker_text;
    atomic_uint markers;
    atomic_bool failed;
    unspool_error error;
    atomic_bool occurs[TP_ID_COUNT];
} survey;

USP_INLINE void note_record(survey *s, const uint8_t *record, size_t size, bool big_endian)
{
    uint64_t id = tp_load(record + TP_AT_TYPE, 2, big_endian);
    tp_marker marker;
    if (USP_UNLIKELY(id == s->marker_id) && size >= s->marker_text &&
        tp_parse_marker((const char *)record + s->marker_text, size - s->marker_text, &marker)) {
        if (!(atomic_load(&s->markers) >> marker.kind & 1))
            atomic_fetch_or(&s->markers, 1u << marker.kind);
    } else if (USP_UNLIKELY(!atomic_load_explicit(&s->occurs[id], memory_order_relaxed))) {
        atomic_store(&s->occurs[id], true);
    }
}

USP_INLINE void walk_page(survey *s, ft_span *span, ft_page page, bool big_endian)
{
    ft_span found = *span;
    size_t size = 0;
    for (const uint8_t *record; (record = ft_page_next(&page, big_endian, &size));) {
        if (page.time < found.low || page.time > found.high)
            break;
        note_record(s, record, size, big_endian);
        found.events++;
        found.least = USP_MIN(found.least, page.time);
        found.greatest = USP_MAX(found.greatest, page.time);
        found.last = page.time;
    }
    *span = found;
}

static int compare_times(const void *a, const void *b)
{
    return USP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void walk_span(void *context, size_t index)
{
    survey *s = context;
    const tp_data *data = &s->dat->data;
    ft_span span = s->dat->spans.items[index];
    size_t page_size = span.cpu->page_size, sampled = 0;
    uint64_t samples[MOST_SAMPLES];
    span.events = span.pages = span.greatest = 0;
    span.least = UINT64_MAX;
    ft_blocks blocks = {.span = &span};
    unspool_error error;
    unspool_status status;
    while ((status = ft_next_block(&blocks, BLOCK_BYTES, &error)) == UNSPOOL_OK) {
        for (size_t at = 0; at < blocks.pages.size; at += page_size) {
            ft_page page;
            ft_page_head head;
            span.pages++;
            if (!ft_page_open(&page, &head, data, (const uint8_t *)blocks.pages.data + at,
                              USP_MIN(page_size, blocks.pages.size - at), page_size))
                continue;
            uint64_t events = span.events;
            if (data->big_endian)
                walk_page(s, &span, page, true);
            else
                walk_page(s, &span, page, false);
            if (span.events > events && sampled < MOST_SAMPLES)
                samples[sampled++] = page.time;
        }
    }
    ft_blocks_free(&blocks);
    usp_sort(samples, sampled, sizeof *samples, compare_times);
    span.middle = sampled ? samples[(sampled - 1) / 2] : 0;
    s->dat->spans.items[index] = span;
    if (status < 0 && !atomic_exchange(&s->failed, true))
        s->error = error;
}

/* One wrong time would hold back all that follows it on its CPU, so the neighbours set bounds. */
static void bound_span(ft_span *span, const ft_span *previous, const ft_span *next)
{
    uint64_t middle = previous && span->pages < 3 ? previous->middle : span->middle;
    if (!previous && span->pages < 3)
        return;
    bool follows = previous && previous->middle <= span->middle;
    bool leads = next && next->middle >= span->middle;
    span->low = follows ? previous->middle - USP_MIN(previous->middle, NEAR)
                        : middle - USP_MIN(middle, FAR);
    span->high = USP_MIN(span->high, leads ? usp_add_saturating(next->middle, NEAR)
                                           : usp_add_saturating(middle, FAR));
}

static void bound_cpu(survey *s, const ft_cpu *cpu)
{
    const ft_span *previous = NULL;
    for (size_t i = 0; i < cpu->span_count; i++) {
        ft_span *span = &cpu->spans[i];
        span->follows_event = previous;
        span->before = previous ? previous->last : 0;
        if (!span->events)
            continue;
        size_t next = i + 1;
        while (next < cpu->span_count && !cpu->spans[next].events)
            next++;
        bound_span(span, previous, next < cpu->span_count ? &cpu->spans[next] : NULL);
        if (span->least < span->low || span->greatest > span->high)
            walk_span(s, (size_t)(span - s->dat->spans.items));
        previous = span->events ? span : previous;
    }
}

static unspool_status find_marker_format(survey *s, const usp_opening *opening)
{
    const usp_map *descriptions = &s->dat->data.descriptions;
    s->marker_id = TP_ID_COUNT;
    for (size_t i = 0; i < descriptions->capacity; i++) {
        const tp_description *description = descriptions->entries[i].value;
        if (description && strcmp(description->system, "ftrace") == 0 &&
            strncmp(description->text, "name: print\n", 12) == 0)
            s->marker_id = USP_MIN(s->marker_id, descriptions->entries[i].key);
    }
    const tp_format *format;
    unspool_status status =
        tp_lower(&s->dat->data, s->marker_id, USP_NOWHERE, &format, opening->error);
    if (format && format->marker_text)
        s->marker_text = format->marker_text;
    else
        s->marker_id = TP_ID_COUNT;
    return status == UNSPOOL_ERROR_FORMAT ? UNSPOOL_OK : status;
}

static unspool_type *make_context(usp_arena *arena)
{
    tp_layout layout = {.arena = arena};
    tp_add_number(&layout, "tid", 4, TP_SIGNED);
    tp_add_string(&layout, "comm", TP_COMM_BYTES);
    tp_add_number(&layout, "common_flags", 1, TP_HEXADECIMAL);
    tp_add_number(&layout, "preempt_count", 1, TP_UNSIGNED);
    return tp_layout_end(&layout);
}

static unspool_status add_kind(survey *s, const usp_opening *opening, size_t id,
                               unspool_type *context, usp_buffer *formats)
{
    ft_dat *dat = s->dat;
    ft_kind *kind = &dat->kinds[id];
    usp_place place = USP_IN_FILE(dat->base.source.info.path);
    unspool_status status = tp_lower(&dat->data, id, place, &kind->format, opening->error);
    kind->was_reported = status == UNSPOOL_ERROR_FORMAT;
    if (kind->was_reported)
        usp_notify(&opening->listener, UNSPOOL_NOTICE_FAULT, place, "%s; its events are left out",
                   opening->error->message);
    if (!kind->format || !s->occurs[id])
        return kind->was_reported ? UNSPOOL_OK : status;
    const tp_description *description = usp_map_get(&dat->data.descriptions, id);
    usp_append_format(formats, "system: %s\n%s\n", description->system, description->text);
    return tp_add_class(&dat->base.source, kind->format->name, id, dat->base.packet, context,
                        kind->format->payload, &kind->class_index, opening->error);
}

static unspool_status add_classes(survey *s, const usp_opening *opening)
{
    ft_dat *dat = s->dat;
    usp_arena *arena = &dat->base.arena;
    for (size_t id = 0; id < TP_ID_COUNT; id++)
        if (s->occurs[id] || id == s->marker_id)
            dat->kind_count = id + 1;
    dat->kinds = USP_NEW_ARRAY(arena, ft_kind, dat->kind_count + 1);
    unspool_type *context = make_context(arena);
    unspool_status status = arena->failed ? usp_fail_memory(opening->error) : UNSPOOL_OK;
    usp_buffer formats = {0};
    for (size_t id = 0; status >= 0 && id < dat->kind_count; id++) {
        dat->kinds[id].class_index = TP_NO_CLASS;
        if (s->occurs[id] || id == s->marker_id)
            status = add_kind(s, opening, id, context, &formats);
    }
    dat->base.source.info.metadata = usp_arena_string(arena, usp_buffer_string(&formats));
    usp_buffer_free(&formats);
    for (tp_marker_kind kind = 0; status >= 0 && kind < TP_MARKER_KINDS; kind++) {
        dat->marker_classes[kind] = TP_NO_CLASS;
        if (!(s->markers >> kind & 1))
            continue;
        unspool_type *payload = tp_marker_payload(arena, kind);
        status = payload ? tp_add_class(&dat->base.source, tp_marker_event_name(kind),
                                        TP_ID_COUNT + kind, dat->base.packet, context, payload,
                                        &dat->marker_classes[kind], opening->error)
                         : usp_fail_memory(opening->error);
    }
    return status;
}

unspool_status ft_survey(ft_dat *dat, const usp_opening *opening)
{
    survey *s = calloc(1, sizeof *s);
    if (!s)
        return usp_fail_memory(opening->error);
    s->dat = dat;
    unspool_status status = find_marker_format(s, opening);
    if (status >= 0)
        usp_parallel_for(opening->trace->jobs, dat->spans.count, walk_span, s);
    for (size_t i = 0; status >= 0 && i < dat->cpus.count; i++)
        bound_cpu(s, dat->cpus.items[i]);
    if (s->failed) {
        *opening->error = s->error;
        status = s->error.code;
    }
    if (status >= 0)
        status = add_classes(s, opening);
    free(s);
    return status;
}
