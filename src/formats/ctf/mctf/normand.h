/* Normand, the notation of a .mctf file's binary parts: text is parsed to items, whose expressions
 * are trees, and the items then generate bytes. A `const char *at` points into the file's text. */
#ifndef USP_FORMATS_CTF_MCTF_NORMAND_H
#define USP_FORMATS_CTF_MCTF_NORMAND_H

#include <iconv.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "formats/ctf/mctf/bounds.h"

#define NORMAND_MAX_DEPTH 128 /* blocks in blocks, macros in macros, and parentheses */
#define NORMAND_ENCODINGS 15

__extension__ typedef __int128 normand_int;
__extension__ typedef unsigned __int128 normand_unsigned;

typedef enum normand_kind {
    NORMAND_UNSET,
    NORMAND_BOOL,
    NORMAND_INT,
    NORMAND_FLOAT,
    NORMAND_STRING
} normand_kind;

typedef struct normand_value {
    normand_kind kind;
    union {
        normand_int integer; /* also a boolean */
        double real;
        struct {
            const char *text; /* valid UTF-8 */
            size_t size;
        };
    };
} normand_value;

/* A label, a variable or a parameter. Each macro has its own, and none expands itself, so a name
 * has one value at a time. */
typedef struct normand_name {
    const char *text;
    normand_value value;
    bool is_label;
    size_t part; /* the last one that defines it, from 1 */
    struct normand_name *next_in_macro, *next_label;
} normand_name;

typedef enum normand_operator {
    NORMAND_CONSTANT,
    NORMAND_NAME,
    NORMAND_OFFSET, /* ICITTE */
    NORMAND_CALL,
    NORMAND_CHOICE, /* first if second else third */
    NORMAND_INDEX,
    NORMAND_SLICE,
    NORMAND_OR,
    NORMAND_AND,
    NORMAND_NOT,
    NORMAND_NEGATE,
    NORMAND_PLUS,
    NORMAND_INVERT,
    NORMAND_LESS,
    NORMAND_LESS_EQUAL,
    NORMAND_GREATER,
    NORMAND_GREATER_EQUAL,
    NORMAND_EQUAL,
    NORMAND_UNEQUAL,
    NORMAND_IN,
    NORMAND_NOT_IN,
    NORMAND_BIT_OR,
    NORMAND_BIT_XOR,
    NORMAND_BIT_AND,
    NORMAND_SHIFT_LEFT,
    NORMAND_SHIFT_RIGHT,
    NORMAND_ADD,
    NORMAND_SUBTRACT,
    NORMAND_MULTIPLY,
    NORMAND_DIVIDE,
    NORMAND_FLOOR_DIVIDE,
    NORMAND_REMAINDER,
    NORMAND_POWER
} normand_operator;

#define NORMAND_MAX_OPERANDS 8

typedef struct normand_node {
    normand_operator op;
    unsigned height, count;
    const char *at;
    union {
        normand_value constant;
        struct {
            normand_name *name;
            size_t slot; /* its place in the expression's list of names */
            struct normand_node *next_name;
        };
        const struct normand_function *function;
    };
    const struct normand_node *operands[];
} normand_node;

typedef struct normand_expression {
    normand_node *root;
    normand_node *names;
    size_t name_count;
    struct normand_expression *next; /* among a macro's arguments */
} normand_expression;

typedef enum normand_order {
    NORMAND_NO_ORDER,
    NORMAND_LITTLE,
    NORMAND_BIG
} normand_order;

typedef enum normand_item_kind {
    NORMAND_BYTES,
    NORMAND_NUMBER,
    NORMAND_ULEB128,
    NORMAND_SLEB128,
    NORMAND_TEXT,
    NORMAND_GROUP,
    NORMAND_CONDITION,
    NORMAND_REPETITION,
    NORMAND_TRANSFORMATION,
    NORMAND_EXPANSION,
    /* From here on, an item cannot be followed by `*`. */
    NORMAND_DEFINITION,
    NORMAND_SET_ORDER,
    NORMAND_SET_OFFSET,
    NORMAND_ALIGNMENT,
    NORMAND_FILLING,
    NORMAND_LABEL,
    NORMAND_ASSIGNMENT
} normand_item_kind;

typedef struct normand_block {
    struct normand_item *first;
    normand_name *labels; /* those defined right in it */
} normand_block;

typedef struct normand_macro {
    const char *name;
    normand_name *names; /* all that it uses */
    normand_name **parameters;
    size_t parameter_count;
    normand_block body;
} normand_macro;

typedef struct normand_item {
    normand_item_kind kind;
    normand_order order;
    uint8_t padding;
    const char *at;
    uint64_t number; /* a size or an alignment in bytes, an offset, or an encoding */
    normand_expression *expression;
    union {
        size_t first_byte; /* in the constants */
        normand_name *name;
        const normand_macro *macro;
        const struct normand_transformation *transformation;
    };
    normand_block body, otherwise;
    struct normand_item *next;
} normand_item;

/* The state of one file. Labels and variables carry over from part to part. */
typedef struct normand {
    const char *path, *text; /* of the whole file, for messages */
    mctf_limits limits;
    unspool_error *error;
    usp_arena arena;
    usp_buffer constants;
    usp_name_map names;
    iconv_t encoders[NORMAND_ENCODINGS];
    size_t part;
    uint64_t steps, bytes; /* spent so far */
} normand;

/* Reads the text of one part. The byte at `end` may be looked at, and is no letter or digit. */
typedef struct normand_parser {
    normand *file;
    const char *at, *end;
    usp_name_map *names;
    normand_macro *macro; /* being defined */
    usp_name_map macros;
    unsigned depth;
} normand_parser;

/* ---- scanner.c ---- */

usp_place normand_place(const normand *file, const char *at);
unspool_status normand_fail(normand *file, const char *at, const char *format, ...)
    USP_PRINTF(3, 4);
/* Counts work, and checks the limits on it and on the arena. */
unspool_status normand_spend(normand *file, const char *at, uint64_t steps);
unspool_status normand_enter(normand *file, const char *at, unsigned depth);
/* "expected WHAT, found ...". */
unspool_status normand_expected(normand_parser *parser, const char *what);
/* Passes white space and comments, and with `symbols` also the signs that only aid reading. */
void normand_skip(normand_parser *parser, bool symbols);
bool normand_take(normand_parser *parser, const char *text);
/* The same, but only if no letter, digit or underscore follows. */
bool normand_take_word(normand_parser *parser, const char *word);
/* The length of the letters, digits and underscores here; as a name, 0 if a digit is first. */
size_t normand_word(const normand_parser *parser);
size_t normand_name_length(const normand_parser *parser);
/* Takes the name that is here, and finds or makes it. */
unspool_status normand_take_name(normand_parser *parser, normand_name **name);
/* Returns the value of a digit in base 36, or 36 if the character is no digit. */
unsigned normand_digit(char character);
/* False if there is no digit or a wrong one, or if the number needs more than 127 bits. */
bool normand_digits(const char *digits, size_t count, unsigned base, normand_int *value);

/* ---- expression.c ---- */

/* Parses an expression, and stops before the first character that cannot continue it. That
 * character should be `closer`. */
unspool_status normand_parse_expression(normand_parser *parser, char closer,
                                        normand_expression **expression);
unspool_status normand_constant_expression(normand_parser *parser, const char *at,
                                           normand_value value, normand_expression **expression);
unspool_status normand_name_expression(normand_parser *parser, normand_expression **expression);
/* A number in Python's notation. */
unspool_status normand_parse_number(normand_parser *parser, normand_value *value);

/* ---- evaluate.c ---- */

typedef struct normand_scope {
    normand *file;
    const normand_value *values; /* of the expression's names, by slot */
    uint64_t offset;
} normand_scope;

unspool_status normand_evaluate(const normand_scope *scope, const normand_node *node,
                                normand_value *result);
unspool_status normand_operate(normand *file, const char *at, normand_operator op, normand_value a,
                               normand_value b, normand_value *result);
/* Moves a buffer's content into a value, and frees the buffer. */
unspool_status normand_keep_string(normand *file, const char *at, usp_buffer *text,
                                   normand_value *result);
bool normand_truth(normand_value value);
const char *normand_kind_name(normand_kind kind);

static inline normand_value normand_integer(normand_int integer)
{
    return (normand_value){.kind = NORMAND_INT, .integer = integer};
}

static inline normand_value normand_float(double real)
{
    return (normand_value){.kind = NORMAND_FLOAT, .real = real};
}

static inline normand_value normand_boolean(bool truth)
{
    return (normand_value){.kind = NORMAND_BOOL, .integer = truth};
}

static inline bool normand_is_integer(normand_value value)
{
    return value.kind == NORMAND_INT || value.kind == NORMAND_BOOL;
}

static inline double normand_real(normand_value value)
{
    return value.kind == NORMAND_FLOAT ? value.real : (double)value.integer;
}

/* ---- functions.c ---- */

/* `owner` is "", "math." or, for a string's method, "str.". Gives NULL if there is none. */
const struct normand_function *normand_find_function(const char *owner, const char *name,
                                                     size_t length);
unspool_status normand_call(normand *file, const normand_node *node, const normand_value *arguments,
                            normand_value *result);
/* As Python's str() spells it. */
void normand_append_value(usp_buffer *out, normand_value value);
/* False if `code` is no Unicode scalar value. */
bool normand_append_character(usp_buffer *out, normand_int code);
size_t normand_character_count(normand_value string);

/* ---- encodings.c ---- */

/* Takes an encoding's name, such as u16le; with `all`, also latin1 to latin10. */
bool normand_take_encoding(normand_parser *parser, bool all, uint64_t *encoding);
unspool_status normand_encode(normand *file, const char *at, uint64_t encoding, const char *text,
                              size_t size, usp_buffer *out);
const struct normand_transformation *normand_take_transformation(normand_parser *parser);
void normand_transform(const struct normand_transformation *how, const uint8_t *bytes, size_t size,
                       usp_buffer *out);

/* ---- items.c and generate.c ---- */

unspool_status normand_parse(normand *file, const char *begin, const char *end,
                             normand_block *root);
unspool_status normand_generate(normand *file, const normand_block *root, usp_buffer *out);

#endif
