#include "reader/selector.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/nearest.h"
#include "reader/disorder.h"
#include "reader/intersection.h"

typedef struct verdict {
    const usp_predicate *predicate;
    usp_time_range range; /* of the class's source */
    bool selected, state;
    bool tells_threads; /* the finder needs it */
} verdict;

static const usp_time_range ALL_TIME = {INT64_MIN, INT64_MAX};

static const char *const *copy_strings(usp_arena *arena, const char *const *strings, size_t count)
{
    const char **copies = USP_NEW_ARRAY(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = usp_arena_string(arena, strings[i]);
    return copies;
}

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(globs[i], name) == 0 || fnmatch(globs[i], name, 0) == 0)
            return true;
    return false;
}

static void warn_of_idle_glob(const usp_selector *selector, const char *glob)
{
    usp_nearest nearest = {.wanted = glob};
    for (size_t i = 0; i < unspool_class_count(selector->trace); i++) {
        const char *name = usp_trace_class(selector->trace, i)->info.name;
        if (matches_any(&glob, 1, name))
            return;
        usp_nearest_offer(&nearest, name);
    }
    if (nearest.count)
        usp_notify(&selector->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no event name matches '%s'; the nearest is '%s'", glob, nearest.names[0]);
    else
        usp_notify(&selector->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no event name matches '%s'", glob);
}

void usp_selector_warn(usp_selector *selector)
{
    if (selector->has_warned)
        return;
    selector->has_warned = true;
    const unspool_selection *selection = &selector->selection;
    for (size_t i = 0; i < selection->event_count; i++)
        warn_of_idle_glob(selector, selection->events[i]);
    if (selector->where && selector->names_a_class)
        usp_where_warn_unknown(selector->where, selector->trace, &selector->listener);
    if (!selection->has_begin && !selection->has_end)
        return;
    for (size_t i = 0; i < unspool_stream_count(selector->trace); i++) {
        const unspool_stream *stream = unspool_stream_at(selector->trace, i);
        if (!stream->clock) {
            usp_notify(&selector->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(stream->info.source->info.path),
                       "events without a clock are in no time range, and are left out");
            return;
        }
    }
}

static unspool_status find_intersections(usp_selector *selector, unspool_error *error)
{
    if (selector->trace->live)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the streams of a live source have no known intersection");
    if (!USP_RESIZE(&selector->intersections, unspool_source_count(selector->trace)))
        return usp_fail_memory(error);
    return usp_intersect_streams(selector->trace, &selector->listener,
                                 selector->intersections.items, error);
}

static unspool_status open_finder(usp_selector *selector, unspool_error *error)
{
    if (selector->selection.part_count)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a part of a stream does not tell the threads of its events");
    selector->selection.unordered = false;
    selector->finder = selector->trace->thread_finder->open(selector->trace);
    return selector->finder ? UNSPOOL_OK : usp_fail_memory(error);
}

static const int64_t *copy_ids(usp_arena *arena, const int64_t *ids, size_t count)
{
    return count ? usp_arena_copy(arena, ids, count * sizeof *ids) : NULL;
}

unspool_status usp_selector_init(usp_selector *selector, unspool_trace *trace,
                                 const unspool_selection *selection,
                                 const usp_cursor_extras *extras, unspool_error *error)
{
    *selector = (usp_selector){.trace = trace, .range = ALL_TIME};
    unspool_selection *own = &selector->selection;
    USP_TRY(usp_copy_options(own, sizeof *own, selection, error));
    own->events = copy_strings(&selector->arena, own->events, own->event_count);
    own->state_events = copy_strings(&selector->arena, own->state_events, own->state_event_count);
    own->comms = copy_strings(&selector->arena, own->comms, own->comm_count);
    own->tids = copy_ids(&selector->arena, own->tids, own->tid_count);
    own->pids = copy_ids(&selector->arena, own->pids, own->pid_count);
    own->where = own->where ? usp_arena_string(&selector->arena, own->where) : NULL;
    if (selector->arena.failed)
        return usp_fail_memory(error);
    if (extras)
        selector->extras = *extras;
    selector->listener = (usp_listener){own->on_notice, own->context};

    if (own->has_begin || own->has_end)
        selector->range.begin = USP_MAX(own->has_begin ? own->begin : INT64_MIN, INT64_MIN + 1);
    if (own->has_end)
        selector->range.end = own->end;
    if (selector->range.begin > selector->range.end)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the time range ends before it begins");
    if (own->where)
        USP_TRY(usp_where_parse(own->where, &selector->where, error));
    selector->untold_facts = selector->where ? usp_where_thread_facts(selector->where) : 0;
    selector->tests_threads = selector->untold_facts;
    if (selector->tests_threads || selector->extras.threads || usp_names_threads(own))
        USP_TRY(open_finder(selector, error));
    if (own->stream_intersection)
        USP_TRY(find_intersections(selector, error));
    USP_TRY(usp_selector_bind(selector, error));
    if (!trace->live)
        usp_selector_warn(selector);
    return UNSPOOL_OK;
}

void usp_selector_free(usp_selector *selector)
{
    if (selector->finder)
        selector->trace->thread_finder->close(selector->finder);
    usp_where_free(selector->where);
    free(selector->intersections.items);
    usp_arena_free(&selector->arena);
}

usp_time_range usp_selector_intersection(const usp_selector *selector, const unspool_source *source)
{
    return selector->intersections.count ? selector->intersections.items[source->index] : ALL_TIME;
}

static unspool_status judge(usp_selector *selector, const unspool_class *event_class,
                            verdict *result, unspool_error *error)
{
    const unspool_selection *selection = &selector->selection;
    const usp_cursor_extras *extras = &selector->extras;
    const char *name = event_class->info.name;
    *result = (verdict){.range = usp_selector_intersection(selector, event_class->info.source)};
    bool taken = !extras->takes || extras->takes(extras->context, event_class);
    result->state = (extras->is_state && extras->is_state(extras->context, event_class)) ||
                    matches_any(selection->state_events, selection->state_event_count, name);
    result->selected = taken && (!selection->event_count ||
                                 matches_any(selection->events, selection->event_count, name));
    result->tells_threads =
        selector->finder && selector->trace->thread_finder->bind(selector->finder, event_class);
    selector->names_a_class |= result->selected;
    if (selector->where && result->selected) {
        USP_TRY(usp_where_bind(selector->where, event_class, &result->predicate, error));
        result->selected = result->predicate != NULL;
    }
    return UNSPOOL_OK;
}

unspool_status usp_selector_bind(usp_selector *selector, unspool_error *error)
{
    for (size_t index = usp_list_count(&selector->verdicts);
         index < usp_list_count(&selector->trace->classes); index++) {
        verdict made;
        USP_TRY(judge(selector, usp_trace_class(selector->trace, index), &made, error));
        bool wanted = made.selected || made.state || made.tells_threads;
        selector->has_state |= made.state;
        if (!wanted)
            atomic_store(&selector->drops_classes, true);
        verdict *kept = wanted ? usp_arena_copy(&selector->arena, &made, sizeof made) : NULL;
        if (selector->arena.failed || !usp_list_append(&selector->verdicts, &selector->arena, kept))
            return usp_fail_memory(error);
    }
    return usp_lookup_status(selector->trace, error);
}

static usp_time_range narrowed(usp_time_range a, usp_time_range b)
{
    return (usp_time_range){USP_MAX(a.begin, b.begin), USP_MIN(a.end, b.end)};
}

usp_time_range usp_selector_needs(const usp_selector *selector, const unspool_source *source)
{
    usp_time_range common = usp_selector_intersection(selector, source);
    usp_time_range range = narrowed(selector->range, common);
    if (selector->has_state || selector->finder)
        range.begin =
            selector->extras.intersects_state && !selector->finder ? common.begin : INT64_MIN;
    if (selector->extras.resumes)
        range.begin = USP_MAX(range.begin, selector->extras.resume_at);
    return range;
}

static bool goes_by_class(const usp_selector *selector)
{
    return selector->range.begin == INT64_MIN && !selector->where && !selector->finder &&
           !selector->intersections.count;
}

bool usp_selector_keeps_all(const usp_selector *selector)
{
    return goes_by_class(selector) && !atomic_load(&((usp_selector *)selector)->drops_classes);
}

bool usp_selector_allows_reels(const usp_selector *selector)
{
    return selector->extras.reels && goes_by_class(selector) && !selector->selection.limit;
}

USP_INLINE bool is_state(const usp_selector *selector, const verdict *rule,
                         const unspool_event *event)
{
    return rule->state && (!selector->extras.intersects_state || event->time >= rule->range.begin);
}

/* `early` is for the workers, which keep state too, and do not know the event's thread. */
USP_INLINE bool passes(const usp_selector *selector, const verdict *rule,
                       const unspool_event *event, bool early)
{
    if (!rule)
        return false;
    usp_time_range range = narrowed(selector->range, rule->range);
    if (event->time > range.end)
        return false;
    if (early && (is_state(selector, rule, event) || rule->tells_threads))
        return true;
    return rule->selected && event->time >= range.begin &&
           (!rule->predicate || (early && selector->tests_threads) ||
            usp_predicate_holds(rule->predicate, event));
}

bool usp_selector_selects(const usp_selector *selector, const unspool_event *event)
{
    if (selector->finder)
        return usp_attribution_of(event)->selected;
    return usp_record_is_event(event) &&
           passes(selector, usp_list_at(&selector->verdicts, event->class_index), event, false);
}

static unsigned told_facts(const usp_attributed_event *record)
{
    return (unsigned)(record->tid != USP_NO_ID) << USP_THREAD_TID |
           (unsigned)(record->pid != USP_NO_ID) << USP_THREAD_PID |
           (unsigned)(record->comm != NULL) << USP_THREAD_COMM;
}

unspool_status usp_selector_attribute(usp_selector *selector, usp_attributed_event *record,
                                      unspool_error *error)
{
    const unspool_event *event = &record->event;
    if (!selector->trace->thread_finder->attribute(selector->finder, record))
        return usp_fail_memory(error);
    if (!usp_record_is_event(event))
        return selector->extras.marks || usp_record_notice(event) ? UNSPOOL_OK : UNSPOOL_AGAIN;
    const verdict *rule = usp_list_at(&selector->verdicts, event->class_index);
    bool allowed = usp_allows_thread(&selector->selection, record->tid, record->pid, record->comm);
    selector->met_thread |= allowed;
    selector->met_process |= record->pid != USP_NO_ID;
    record->selected = allowed && passes(selector, rule, event, false);
    if (selector->untold_facts)
        selector->untold_facts &= record->selected ? 0 : ~told_facts(record);
    return record->selected || is_state(selector, rule, event) ? UNSPOOL_OK : UNSPOOL_AGAIN;
}

unspool_status usp_selector_rewind(usp_selector *selector, unspool_error *error)
{
    if (!selector->finder)
        return UNSPOOL_OK;
    const usp_thread_finder_ops *ops = selector->trace->thread_finder;
    usp_thread_finder *fresh = ops->open(selector->trace);
    if (!fresh)
        return usp_fail_memory(error);
    ops->close(selector->finder);
    selector->finder = fresh;
    for (size_t i = 0; i < usp_list_count(&selector->verdicts); i++)
        ops->bind(fresh, usp_trace_class(selector->trace, i));
    return UNSPOOL_OK;
}

void usp_selector_check_threads(usp_selector *selector)
{
    if (usp_names_threads(&selector->selection) && !selector->met_thread)
        usp_warn_of_no_thread(&selector->listener, &selector->selection, selector->met_process);
    selector->met_thread = true;
    for (usp_thread_fact fact = 0; fact < USP_THREAD_FACT_COUNT; fact++)
        if (selector->untold_facts >> fact & 1)
            usp_notify(&selector->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                       "--where: the trace does not tell '%s' of any selected event",
                       usp_thread_paths[fact]);
    selector->untold_facts = 0;
}

static bool keeps_mark(const usp_selector *selector, const unspool_event *record)
{
    const unspool_notice *notice = usp_record_notice(record);
    if (!notice || !notice->stream || notice->begin == UNSPOOL_NO_TIME)
        return true;
    const unspool_source *source = notice->stream->info.source;
    usp_time_range range = narrowed(selector->range, usp_selector_intersection(selector, source));
    return USP_MAX(notice->begin, notice->end) >= range.begin && notice->begin <= range.end;
}

/* How many records come before the first event of a class that is not wanted. Most sources leave
 * those out themselves. */
static size_t count_wanted(const usp_chunk *chunk, void *const *verdicts)
{
    const unspool_event *record = chunk->records, *end = record + chunk->count;
    while (record < end && (!usp_record_is_event(record) || verdicts[record->class_index]))
        record++;
    return (size_t)(record - chunk->records);
}

void usp_selector_apply(const usp_selector *selector, usp_chunk *chunk)
{
    if (selector->extras.disorder)
        usp_find_order(chunk);
    if (usp_selector_keeps_all(selector))
        return;
    void *const *verdicts = usp_list_items(&selector->verdicts);
    size_t kept = goes_by_class(selector) ? count_wanted(chunk, verdicts) : 0;
    for (size_t i = kept; i < chunk->count; i++) {
        const unspool_event *record = &chunk->records[i];
        bool keeps = usp_record_is_event(record)
                         ? passes(selector, verdicts[record->class_index], record, true)
                         : keeps_mark(selector, record);
        if (keeps && kept++ != i)
            chunk->records[kept - 1] = *record;
    }
    chunk->count = kept;
}
