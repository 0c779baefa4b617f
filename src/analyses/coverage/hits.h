/* How often each instruction ran or was sampled. Memory grows with the code that ran, and not with
 * the length of the trace. */
#ifndef USP_ANALYSES_COVERAGE_HITS_H
#define USP_ANALYSES_COVERAGE_HITS_H

#include "engine/analysis.h"
#include "formats/coresight/events/code.h"

typedef struct usp_hit {
    uint64_t address; /* as linked, if the binary has symbols; else as traced */
    uint64_t runs, samples;
    unsigned size; /* 0 if it was only sampled */
} usp_hit;

/* One file of code, whichever processes and addresses it ran at. */
typedef struct usp_hit_binary {
    const char *name; /* NULL for samples that lie in no file */
    usp_elf *elf;     /* or NULL */
    usp_map by_address;
    USP_VECTOR(usp_hit) hits; /* sorted, after usp_hits_finish() */
} usp_hit_binary;

typedef struct usp_hits {
    usp_pass *pass;
    USP_VECTOR(usp_hit_binary *) binaries;
    usp_name_map by_name[2]; /* without symbols, and with */
    uint64_t sleep_samples;

    /* Whole ranges are counted first, and spread over their instructions later. */
    usp_map ranges;
    usp_arena range_arena;
    size_t range_count;
    USP_VECTOR(cs_image *) images;
} usp_hits;

/* Whether the class's events are ranges of instructions, or may be samples. */
bool usp_hits_use(const unspool_class *event_class);
void usp_hits_bind(usp_hits *hits, const unspool_class *event_class);
unspool_status usp_hits_finish(usp_hits *hits);
void usp_hits_free(usp_hits *hits);

/* The index of the first hit at or above an address. */
size_t usp_first_hit(const usp_hit_binary *binary, uint64_t address);

#endif
