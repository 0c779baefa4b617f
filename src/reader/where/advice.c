/* Warns of comparisons that can never hold, since a typing error would otherwise select nothing in
 * silence. */
#include "base/nearest.h"
#include "reader/where/syntax.h"

#define MAX_WARNINGS 10

typedef struct nearest_name {
    const char *wrong, *name;
    size_t distance;
} nearest_name;

static void search_type(nearest_name *nearest, const unspool_type *type)
{
    const unspool_type *child;
    const char *name;
    for (size_t i = 0; type && (child = unspool_type_child(type, i, &name)); i++) {
        size_t distance = name ? unspool_edit_distance(nearest->wrong, name) : SIZE_MAX;
        if (distance < nearest->distance)
            *nearest = (nearest_name){nearest->wrong, name, distance};
        search_type(nearest, child);
    }
}

/* Returns the member name that is nearest to the path's last name. Returns NULL if none is near, or
 * if that name exists. */
static const char *suggest(const unspool_trace *trace, const char *path)
{
    const char *dot = strrchr(path, '.');
    nearest_name nearest = {.wrong = dot ? dot + 1 : path};
    nearest.distance = strlen(nearest.wrong) / 4 + 2;
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++)
        for (size_t scope = 0; scope < USP_SCOPE_COUNT; scope++)
            search_type(&nearest, usp_trace_class(trace, i)->scopes[scope]);
    return nearest.distance ? nearest.name : NULL;
}

static const char *find_owner(const unspool_trace *trace, const char *path)
{
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++)
        if (unspool_class_field(usp_trace_class(trace, i), path))
            return usp_trace_class(trace, i)->info.name;
    return NULL;
}

static void warn_missing(const usp_test *test, const usp_operand *operand,
                         const unspool_trace *trace, const usp_listener *listener)
{
    const char *path = operand->text.bytes, *nearest = suggest(trace, path);
    usp_buffer advice = {0};
    const char *owner = find_owner(trace, path);
    if (owner)
        usp_append_format(&advice, "; '%s' has one, but is not selected", owner);
    else if (nearest)
        usp_append_format(&advice, "; did you mean '%s'?", nearest);
    if (operand == &test->right)
        usp_append_format(&advice, " (as text it needs quotes: \"%s\")", path);
    usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE("--where"),
               "no selected event has a field '%s'%s", path, usp_buffer_string(&advice));
    usp_buffer_free(&advice);
}

void usp_where_warn_unknown(const usp_where *where, const unspool_trace *trace,
                            const usp_listener *listener)
{
    size_t warnings = 0;
    for (const usp_test *test = where->tests; test && warnings < MAX_WARNINGS; test = test->next) {
        if (test->comparable)
            continue;
        warnings++;
        const usp_operand *right = &test->right;
        if (!test->left.found)
            warn_missing(test, &test->left, trace, listener);
        else if (right->kind == USP_OPERAND_FIELD && !right->found)
            warn_missing(test, right, trace, listener);
        else
            usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE("--where"),
                       "in no selected event can '%s' be compared with %s", test->left.text.bytes,
                       right->kind == USP_OPERAND_FIELD  ? right->text.bytes
                       : right->kind == USP_OPERAND_TEXT ? "text"
                                                         : "a number");
    }
}
