/* The TSDL parser's state and parts. It reads the text once, straight into drafts. */
#ifndef USP_FORMATS_CTF_METADATA_TSDL_H
#define USP_FORMATS_CTF_METADATA_TSDL_H

#include "formats/ctf/metadata/builder.h"

/* Other tokens are their own character. */
enum {
    TSDL_END = 0,
    TSDL_WORD = 256,
    TSDL_NUMBER,
    TSDL_TEXT,
    TSDL_TYPE_ASSIGN, /* := */
    TSDL_ELLIPSIS
};

typedef enum tsdl_keyword {
    TSDL_NO_KEYWORD,
    TSDL_C_TYPE, /* `unsigned`, `long` and the like, which only make up the names of aliases */
    TSDL_CONST,
    TSDL_STRUCT,
    TSDL_VARIANT,
    TSDL_ENUM,
    TSDL_INTEGER,
    TSDL_FLOATING_POINT,
    TSDL_STRING,
    TSDL_ALIGN,
    TSDL_TYPEDEF,
    TSDL_TYPEALIAS,
    TSDL_TRACE,
    TSDL_STREAM,
    TSDL_EVENT,
    TSDL_ENV,
    TSDL_CLOCK,
    TSDL_CALLSITE
} tsdl_keyword;

typedef struct tsdl_token {
    int kind;
    size_t at;
    ctf_name *word;
    uint64_t number;
} tsdl_token;

/* The right side of `=`: a number, a string, or words joined by dots. */
typedef struct tsdl_value {
    int kind;
    size_t at;
    bool negative;
    uint64_t magnitude;
    const char *text;
} tsdl_value;

/* The name spaces. One name may have a meaning in each of them. */
typedef enum tsdl_space {
    TSDL_ALIASES,
    TSDL_STRUCTS,
    TSDL_VARIANTS,
    TSDL_ENUMS,
    TSDL_MEMBERS
} tsdl_space;

typedef struct tsdl_binding {
    ctf_name *name;
    ctf_draft *draft;
    uint32_t shadowed; /* the name's binding before this one */
    uint32_t body;
    tsdl_space space;
} tsdl_binding;

/* The state to restore at a closing brace. */
typedef struct tsdl_outer {
    size_t binding_count;
    uint32_t body;
} tsdl_outer;

typedef struct tsdl_env_length {
    ctf_draft *array;
    ctf_name *entry;
    size_t at;
} tsdl_env_length;

typedef struct tsdl_parser {
    ctf_builder *builder;
    const char *text, *next, *end;
    tsdl_token token;
    ctf_name *recent_words[512]; /* saves most of the hashing */
    usp_buffer literal;          /* the value of the last TSDL_TEXT token */
    usp_buffer joined;           /* a name of several words being put together */

    USP_VECTOR(tsdl_binding) bindings;
    uint32_t body, bodies; /* the number of the innermost braces, and of the latest */
    size_t depth;
    usp_name_map integers; /* by the text between their braces, which tracers repeat a lot */
    ctf_draft *string;     /* the one type of all strings */

    /* These are resolved at the end, since the blocks that they depend on may come later. */
    USP_VECTOR(ctf_draft *) native;
    USP_VECTOR(tsdl_env_length) env_lengths;
    bool has_trace;

    size_t declaration_at, whole_events; /* as at the start of the latest top-level declaration */
} tsdl_parser;

/* tsdl_lexer.c */
/* The value of a hexadecimal digit, or 16. */
unsigned tsdl_digit(char c);
void tsdl_start(tsdl_parser *parser);
void tsdl_advance(tsdl_parser *parser);
_Noreturn void tsdl_expected(tsdl_parser *parser, const char *what);
void tsdl_expect(tsdl_parser *parser, char punctuation);
ctf_name *tsdl_word(tsdl_parser *parser, const char *what);
/* The first function adds a word to `joined`. The second returns the joined name, and empties the
 * buffer. */
void tsdl_join(tsdl_parser *parser, char separator, const char *word);
ctf_name *tsdl_joined(tsdl_parser *parser);
ctf_name *tsdl_dotted_name(tsdl_parser *parser, const char *what);
tsdl_value tsdl_read_value(tsdl_parser *parser);
/* These refuse a value of another kind for the attribute `name`. */
uint64_t tsdl_unsigned(tsdl_parser *parser, tsdl_value value, const char *name);
int64_t tsdl_signed(tsdl_parser *parser, tsdl_value value, const char *name);
bool tsdl_boolean(tsdl_parser *parser, tsdl_value value, const char *name);
const char *tsdl_text(tsdl_parser *parser, tsdl_value value, const char *name);
/* The index of an attribute in the NULL-ended `known`, or -1 after a warning. `seen` has a bit for
 * each, to refuse one that is given twice. */
int tsdl_attribute(tsdl_parser *parser, const ctf_name *name, size_t at, const char *const *known,
                   unsigned *seen);

USP_INLINE bool tsdl_accept(tsdl_parser *parser, int kind)
{
    if (parser->token.kind != kind)
        return false;
    tsdl_advance(parser);
    return true;
}

USP_INLINE tsdl_keyword tsdl_keyword_here(const tsdl_parser *parser)
{
    return parser->token.kind == TSDL_WORD ? parser->token.word->keyword : TSDL_NO_KEYWORD;
}

/* tsdl_scalars.c. The first three start after their keyword. */
ctf_draft *tsdl_integer(tsdl_parser *parser);
ctf_draft *tsdl_float(tsdl_parser *parser);
ctf_draft *tsdl_string(tsdl_parser *parser);
/* Reads the labels in braces. */
ctf_draft *tsdl_enumerators(tsdl_parser *parser, const ctf_draft *container);
ctf_draft *tsdl_copy(tsdl_parser *parser, const ctf_draft *draft);
/* Gives false for the trace's own order. */
bool tsdl_byte_order(tsdl_parser *parser, tsdl_value value, bool *big_endian);

/* tsdl_types.c */
tsdl_outer tsdl_open_body(tsdl_parser *parser);
void tsdl_close_body(tsdl_parser *parser, tsdl_outer outer);
ctf_draft *tsdl_type(tsdl_parser *parser);
/* Reads a `typedef` or a `typealias` through its semicolon, if one starts here. */
bool tsdl_alias_declaration(tsdl_parser *parser);
/* Reads types that are declared for their names alone, through the semicolon. */
void tsdl_type_declaration(tsdl_parser *parser);

/* tsdl_roles.c: gives the special names and the mapped integers their roles. */
void tsdl_assign_roles(ctf_builder *builder);

#endif
