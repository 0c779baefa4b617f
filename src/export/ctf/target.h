/* A target is the output for one CTF source: its folder, its metadata and the framing of its
 * events.
 *
 * A stream class keeps its own framing if that can hold the selected events in the CTF version that
 * is written. Unchanged packets are then plain copies. Otherwise it gets the standard framing. */
#ifndef USP_EXPORT_CTF_TARGET_H
#define USP_EXPORT_CTF_TARGET_H

#include "base/map.h"
#include "formats/ctf/write/framing.h"
#include "model/plan.h"

/* What damage asks of a framing. */
typedef struct usp_mending {
    bool times; /* to hold a corrected time */
    bool gaps;  /* to number its packets, so that one can be missing */
} usp_mending;

/* What all the targets of one conversion share. */
typedef struct usp_conversion {
    usp_arena arena;
    usp_staging *staging;
    usp_listener listener;
    unspool_error *error;
    unsigned version;
    bool drops_events; /* the selection may skip events inside a packet */
    /* What every framing must be able to tell, and what was met in one that cannot. */
    usp_mending required, missed;
    int64_t begin, end;
} usp_conversion;

typedef struct usp_target {
    usp_conversion *conversion;
    const unspool_source *source;
    const char *folder;          /* below the output's; may be empty */
    bool has_streams;            /* one has had a record */
    bool numbers_streams;        /* their files' names alone would not keep their order */
    unspool_type *packet_header; /* the standard one, or NULL if the source's is kept */
    usp_map framings;            /* by stream class ID */
    usp_name_map file_names;
    const ctf_schema *made_schema; /* for a source that is not CTF: see foreign.h */
} usp_target;

typedef struct usp_framing {
    const usp_target *target;
    uint64_t id;
    const unspool_type *old_packet_header, *old_context;
    bool timed, kept;
    bool can_rewrite;           /* any event can follow any other */
    bool carries_keys;          /* the events' fields may use those of the old event header */
    const usp_plan *old_header; /* if kept */
    unspool_type *context;      /* if not kept */
    ctf_header_forms forms;
} usp_framing;

/* How the events of one class are copied. */
typedef struct usp_recipe {
    const unspool_class *event_class;
    uint32_t first_align; /* of its first scope */
    uint32_t most_align;  /* of any field, and 8 or more */
    bool is_whole;        /* no field is left out, and its records start after the header */
} usp_recipe;

/* The source's newest metadata. */
const ctf_schema *usp_target_schema(const usp_target *target);

/* Each of these three fails if the version cannot express what it is given. */
unspool_status usp_target_init(usp_target *target, usp_conversion *conversion,
                               const unspool_source *source);
unspool_status usp_target_framing(usp_target *target, uint64_t stream_class_id,
                                  const usp_framing **framing);
unspool_status usp_target_recipe(usp_target *target, const unspool_class *event_class,
                                 usp_recipe *recipe);

/* What a value of the source's clock, which may be NULL, is on the clock that is written. */
uint64_t usp_written_cycles(const usp_clock *clock, uint64_t cycles);

/* It may be called again, since the metadata of a live source only grows. */
unspool_status usp_target_write_metadata(usp_target *target);
void usp_target_free(usp_target *target);

#endif
