/* A parsed expression. It knows no event class. */
#ifndef USP_READER_WHERE_SYNTAX_H
#define USP_READER_WHERE_SYNTAX_H

#include "base/buffer.h"
#include "model/field.h"
#include "reader/where/where.h"

#define USP_WHERE_MAX_DEPTH 64 /* of parentheses and `!` */
#define USP_WHERE_MAX_TESTS 4096

/* A relation is the set of outcomes for which it holds. */
enum {
    USP_LESS = 1 << 0,
    USP_EQUAL = 1 << 1,
    USP_GREATER = 1 << 2,
    USP_UNORDERED = 1 << 3, /* a NaN, or a label that does not apply */
    USP_UNEQUAL = USP_LESS | USP_GREATER | USP_UNORDERED,
    USP_GLOB = 1 << 4,
    USP_TRUTHY = 1 << 5 /* a field alone */
};

__extension__ typedef __int128 usp_wide;

typedef struct usp_operand {
    enum {
        USP_OPERAND_FIELD,
        USP_OPERAND_INTEGER,
        USP_OPERAND_REAL,
        USP_OPERAND_TEXT
    } kind;
    usp_text text; /* a field's path or the text; also terminated */
    usp_wide integer;
    /* A real constant is kept in each precision, and compared in that of the field, so that 0.1
     * equals a traced 0.1. */
    float as_float;
    double as_double;
    long double as_written;
    bool found; /* some class that was bound has this field */
} usp_operand;

/* The left operand is always a field. */
typedef struct usp_test {
    usp_operand left, right;
    unsigned relation;
    bool comparable; /* in some class that was bound */
    struct usp_test *next;
} usp_test;

typedef struct usp_condition {
    enum {
        USP_CONDITION_TEST,
        USP_CONDITION_NOT,
        USP_CONDITION_ALL,
        USP_CONDITION_ANY
    } kind;
    usp_test *test;
    struct usp_condition *last_child, *previous;
} usp_condition;

struct usp_where {
    usp_arena arena;
    usp_condition *root;
    usp_test *tests; /* in written order */
};

#endif
