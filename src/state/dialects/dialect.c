/* Matching classes against the dialects' rules. */
#include "state/dialects/dialect.h"

#include <stdatomic.h>

static const usp_dialect *const dialects[] = {
    &usp_lttng_dialect,  &usp_perf_dialect, &usp_perf_records_dialect, &usp_ftrace_dialect,
    &usp_zephyr_dialect, &usp_ros2_dialect, &usp_coresight_dialect,
};

static const usp_dialect no_dialect;

/* A rule fits only a class that has these. */
static const usp_event_role required_roles[USP_MEANING_COUNT][2] = {
    [USP_MEANS_SWITCH] = {USP_AS_PREV_TID, USP_AS_NEXT_TID},
    [USP_MEANS_SWITCH_IN] = {USP_AS_TID},
    [USP_MEANS_WAKEUP] = {USP_AS_TID},
    [USP_MEANS_STOPPING] = {USP_AS_TID},
    [USP_MEANS_PRIORITY] = {USP_AS_TID, USP_AS_PRIORITY},
    [USP_MEANS_CLONE] = {USP_AS_TID, USP_AS_CLONE_FLAGS},
    [USP_MEANS_SIGNAL_SENT] = {USP_AS_SIGNAL, USP_AS_TID},
    [USP_MEANS_SIGNAL_TAKEN] = {USP_AS_SIGNAL, USP_AS_HANDLER},
    [USP_MEANS_LOCK_REQUEST] = {USP_AS_LOCK},
    [USP_MEANS_LOCK_BLOCKING] = {USP_AS_LOCK},
    [USP_MEANS_LOCK_OUTCOME] = {USP_AS_LOCK},
    [USP_MEANS_LOCK_RELEASE] = {USP_AS_LOCK},
    [USP_MEANS_RUNTIME] = {USP_AS_TID},
    [USP_MEANS_REPORT] = {USP_AS_TID},
    [USP_MEANS_FORK] = {USP_AS_CHILD_TID},
    [USP_MEANS_EXEC] = {USP_AS_TID},
    [USP_MEANS_EXIT] = {USP_AS_TID},
    [USP_MEANS_THREAD_FREED] = {USP_AS_TID},
    [USP_MEANS_FUNCTION_ENTRY] = {USP_AS_FUNCTION},
    [USP_MEANS_GRAPH_ENTRY] = {USP_AS_FUNCTION_NAME, USP_AS_CALL_DEPTH},
    [USP_MEANS_GRAPH_EXIT] = {USP_AS_CALL_DEPTH},
    [USP_MEANS_SAMPLE] = {USP_AS_SAMPLED_ADDRESS},
    [USP_MEANS_MARKER] = {USP_AS_MARKER_PID},
    [USP_MEANS_ALLOCATION] = {USP_AS_BLOCK, USP_AS_SIZE},
};

/* ---- Lists and patterns ---- */

/* Takes the first word off a list, which may be NULL. It is empty at the end. */
static usp_text next_word(const char **list)
{
    if (!*list)
        return (usp_text){"", 0};
    const char *end = strchrnul(*list, ' ');
    usp_text word = {*list, (size_t)(end - *list)};
    *list = *end ? end + 1 : NULL;
    return word;
}

static bool fits_pattern(usp_text pattern, const char *name, usp_text *starred)
{
    if (pattern.bytes[0] != name[0] && pattern.bytes[0] != '*')
        return false;
    size_t size = strlen(name);
    const char *star = memchr(pattern.bytes, '*', pattern.size);
    size_t head = star ? (size_t)(star - pattern.bytes) : pattern.size;
    size_t tail = star ? pattern.size - head - 1 : 0;
    if ((star ? size < head + tail : size != head) || memcmp(name, pattern.bytes, head) != 0 ||
        memcmp(name + size - tail, pattern.bytes + pattern.size - tail, tail) != 0)
        return false;
    *starred = (usp_text){name + head, size - head - tail};
    return true;
}

static bool is_listed(const char *patterns, const char *name)
{
    for (usp_text pattern, starred; (pattern = next_word(&patterns)).size;)
        if (fits_pattern(pattern, name, &starred))
            return true;
    return false;
}

static bool fits_rule(const usp_dialect *dialect, const usp_dialect_rule *rule, const char *name,
                      usp_text *starred)
{
    const char *patterns = rule->events;
    for (usp_text pattern; (pattern = next_word(&patterns)).size;) {
        if (fits_pattern(pattern, name, starred))
            return true;
        /* What is left of "system:*_entry" would fit any tracer's events. */
        const char *colon =
            dialect->system_is_optional ? memchr(pattern.bytes, ':', pattern.size) : NULL;
        if (colon && colon[1] != '*' &&
            fits_pattern((usp_text){colon + 1, pattern.size - (size_t)(colon + 1 - pattern.bytes)},
                         name, starred))
            return true;
    }
    return false;
}

/* ---- Fields ---- */

static bool suits(const unspool_field *field, usp_event_role role)
{
    if (!field->type || role >= USP_FIRST_UNTYPED_ROLE)
        return true;
    return role >= USP_FIRST_TEXT_ROLE ? field->type->kind == UNSPOOL_STRING
                                       : field->type->kind <= UNSPOOL_BITS;
}

static const unspool_field *find_field(const usp_dialect *dialect, const unspool_class *event_class,
                                       usp_event_role role)
{
    const char *paths = dialect->fields[role];
    for (usp_text word; (word = next_word(&paths)).size;) {
        char path[64];
        *(char *)mempcpy(path, word.bytes, USP_MIN(word.size, sizeof path - 1)) = '\0';
        const unspool_field *field = unspool_class_field(event_class, path);
        if (field && suits(field, role))
            return field;
    }
    return NULL;
}

const unspool_field *usp_role_field(const usp_meaning *meaning, usp_event_role role)
{
    return find_field(meaning->dialect, meaning->event_class, role);
}

const unspool_field *usp_context_field(const unspool_class *event_class, usp_event_role role)
{
    const unspool_field *field = NULL;
    for (size_t i = 0; !field && i < USP_COUNT(dialects); i++)
        field = find_field(dialects[i], event_class, role);
    return field;
}

/* ---- Meanings ---- */

/* A class keeps its rule as one number: 0 until it is known, then NO_RULE, or the dialect's place
 * in the list from 1 above the rule's place in the dialect. */
#define RULE_BITS 16
#define NO_RULE 1u

static bool has_required_roles(const usp_dialect *dialect, const unspool_class *event_class,
                               usp_meaning_kind kind)
{
    for (size_t i = 0; i < USP_COUNT(required_roles[kind]); i++)
        if (required_roles[kind][i] && !find_field(dialect, event_class, required_roles[kind][i]))
            return false;
    return true;
}

static uint32_t find_rule_in(size_t place, const unspool_class *event_class)
{
    const usp_dialect *dialect = dialects[place];
    for (size_t i = 0; i < dialect->rule_count; i++) {
        const usp_dialect_rule *rule = &dialect->rules[i];
        usp_text starred;
        if (fits_rule(dialect, rule, event_class->info.name, &starred) &&
            has_required_roles(dialect, event_class, rule->kind) &&
            (!rule->applies || rule->applies(event_class)))
            return (uint32_t)((place + 1) << RULE_BITS | i);
    }
    return NO_RULE;
}

static uint32_t find_rule(const unspool_class *event_class)
{
    const usp_dialect *own = usp_tracer_of(event_class->info.source);
    uint32_t found = NO_RULE;
    for (size_t i = 0; i < USP_COUNT(dialects); i++)
        if (dialects[i] == own)
            found = find_rule_in(i, event_class);
    for (size_t i = 0; found == NO_RULE && i < USP_COUNT(dialects); i++)
        if (dialects[i] != own)
            found = find_rule_in(i, event_class);
    return found;
}

/* NULL if the class means nothing. Threads that ask at once all store the same answer. */
static const usp_dialect_rule *rule_of(const unspool_class *event_class,
                                       const usp_dialect **dialect)
{
    _Atomic uint32_t *kept = &((unspool_class *)event_class)->dialect_rule;
    uint32_t found = atomic_load_explicit(kept, memory_order_relaxed);
    if (!found) {
        found = find_rule(event_class);
        atomic_store_explicit(kept, found, memory_order_relaxed);
    }
    *dialect = found == NO_RULE ? &no_dialect : dialects[(found >> RULE_BITS) - 1];
    return found == NO_RULE ? NULL : &(*dialect)->rules[found % (1u << RULE_BITS)];
}

usp_meaning usp_meaning_of(const unspool_class *event_class)
{
    usp_meaning meaning = {.name = {"", 0}, .event_class = event_class};
    const usp_dialect_rule *rule = rule_of(event_class, &meaning.dialect);
    if (rule) {
        meaning.kind = rule->kind;
        meaning.variant = rule->variant;
        fits_rule(meaning.dialect, rule, event_class->info.name, &meaning.name);
    }
    return meaning;
}

bool usp_means(const unspool_class *event_class, usp_meaning_kind kind)
{
    const usp_dialect *dialect;
    const usp_dialect_rule *rule = rule_of(event_class, &dialect);
    return (rule ? rule->kind : USP_MEANS_NOTHING) == kind;
}

/* The source's next class from `*index` on, or NULL. */
static const unspool_class *next_class(const unspool_source *source, size_t *index)
{
    *index = USP_MAX(*index, source->classes.first);
    while (*index < source->classes.end) {
        const unspool_class *found = usp_trace_class(source->trace, (*index)++);
        if (found->info.source == source)
            return found;
    }
    return NULL;
}

bool usp_source_has_event(const unspool_class *event_class, const char *name)
{
    size_t index = 0;
    for (const unspool_class *other; (other = next_class(event_class->info.source, &index));)
        if (strcmp(other->info.name, name) == 0)
            return true;
    return false;
}

bool usp_source_tells(const unspool_class *event_class, usp_meaning_kind kind)
{
    size_t index = 0;
    for (const unspool_class *other; (other = next_class(event_class->info.source, &index));)
        if (usp_means(other, kind))
            return true;
    return false;
}

bool usp_source_tells_variant(const unspool_class *event_class, usp_meaning_kind kind,
                              unsigned variant)
{
    size_t index = 0;
    for (const unspool_class *other; (other = next_class(event_class->info.source, &index));)
        if (usp_means(other, kind) && usp_meaning_of(other).variant == variant)
            return true;
    return false;
}

/* ---- Tracers ---- */

const usp_dialect *usp_tracer_of(const unspool_source *source)
{
    const char *tracer = usp_source_text(source, "tracer_name");
    for (size_t i = 0; i < USP_COUNT(dialects); i++) {
        const char *key = dialects[i]->telltale_key;
        if (tracer ? is_listed(dialects[i]->tracers, tracer) : key && usp_source_text(source, key))
            return dialects[i];
    }
    return &no_dialect;
}

const char *usp_source_fact_text(const unspool_source *source, usp_source_fact fact)
{
    const char *text = NULL;
    for (size_t i = 0; !text && i < USP_COUNT(dialects); i++)
        if (dialects[i]->facts[fact])
            text = usp_source_text(source, dialects[i]->facts[fact]);
    return text;
}

bool usp_is_user_tracepoint(const unspool_class *event_class)
{
    for (size_t i = 0; i < USP_COUNT(dialects); i++)
        if (is_listed(dialects[i]->kernel_systems, event_class->info.name))
            return false;
    return strchr(event_class->info.name, ':');
}

bool usp_is_state_event(const unspool_class *event_class)
{
    for (size_t i = 0; i < USP_COUNT(dialects); i++)
        if (is_listed(dialects[i]->state_events, event_class->info.name))
            return true;
    return false;
}

bool usp_is_tracer_library(const char *file_name)
{
    for (size_t i = 0; i < USP_COUNT(dialects); i++)
        if (is_listed(dialects[i]->libraries, file_name))
            return true;
    return false;
}

const char *usp_advice(const unspool_trace *trace, usp_advice_topic topic)
{
    for (size_t i = 0; i < usp_list_count(&trace->sources); i++) {
        const char *advice = usp_tracer_of(usp_list_at(&trace->sources, i))->advice[topic];
        if (advice)
            return advice;
    }
    /* A tracer that never gives its name is known by its events. */
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++) {
        const usp_dialect *dialect;
        rule_of(usp_trace_class(trace, i), &dialect);
        if (!dialect->tracers && dialect->advice[topic])
            return dialect->advice[topic];
    }
    return "";
}
