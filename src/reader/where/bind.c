/* An expression bound to one class is a graph of tests, each of which names the next for both of
 * its answers. `!`, `&&` and `||` thus cost nothing, and a test that the class alone answers, as
 * one of a missing field, is left out. The graph ends in `accept`, or in NULL to reject. */
#include "reader/attribution.h"
#include "reader/where/compare.h"

/* A field of the class, or else a fact about the event's thread. */
typedef struct side {
    const unspool_field *field;
    usp_thread_fact fact;
} side;

static const side NO_SIDE = {NULL, USP_THREAD_FACT_COUNT};

struct usp_predicate {
    enum {
        IN_RANGE,   /* an integer that every event has, against a whole number */
        HAS_LABEL,  /* the same against a label */
        PLAIN_TEXT, /* UTF-8 that every event has, against quoted text */
        GENERAL
    } way;
    const usp_predicate *if_true, *if_false;
    const usp_test *test;
    side left, right;
    uint64_t low, span;
    const usp_label **labels; /* those that the test asks about, ended by NULL */
};

static const usp_predicate accept = {0};

typedef struct binder {
    usp_arena *arena;
    const unspool_class *event_class;
} binder;

static const usp_predicate *keep(const binder *b, usp_predicate step, bool negated)
{
    if (negated) {
        const usp_predicate *if_true = step.if_true;
        step.if_true = step.if_false;
        step.if_false = if_true;
    }
    return usp_arena_copy(b->arena, &step, sizeof step);
}

static const usp_predicate *bind_range(const binder *b, usp_predicate step)
{
    const usp_test *test = step.test;
    bool is_signed = step.left.field->type->kind == UNSPOOL_SIGNED;
    usp_wide least = is_signed ? INT64_MIN : 0;
    usp_wide most = is_signed ? (usp_wide)INT64_MAX : (usp_wide)UINT64_MAX;
    bool negated = test->relation == USP_UNEQUAL || test->relation == USP_TRUTHY;
    unsigned relation = negated ? USP_EQUAL : test->relation;
    usp_wide constant = test->right.integer, strict = !(relation & USP_EQUAL);
    usp_wide low = relation & USP_LESS ? least : USP_MAX(least, constant + strict);
    usp_wide high = relation & USP_GREATER ? most : USP_MIN(most, constant - strict);
    if (low > high)
        return negated ? step.if_true : step.if_false;
    step.way = IN_RANGE;
    step.low = (uint64_t)low;
    step.span = (uint64_t)(high - low);
    return keep(b, step, negated);
}

static const usp_predicate *bind_labels(const binder *b, usp_predicate step)
{
    const unspool_type *type = step.left.field->type;
    bool negated = step.test->relation == USP_UNEQUAL;
    size_t count = 0;
    for (size_t i = 0; i < type->label_count; i++)
        count += usp_label_is_meant(step.test, &type->labels[i]);
    if (!count)
        return negated ? step.if_true : step.if_false;
    step.way = HAS_LABEL;
    step.labels = USP_NEW_ARRAY(b->arena, const usp_label *, count + 1);
    for (size_t i = 0, at = 0; step.labels && at < count; i++)
        if (usp_label_is_meant(step.test, &type->labels[i]))
            step.labels[at++] = &type->labels[i];
    return keep(b, step, negated);
}

static bool exists(side operand)
{
    return operand.field || operand.fact != USP_THREAD_FACT_COUNT;
}

/* NULL if it depends on the event, or there is no such operand. */
static const unspool_type *type_of(side operand)
{
    return operand.field     ? operand.field->type
           : exists(operand) ? usp_thread_fact_type(operand.fact)
                             : NULL;
}

static side look_up(const binder *b, usp_operand *operand)
{
    side found = {unspool_class_field(b->event_class, operand->text.bytes),
                  usp_thread_fact_at(operand->text.bytes)};
    operand->found |= exists(found);
    return found;
}

static bool has_two_fields(const usp_test *test)
{
    return test->relation != USP_TRUTHY && test->right.kind == USP_OPERAND_FIELD;
}

unsigned usp_where_thread_facts(const usp_where *where)
{
    unsigned facts = 0;
    for (const usp_test *test = where->tests; test; test = test->next) {
        facts |= 1u << usp_thread_fact_at(test->left.text.bytes);
        if (has_two_fields(test))
            facts |= 1u << usp_thread_fact_at(test->right.text.bytes);
    }
    return facts & ~(1u << USP_THREAD_FACT_COUNT);
}

static const usp_predicate *bind_test(const binder *b, usp_test *test, const usp_predicate *if_true,
                                      const usp_predicate *if_false)
{
    bool two_fields = has_two_fields(test);
    usp_predicate step = {.way = GENERAL,
                          .if_true = if_true,
                          .if_false = if_false,
                          .test = test,
                          .left = look_up(b, &test->left),
                          .right = two_fields ? look_up(b, &test->right) : NO_SIDE};
    if (!exists(step.left) || (two_fields && !exists(step.right)))
        return if_false;
    const unspool_type *type = type_of(step.left), *other = type_of(step.right);
    if (type && (other || !two_fields) && !usp_types_compare(test, type, other))
        return if_false;
    test->comparable = true;
    if (if_true == if_false)
        return if_true;

    const unspool_field *field = step.left.field;
    bool always_there = field && field->reached == type && !field->rest_count;
    bool to_text = test->right.kind == USP_OPERAND_TEXT;
    if (always_there && type->kind < UNSPOOL_FLOAT) {
        if (to_text)
            return bind_labels(b, step);
        if (test->relation == USP_TRUTHY || test->right.kind == USP_OPERAND_INTEGER)
            return bind_range(b, step);
    }
    if (always_there && to_text && type->kind == UNSPOOL_STRING && type->encoding == USP_UTF8)
        step.way = PLAIN_TEXT;
    return keep(b, step, false);
}

static const usp_predicate *bind(const binder *b, const usp_condition *condition,
                                 const usp_predicate *if_true, const usp_predicate *if_false)
{
    if (condition->kind == USP_CONDITION_TEST)
        return bind_test(b, condition->test, if_true, if_false);
    if (condition->kind == USP_CONDITION_NOT)
        return bind(b, condition->last_child, if_false, if_true);
    bool all = condition->kind == USP_CONDITION_ALL;
    const usp_predicate *rest = all ? if_true : if_false;
    for (const usp_condition *child = condition->last_child; child; child = child->previous)
        rest = all ? bind(b, child, rest, if_false) : bind(b, child, if_true, rest);
    return rest;
}

unspool_status usp_where_bind(usp_where *where, const unspool_class *event_class,
                              const usp_predicate **predicate, unspool_error *error)
{
    *predicate = bind(&(binder){&where->arena, event_class}, where->root, &accept, NULL);
    return where->arena.failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

static bool has_label(const usp_predicate *step, const unspool_event *event)
{
    uint64_t value = usp_read_integer(event, step->left.field);
    for (const usp_label **label = step->labels; *label; label++)
        if (usp_label_applies(step->left.field->type, *label, value))
            return true;
    return false;
}

static bool read_side(const unspool_event *event, side operand, unspool_value *value)
{
    return operand.field ? unspool_read(event, operand.field, value)
                         : usp_read_thread_fact(event, operand.fact, value);
}

static USP_NOINLINE bool passes_slowly(const usp_predicate *step, const unspool_event *event)
{
    if (step->way == HAS_LABEL)
        return has_label(step, event);
    if (step->way == PLAIN_TEXT)
        return usp_text_satisfies(step->test, usp_read_text(event, step->left.field));
    unspool_value left, right;
    bool has_right = exists(step->right);
    return read_side(event, step->left, &left) &&
           (!has_right || read_side(event, step->right, &right)) &&
           usp_values_satisfy(step->test, &left, has_right ? &right : NULL);
}

bool usp_predicate_holds(const usp_predicate *predicate, const unspool_event *event)
{
    const usp_predicate *step = predicate;
    while (step && step != &accept) {
        bool passes = step->way == IN_RANGE
                          ? usp_read_integer(event, step->left.field) - step->low <= step->span
                          : passes_slowly(step, event);
        step = passes ? step->if_true : step->if_false;
    }
    return step;
}
