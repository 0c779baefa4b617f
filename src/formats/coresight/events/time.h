/* The time of events, which only the trace before them can tell.
 *
 * A decoder leaves a tick among a chunk's records wherever its source's counter changes. Once the
 * chunks are in order, cs_stamp() takes the ticks out and gives their time to the other records. */
#ifndef CS_EVENTS_TIME_H
#define CS_EVENTS_TIME_H

#include "formats/coresight/packets/config.h"
#include "model/chunk.h"

typedef enum cs_time_base {
    CS_UNTIMED,
    CS_BY_TIMESTAMPS,
    CS_BY_CYCLES
} cs_time_base;

typedef enum cs_tick {
    CS_TICK_SETS,   /* the counter */
    CS_TICK_ADDS,   /* to it */
    CS_TICK_UNKNOWN /* the events up to the next tick have no time */
} cs_tick;

/* Where one source's time stands. */
typedef struct cs_counter {
    const usp_clock *clock; /* NULL until it is started */
    uint64_t value;
    int64_t time;        /* UNSPOOL_NO_TIME until it is first known */
    int64_t time_before; /* of the last tick */
    bool is_known, has_ticked;
    bool dates_back; /* a tick is the time of what came before it, as in ITM */
} cs_counter;

void cs_put_tick(usp_chunk *chunk, cs_tick tick, uint64_t value);
cs_counter cs_counter_start(const usp_clock *clock, cs_time_base base, const cs_config *config);
void cs_stamp(cs_counter *counter, usp_chunk *chunk);

#endif
