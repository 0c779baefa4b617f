/* What Arm CoreSight trace needs beyond <unspool/unspool.h>. */
#ifndef UNSPOOL_CORESIGHT_H
#define UNSPOOL_CORESIGHT_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In place of a trace source's ID, which is 1 to 111, or 0 in a buffer without frames. */
#define UNSPOOL_EVERY_ID (-1)

typedef enum unspool_framing {
    UNSPOOL_FRAMING_DEFAULT, /* as a snapshot or perf.data says; found from a raw buffer's bytes */
    UNSPOOL_FRAMING_ALIGNED, /* 16-byte frames from the first byte: ETB, ETF, ETR */
    UNSPOOL_FRAMING_TPIU,    /* frames with full and half syncs, from any byte */
    UNSPOOL_FRAMING_DSTREAM, /* the same in blocks of 504 bytes and 8 of the probe's */
    UNSPOOL_FRAMING_NONE     /* one source's bytes: SWO, TRBE */
} unspool_framing;

typedef enum unspool_protocol {
    UNSPOOL_PROTOCOL_PTM = 1,
    UNSPOOL_PROTOCOL_ETM3,
    UNSPOOL_PROTOCOL_ETM4,
    UNSPOOL_PROTOCOL_ETE,
    UNSPOOL_PROTOCOL_STM,
    UNSPOOL_PROTOCOL_ITM
} unspool_protocol;

typedef enum unspool_profile {
    UNSPOOL_PROFILE_DEFAULT, /* as a snapshot says; else A */
    UNSPOOL_PROFILE_A,
    UNSPOOL_PROFILE_R,
    UNSPOOL_PROFILE_M
} unspool_profile;

typedef struct unspool_coresight_protocol {
    int id;
    unspool_protocol protocol;
} unspool_coresight_protocol;

typedef struct unspool_coresight_register {
    int id;
    const char *name; /* as Arm spells it: "TRCCONFIGR", "ETMCR" */
    uint64_t value;
} unspool_coresight_register;

/* The traced program's code. */
typedef struct unspool_coresight_image {
    const char *path;
    uint64_t address; /* of raw bytes, or of an ELF file's first loadable segment */
    bool has_address; /* without it an ELF file lies where it was linked */
    bool is_elf;      /* it also gives functions and source lines */
} unspool_coresight_image;

/* For unspool_open_options. Naming a protocol makes a file, "-", a named pipe, a device or
 * tcp://HOST:PORT a raw buffer. What is given for
 * one ID overrides what is given for every ID, and both override a snapshot or perf.data. */
typedef struct unspool_coresight_options {
    size_t size;
    unspool_framing framing;
    unspool_profile profile;
    const unspool_coresight_protocol *protocols;
    size_t protocol_count;
    const unspool_coresight_register *registers;
    size_t register_count;
    const unspool_coresight_image *images;
    size_t image_count;
    uint64_t skip; /* bytes to pass over at the start of a buffer's file */
    bool packets;  /* the events are the packets, named "cs:packet:KIND"; no code is needed */

    /* Events have time only if one of these two rates is given. An event's time is that of a
     * neighbouring timestamp or cycle count of its source, and so is not exact. */
    uint64_t timestamp_hz; /* of the counter behind the sources' timestamps */
    uint64_t cpu_hz;       /* of cycle counts and ITM's local timestamps */
    uint64_t itm_prescale; /* cycles for each tick of a local timestamp: 1, 4, 16 or 64; 0 is 1 */

    /* For a raw buffer that is a ring and has wrapped: the offset of its oldest byte, counted from
     * the end of what is skipped. */
    uint64_t write_pointer;
} unspool_coresight_options;

/* Writes the bytes of each trace source in snapshots, perf.data files and raw buffers to
 * `folder`/BUFFER-ID.bin. No protocol need be named. Faults go to the options' callback, and
 * `on_progress`, which may be NULL, gets their context. A failure leaves no folder; if the work is
 * cancelled, it holds what had been read. */
UNSPOOL_API unspool_status unspool_deformat(const char *const *paths, size_t path_count,
                                            const unspool_open_options *options, const char *folder,
                                            unspool_progress_fn *on_progress, unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
