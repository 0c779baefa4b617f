/* A template is a class's line, compiled to literals and the few operations between them. The same
 * operations serve Babeltrace's text and JSON Lines; only the literals differ. */
#ifndef USP_EXPORT_TEXT_TEMPLATE_H
#define USP_EXPORT_TEXT_TEMPLATE_H

#include "base/map.h"
#include "export/text/annotator.h"
#include "export/text/composer.h"
#include "model/plan.h"

typedef enum usp_op_code {
    USP_OP_END, /* moves the base by `offset` */
    /* Each of these reads and writes a common kind of field in one step. The codes for numbers must
     * stay first. They need a base on a byte boundary, and a number that one load can read. */
    USP_OP_UNSIGNED,
    USP_OP_SIGNED,
    USP_OP_HEXADECIMAL,
    USP_OP_BIG_UNSIGNED,
    USP_OP_BIG_HEXADECIMAL,
    /* Decimals at any bit, as in packed layouts; little-endian, and of 57 bits at most. */
    USP_OP_PACKED_UNSIGNED,
    USP_OP_PACKED_SIGNED,
    /* UTF-8, at a byte. */
    USP_OP_FIXED_TEXT,
    USP_OP_TERMINATED_TEXT,
    /* Any other scalar is first loaded, and then written by the operations that follow. */
    USP_OP_LOAD_NUMBER,
    USP_OP_LOAD_SCALAR,
    USP_OP_VALUE,
    USP_OP_LABELS,
    USP_OP_LITERAL, /* the start of one that is longer than a block */
    USP_OP_ALIGN,
    USP_OP_SKIP,
    USP_OP_ARRAY,
    USP_OP_INDEXED_ARRAY,
    USP_OP_CHOICE,
    USP_OP_SEPARATOR, /* before a member that may turn out to be the first */
    USP_OP_ANNOTATION
} usp_op_code;

/* Writes its literal, and then does what its code says at `offset` bits from the base. */
typedef struct usp_op {
    char literal[USP_LITERAL_BLOCK];
    uint8_t literal_size;
    uint8_t code;       /* a usp_op_code */
    uint8_t spare_bits; /* 64 less the number's size */
    uint8_t raise;      /* the shift that brings the number to the top of its load */
    uint32_t byte;      /* of that load, or of a string, from the base */
    uint64_t offset;
    const unspool_type *type;
    union {
        uint32_t align;
        bool shows_names;
        const usp_plan *plan;
        const struct usp_label_table *labels;
        /* An array's element; each option of a variant; an optional's absence and content. */
        const struct usp_template **children;
    };
} usp_op;

typedef struct usp_template {
    size_t room; /* bytes for all its text, except strings, labels, BLOBs and children */
    usp_op ops[];
} usp_template;

/* An event's line after its time: `head`, what `packet` gives for its packet, and `body`. */
typedef struct usp_line_template {
    usp_literal head;
    const usp_template *packet; /* NULL if there is nothing to show */
    const usp_template *body;
    size_t room; /* for the head and the body */
} usp_line_template;

/* These give NULL when out of memory. */
const usp_line_template *usp_compose_line(usp_composer *composer, const unspool_class *event_class);
/* The payload alone, for a walk at the event's start. */
const usp_template *usp_compose_payload(usp_composer *composer, const unspool_class *event_class);
void usp_composer_free(usp_composer *composer);

#endif
