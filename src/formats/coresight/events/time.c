#include "formats/coresight/events/time.h"

/* A decoder makes no other horizon, so a tick can be one. */
void cs_put_tick(usp_chunk *chunk, cs_tick tick, uint64_t value)
{
    if (chunk->count == chunk->capacity && !usp_chunk_grow_records(chunk, 1))
        chunk->arena.failed = true;
    else
        chunk->records[chunk->count++] =
            (unspool_event){.cycles = value, .class_index = USP_MARK_HORIZON, .offset = tick};
}

cs_counter cs_counter_start(const usp_clock *clock, cs_time_base base, const cs_config *config)
{
    bool starts_at_zero = base == CS_BY_CYCLES && config->cycle_accurate;
    return (cs_counter){.clock = clock,
                        .time = starts_at_zero ? usp_clock_time(clock, 0) : UNSPOOL_NO_TIME,
                        .is_known = starts_at_zero,
                        .dates_back =
                            base == CS_BY_CYCLES && config->protocol == UNSPOOL_PROTOCOL_ITM};
}

static void take_tick(cs_counter *counter, cs_tick tick, uint64_t value)
{
    counter->time_before = counter->time;
    counter->is_known = tick != CS_TICK_UNKNOWN;
    if (!counter->is_known)
        return;
    counter->value = tick == CS_TICK_SETS ? value : usp_add_saturating(counter->value, value);
    counter->time = usp_clock_time(counter->clock, counter->value);
    counter->has_ticked = true;
}

void cs_stamp(cs_counter *counter, usp_chunk *chunk)
{
    size_t kept = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        unspool_event record = chunk->records[i];
        if (record.class_index == USP_MARK_HORIZON) {
            take_tick(counter, record.offset, record.cycles);
            continue;
        }
        if (counter->is_known || !usp_record_is_event(&record)) {
            record.time = counter->time;
            record.cycles = counter->value;
        }
        if (record.class_index == USP_MARK_GAP && counter->dates_back && counter->is_known &&
            counter->time_before != UNSPOOL_NO_TIME)
            record.time = counter->time_before;
        chunk->records[kept++] = record;
    }
    chunk->count = kept;
}
