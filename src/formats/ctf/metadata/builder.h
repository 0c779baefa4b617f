/* What the two parsers share: they declare draft types and classes here, and ctf_finish() binds,
 * checks and seals them. A failure fills the error and leaves through ctf_guard(), so whatever a
 * step allocates must belong to the builder or to the guard's caller. */
#ifndef USP_FORMATS_CTF_METADATA_BUILDER_H
#define USP_FORMATS_CTF_METADATA_BUILDER_H

#include <setjmp.h>

#include "base/map.h"
#include "formats/ctf/metadata/names.h"
#include "formats/ctf/metadata/schema.h"

/* Each spelling exists once, so names compare by address. */
typedef struct ctf_name {
    struct ctf_name *same_hash;
    uint32_t size;
    uint32_t list, position; /* the last list that ctf_name_repeats() saw it in, and where */
    uint32_t binding;        /* TSDL: its innermost declaration, counted from 1 */
    uint8_t keyword;         /* TSDL: a tsdl_keyword */
    char text[];
} ctf_name;

/* The path to the field that holds a length or a selector. */
typedef struct ctf_location {
    size_t at;
    bool absolute;
    ctf_scope origin; /* if absolute */
    size_t ups;       /* CTF 2: how many levels to go up first */
    uint32_t home;    /* TSDL: the body that declares the first step, or 0 */
    size_t step_count;
    ctf_name **steps;
} ctf_location;

/* A type as declared. Every use shares it, until ctf_own() copies it for one use. */
typedef struct ctf_draft {
    unspool_type type; /* its children are drafts too */
    const ctf_location *location;
    ctf_name **names;   /* of the members or labels, as spelled */
    ctf_name *clock;    /* TSDL: the clock that it is mapped to */
    uint32_t fields;    /* its fields, itself included; saturates */
    uint32_t body;      /* TSDL: numbers the structure's declaration */
    uint32_t max_align; /* of all inside it */
    uint8_t depth;
    bool owned;
    bool contextual;     /* it or a part has a location, a role or a clock */
    bool is_character;   /* TSDL: an array of these is text */
    bool untagged;       /* TSDL: a variant without a tag, or an array of such */
    bool native_order;   /* TSDL: it has the trace's byte order */
    bool needs_signed;   /* CTF 2: a selector range is below zero */
    bool needs_unsigned; /* CTF 2: a selector range is above INT64_MAX */
} ctf_draft;

/* Keys that several classes share never collide with those that each class numbers for itself. */
typedef struct ctf_key_pool {
    uint64_t shared[USP_MAX_KEYS / 64 + 1];
    unsigned highest;
} ctf_key_pool;

typedef struct ctf_stream_draft {
    ctf_stream_class made;
    size_t at;
    usp_clock *default_clock;
    unsigned roles; /* of all its fields and those of its events */
    bool bound;
    bool context_uses_header;
    unsigned last_packet_key;
    ctf_key_pool event_keys;
} ctf_stream_draft;

typedef struct ctf_event_draft {
    unspool_class made;
    size_t at;
    ctf_stream_draft *stream;
    unsigned last_key;
    bool has_stream_id;
    bool uses_header;
} ctf_event_draft;

typedef struct ctf_pending_member {
    ctf_name *name; /* NULL for an unnamed option */
    usp_member member;
} ctf_pending_member;

typedef struct ctf_pending_range {
    ctf_name *label;
    usp_range range;
} ctf_pending_range;

typedef struct ctf_builder {
    ctf_schema *schema;
    const char *path;
    const usp_listener *listener;
    unspool_error *error;
    jmp_buf *escape;
    unspool_status status;
    size_t warnings, declarations;
    uint64_t fields;
    uint32_t lists;

    usp_map names;          /* by hash */
    usp_name_map relations; /* see ctf_related() */
    usp_map streams_by_id;
    USP_VECTOR(ctf_pending_member) members; /* of the compounds that are open, innermost last */
    USP_VECTOR(ctf_pending_range) ranges;   /* of the labels being read */
    USP_VECTOR(ctf_stream_draft *) streams; /* these four in declared order */
    USP_VECTOR(ctf_event_draft *) events;
    USP_VECTOR(usp_clock *) clocks;
    USP_VECTOR(unspool_env_entry) env;

    size_t trace_at;
    ctf_key_pool packet_keys;
} ctf_builder;

/* Runs `step`, and returns UNSPOOL_OK or the failure that ended it. */
unspool_status ctf_guard(ctf_builder *builder, void (*step)(void *context), void *context);
void ctf_builder_free(ctf_builder *builder);

/* Each `at` is an offset in the schema's text. */
_Noreturn void ctf_refuse(ctf_builder *builder, unspool_status code, size_t at, const char *format,
                          ...) USP_PRINTF(4, 5);
#define ctf_invalid(builder, ...) ctf_refuse((builder), UNSPOOL_ERROR_FORMAT, __VA_ARGS__)
_Noreturn void ctf_out_of_memory(ctf_builder *builder);
void ctf_warn(ctf_builder *builder, size_t at, const char *format, ...) USP_PRINTF(3, 4);
/* Reports that the text ends inside the declaration at `at`, which is left out. */
void ctf_report_cut(ctf_builder *builder, size_t at);
/* This counts lines, so it is for messages only. */
usp_place ctf_place(const ctf_builder *builder, size_t at);

void *ctf_allocate(ctf_builder *builder, size_t count, size_t size);
char *ctf_copy_text(ctf_builder *builder, const char *text, size_t size);
#define CTF_NEW(builder, type) ((type *)ctf_allocate((builder), 1, sizeof(type)))
#define CTF_NEW_ARRAY(builder, type, count) ((type *)ctf_allocate((builder), (count), sizeof(type)))
#define CTF_PUSH(builder, vector, ...)                                                             \
    (USP_PUSH((vector), __VA_ARGS__) ? (void)0 : ctf_out_of_memory(builder))

/* These count towards CTF_MAX_DECLARATIONS and CTF_MAX_FIELDS, and check USP_MAX_NESTING. */
void ctf_count_declaration(ctf_builder *builder, size_t at);
void ctf_count_fields(ctf_builder *builder, uint64_t count, size_t at);
void ctf_check_depth(ctf_builder *builder, size_t depth, size_t at);
uint32_t ctf_check_alignment(ctf_builder *builder, uint64_t bits, size_t at);

ctf_name *ctf_intern(ctf_builder *builder, const char *text, size_t size, size_t at);
/* Whether `name` was already seen in `list`; if not, stores its `position`. Each list gets its
 * number from ++builder->lists. */
bool ctf_name_repeats(ctf_name *name, uint32_t list, size_t position);
/* A map from an owner and a name to any pointer. The lookup returns NULL if there is no entry. */
void *ctf_related(const ctf_builder *builder, const void *owner, const ctf_name *name);
void ctf_relate(ctf_builder *builder, const void *owner, const ctf_name *name, void *value);

USP_INLINE ctf_draft *ctf_draft_of(unspool_type *type)
{
    return (ctf_draft *)type;
}

ctf_draft *ctf_new_draft(ctf_builder *builder, unspool_kind kind, size_t at);
/* An array or an optional. */
ctf_draft *ctf_new_wrapper(ctf_builder *builder, unspool_kind kind, ctf_draft *element, size_t at);
void ctf_add_member(ctf_builder *builder, ctf_name *name, usp_member member, size_t at);
/* A structure or a variant, which takes the pending members from `first` on. */
ctf_draft *ctf_new_compound(ctf_builder *builder, unspool_kind kind, size_t first, size_t at);
void ctf_add_label_range(ctf_builder *builder, ctf_name *label, usp_range range, size_t at);
/* Takes the pending ranges, merged by label in the order in which the labels first appear. */
void ctf_set_labels(ctf_builder *builder, ctf_draft *draft);
void ctf_set_location(ctf_draft *draft, const ctf_location *location);
/* The index of a member or a label by its spelling, or SIZE_MAX. */
size_t ctf_find_name(ctf_builder *builder, const ctf_draft *draft, const ctf_name *name);
/* Copies the type in `slot` if it is shared, so that this one use can change it. The type that
 * holds the slot must be unshared already. */
ctf_draft *ctf_own(ctf_builder *builder, unspool_type **slot);

/* A later entry replaces an earlier one of its name. */
void ctf_set_env(ctf_builder *builder, ctf_name *name, const char *text, int64_t number);
const unspool_env_entry *ctf_find_env(const ctf_builder *builder, const ctf_name *name);
void ctf_add_clock(ctf_builder *builder, ctf_name *id, usp_clock *clock, size_t at);
usp_clock *ctf_find_clock(const ctf_builder *builder, const ctf_name *id);
void ctf_add_stream(ctf_builder *builder, ctf_stream_draft *stream);
ctf_event_draft *ctf_add_event(ctf_builder *builder, size_t at);
/* Checks that a scope's type is a structure, and counts its fields. */
unspool_type *ctf_scope_type(ctf_builder *builder, ctf_draft *draft, ctf_scope scope, size_t at);
/* Where the type of a scope is kept; NULL if it needs a `stream` or an `event` that is NULL. */
unspool_type **ctf_scope_slot(ctf_builder *builder, ctf_stream_draft *stream,
                              ctf_event_draft *event, ctf_scope scope);
const char *ctf_uuid_text(ctf_builder *builder, const uint8_t uuid[16]);

/* The two parsers. Each adds every event class to its stream class. */
unspool_status ctf_parse_tsdl(ctf_builder *builder, bool packetized);
unspool_status ctf_parse_json(ctf_builder *builder);
/* Turns the locations in one scope into keys, and returns the roles found in it. */
unsigned ctf_bind(ctf_builder *builder, ctf_stream_draft *stream, ctf_event_draft *event,
                  ctf_scope scope);
unspool_status ctf_finish(ctf_builder *builder);

#endif
