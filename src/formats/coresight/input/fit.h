/* How well a sample of a raw buffer reads in each framing and protocol. */
#ifndef CS_INPUT_FIT_H
#define CS_INPUT_FIT_H

#include "formats/coresight/input/capture.h"

#define CS_SAMPLE_BYTES (1u << 16)

typedef struct cs_sample {
    const uint8_t *bytes;
    size_t size;
} cs_sample;

/* A protocol, with the register that changes the sizes of its packets. */
typedef struct cs_guess {
    const char *name; /* as --protocol takes it */
    unspool_protocol protocol;
    uint32_t etmcr;
} cs_guess;

#define CS_GUESS_COUNT 12
extern const cs_guess cs_guesses[CS_GUESS_COUNT];

/* One way to read the sample, and how that went. */
typedef struct cs_fit {
    unspool_framing framing;
    unsigned skip;
    uint64_t held;   /* bytes of the sources that were tried */
    uint64_t parsed; /* bytes in sound packets */
    uint64_t errors; /* bad packets, broken frames and misplaced syncs */
    uint64_t full_syncs, ids;
    /* If the user named no protocol: by ID, the best of cs_guesses, and a bit for each that is
     * about as good. No bit is set if none fits. */
    uint8_t best[CS_ID_COUNT];
    uint16_t fitting[CS_ID_COUNT];
} cs_fit;

/* Finds the framing in which the user's protocols, or without them any, fit best. A framing or a
 * skip that the user gave stands; so do aligned frames, unless something else is clearly better.
 * Gives false when out of memory. */
bool cs_find_fit(const cs_capture *capture, cs_sample sample, cs_fit *fit);
/* Whether most of the bytes are sound packets. */
bool cs_fits_well(const cs_fit *fit);

#endif
