/* How often each instruction ran or was sampled, and each branch was taken. Memory grows with the
 * code that ran, and not with the length of the trace. */
#ifndef USP_ANALYSES_COVERAGE_HITS_H
#define USP_ANALYSES_COVERAGE_HITS_H

#include "engine/analysis.h"
#include "formats/coresight/code/fetch.h"
#include "formats/coresight/events/code.h"

typedef struct usp_hit {
    uint64_t address; /* as linked, if the binary has symbols; else as traced */
    uint64_t runs, samples;
    uint64_t taken;     /* of a branch, whether or not the trace told where to */
    uint64_t jumped_to; /* by direct branches; the profile sets it */
    unsigned size;      /* 0 if it was only sampled */
    bool calls;
} usp_hit;

/* One file of code, whichever processes and addresses it ran at. */
typedef struct usp_hit_binary {
    const char *name; /* NULL for samples that lie in no file */
    usp_elf *elf;     /* or NULL */
    uint32_t given;   /* higher for an earlier one of the user's files; 0 for others */
    /* One place where it was loaded: an address there is the linked one plus `bias`. */
    cs_code code;
    uint64_t bias;
    usp_map by_address;
    USP_VECTOR(usp_hit) hits; /* sorted, after usp_hits_finish() */
} usp_hit_binary;

typedef struct usp_branch_end {
    uint64_t traced, linked;
    const usp_hit_binary *binary; /* NULL if none that ran holds it */
} usp_branch_end;

/* Each address space has its own, so several may have the same ends. */
typedef struct usp_branch {
    usp_branch_end from, to;
    uint64_t count;
    bool is_direct;
} usp_branch;

typedef struct usp_hits {
    usp_pass *pass;
    bool counts_branches;            /* set it before the first class is bound */
    USP_VECTOR(usp_branch) branches; /* after usp_hits_finish() */
    USP_VECTOR(usp_hit_binary *) binaries;
    usp_name_map by_name[2]; /* without symbols, and with */
    uint64_t sleep_samples;

    /* Whole ranges are counted first, and spread over their instructions later. */
    usp_map ranges;
    usp_arena range_arena;
    size_t range_count;
    USP_VECTOR(cs_image *) images;
    cs_fetcher fetcher;
    usp_map edges;
    USP_VECTOR(struct usp_departure) departures; /* by stream index */
} usp_hits;

/* Whether the class's events are ranges of instructions, or may be samples. */
bool usp_hits_use(const unspool_class *event_class);
void usp_hits_bind(usp_hits *hits, const unspool_class *event_class);
/* The stream's next instruction does not follow from its last. */
void usp_hits_break(usp_hits *hits, const unspool_stream *stream);
unspool_status usp_hits_finish(usp_hits *hits);
void usp_hits_free(usp_hits *hits);

/* The one fetcher, which lasts until another image is asked for. */
cs_fetcher *usp_hits_fetcher(usp_hits *hits, cs_image *image);
/* Fails if some code could not be read. */
unspool_status usp_hits_status(usp_hits *hits);

/* Or NULL. */
usp_hit *usp_hit_at(const usp_hit_binary *binary, uint64_t address);
/* The index of the first hit at or above an address. */
size_t usp_first_hit(const usp_hit_binary *binary, uint64_t address);

#endif
