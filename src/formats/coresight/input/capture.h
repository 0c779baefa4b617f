/* A capture is what one path holds: buffers, the trace units that wrote to them, and code. */
#ifndef CS_INPUT_CAPTURE_H
#define CS_INPUT_CAPTURE_H

#include "formats/coresight/flow/decoder.h"
#include "io/channel.h"
#include "model/feed.h"

#define CS_NO_CPU UINT32_MAX

/* A buffer's events; or, so that sources can be merged by time, those of one of its units. */
typedef struct cs_feed {
    usp_feed base;
    struct cs_buffer *buffer;
    const struct cs_unit *unit; /* or NULL for all */
} cs_feed;

/* What Arm calls a trace source, as it appears in one buffer. */
typedef struct cs_unit {
    unspool_stream stream;
    const char *name; /* of the device or its CPU; or NULL */
    unspool_protocol protocol;
    unspool_profile profile;
    cs_registers registers;
    cs_setup setup; /* the loader sets its chain */
    uint32_t cpu;   /* or CS_NO_CPU */
    size_t index;   /* in its buffer */
    uint8_t id;
    uint8_t head[8 + USP_SLACK]; /* the context of its packets */
} cs_unit;

typedef struct cs_unit_table {
    cs_unit *by_id[CS_ID_COUNT];
} cs_unit_table;

/* Bytes of a buffer's file that are decoded from a fresh state. */
typedef struct cs_span {
    uint64_t offset, size;
    uint64_t time;  /* at which its threads are looked up */
    uint32_t chain; /* of the code, if it is not the unit's */
    cs_unit_table *units;
    unspool_framing framing;
    uint8_t id;     /* of the only unit, without frames */
    bool continues; /* it is the rest of the span before it */
} cs_span;

/* Something to report about a buffer. */
typedef struct cs_trouble {
    const char *text; /* NULL if there is nothing */
    unspool_notice_kind kind;
    int64_t offset;      /* in the buffer's file, or -1 */
    const cs_unit *unit; /* NULL if it concerns them all */
} cs_trouble;

/* A loss that the recorder noted beside the trace. */
typedef struct cs_recorded_loss {
    cs_trouble trouble;
    size_t spans_before;
} cs_recorded_loss;

typedef struct cs_buffer {
    struct cs_capture *capture;
    const char *name, *path;
    const char *stored_path; /* of an archive's member; else NULL */
    USP_VECTOR(cs_span) spans;
    USP_VECTOR(cs_recorded_loss) losses; /* in order */
    USP_VECTOR(cs_unit *) units;
    uint64_t bytes; /* in all spans; 0 for a pipe */
    bool has_noise; /* some of it is no frames, and gives a few bytes to IDs at random */
    /* Of a pipe, a device or a socket, which is read once and has one endless span; or NULL. */
    usp_channel *channel;
} cs_buffer;

typedef struct cs_capture {
    unspool_source source;
    const char *kind; /* "snapshot", "perf.data" or "raw buffer" */
    bool is_raw;
    bool has_own_spans; /* its records say where the trace is, so the user can skip nothing */
    bool needs_code;
    bool shares_ids; /* some CPUs have the same source ID, so the ID alone does not name a unit */
    USP_VECTOR(cs_buffer *) buffers;
    size_t feed_count;
    cs_image image;
    cs_classes classes;
    cs_time_base time_base;
    usp_clock clock;                   /* if it has a time base */
    unspool_coresight_options options; /* a deep copy, but for the images */
    usp_arena arena;
} cs_capture;

/* The arguments that every loader takes. */
typedef struct cs_loading {
    cs_capture *capture;
    usp_listener listener;
    unspool_error *error;
} cs_loading;

/* Each gives UNSPOOL_END if the path is not of its kind. */
typedef unspool_status cs_load_fn(const cs_loading *loading, const char *path);
cs_load_fn cs_load_snapshot, cs_load_perf, cs_load_raw;

/* Gives UNSPOOL_END, and no capture, for a path that is no CoreSight trace. `only_bytes` is for a
 * caller that decodes nothing: then any file is a raw buffer. */
unspool_status cs_capture_load(const char *path, const unspool_open_options *options,
                               bool only_bytes, cs_capture **capture, unspool_error *error);
/* Takes NULL. */
void cs_capture_free(cs_capture *capture);

/* These give NULL when out of memory. */
cs_buffer *cs_add_buffer(cs_capture *capture, const char *name, const char *path);
cs_unit *cs_add_unit(cs_buffer *buffer, cs_unit_table *table, uint8_t id,
                     unspool_protocol protocol);
/* Gives a new buffer its one span: the whole file, less what the user skips. */
unspool_status cs_add_whole_file(cs_buffer *buffer, unspool_framing framing, unspool_error *error);

USP_INLINE bool cs_seeks_framing(const cs_capture *capture)
{
    return !capture->options.framing && !capture->options.skip;
}

/* The protocol that the user gave an ID, or 0. */
unspool_protocol cs_given_protocol(const cs_capture *capture, int id);
/* Makes the unit's setup, from its registers and the user's. */
void cs_configure_unit(const cs_capture *capture, cs_unit *unit);
/* Adds the unit's stream to the trace. */
unspool_status cs_publish_unit(cs_buffer *buffer, cs_unit *unit, unspool_error *error);

#endif
