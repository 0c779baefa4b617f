#include "formats/ctf/stream/sprint.h"

#include "base/cache_lines.h"
#include "formats/ctf/stream/scout.h"
#include "formats/ctf/stream/stride.h"

/* The scout goes out once this many bytes in a row were ordinary events. */
#define BYTES_BEFORE_SCOUTING 1024
#define WRITE_AHEAD_BYTES 2048

ctf_time_line ctf_time_line_of(const usp_clock *clock)
{
    ctf_time_line line = {.origin = UNSPOOL_NO_TIME, .most_cycles = UINT64_MAX};
    int64_t origin = clock ? usp_clock_time(clock, 0) : 0;
    if (clock && !usp_clock_is_corrected(clock) && USP_NS_PER_SECOND % clock->frequency == 0 &&
        origin > UNSPOOL_NO_TIME + 1) {
        line.scale = USP_NS_PER_SECOND / clock->frequency;
        line.origin = origin;
        line.most_cycles = ((uint64_t)INT64_MAX - (uint64_t)origin) / line.scale;
    }
    return line;
}

/* What is known of the headers and of the events' positions. Each later shape allows a shorter
 * loop. */
typedef enum shape {
    ANY_BITS,
    WHOLE_BYTES,
    ONE_WORD /* also, the ID starts the header's first eight bytes, and the time lies in them */
} shape;

USP_INLINE uint64_t header_field(const ctf_header_field *field, const uint8_t *data, uint64_t start,
                                 bool bytewise)
{
    if (bytewise)
        return ctf_bytewise_field(field, data, start);
    return usp_bits_at(data, start + field->offset, field->bits, field->big_endian);
}

/* Takes the events that end by bit `last`, and gives their number. `position` counts bits for
 * ANY_BITS, and bytes otherwise. For speed, the next event's position depends on only two loads, of
 * the ID and of the class's size. */
USP_INLINE uint64_t run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill, shape known,
                        bool counting, uint64_t last)
{
    const ctf_short_header form = sprint->stream->short_header;
    const ctf_stride *strides = sprint->stream->strides;
    const ctf_time_line line = sprint->line;
    const uint8_t *data = walk->data;
    const bool bytewise = known != ANY_BITS;
    const unsigned unit = bytewise ? 8 : 1;
    const uint64_t limit = last / unit, bound = USP_MIN(sprint->bound, line.most_cycles);
    const uint64_t never_zero = known != ONE_WORD && !sprint->stops_at_zero;
    uint64_t position = walk->position / unit, cycles = walk->cycles, events = 0;
    uint64_t *counts = fill->counts;
    void *const *wanted = fill->wanted;
    const usp_packet *piece = sprint->piece;
    unspool_event *out = fill->chunk->records + fill->chunk->count;
    const unspool_event *out_end = fill->chunk->records + fill->chunk->capacity;
    if (cycles > bound)
        return 0;

    for (; counting || out < out_end; events++) {
        uint64_t start = bytewise ? position : usp_align_up(position, form.align);
        uint64_t body = start + form.size / unit;
        /* Reading one word past the limit is safe because of USP_SLACK, and the event's end is
         * checked below. */
        if (known != ONE_WORD && (body > limit || position >= limit))
            break;
        uint64_t word = usp_load_le64(data + (bytewise ? start : start / 8));
        uint64_t id = (known == ONE_WORD ? word : header_field(&form.id, data, start, bytewise)) &
                      form.id.mask;
        uint64_t time = known == ONE_WORD ? word >> form.time.offset
                                          : header_field(&form.time, data, start, bytewise);
        bool is_zero = !(word | never_zero) && (known == ONE_WORD || !(time & form.time.mask));
        if (is_zero || id >= form.id_count)
            break;
        uint64_t end;
        if (bytewise) {
            end = start + strides[id].bytes;
            if (USP_UNLIKELY(!strides[id].bytes))
                end = ctf_varying_end(sprint->stream, walk, start, id);
        } else {
            const ctf_class_entry *entry = &sprint->stream->entries[id];
            if (!entry->quick)
                break;
            body = usp_align_up(body, entry->align);
            end =
                entry->plan->count ? ctf_skip_fields(entry, walk, body) : body + entry->plan->tail;
            if (end == position)
                break;
        }
        uint64_t step = (time - cycles) & form.time.mask;
        if (end > limit || step > bound - cycles)
            break;
        position = end;
        cycles += step;
        uint32_t index = strides[id].index;
        if (counting) {
            counts[index]++;
        } else {
            usp_fetch_to_write(out, WRITE_AHEAD_BYTES, 1);
            out->time = (int64_t)(cycles * line.scale + (uint64_t)line.origin);
            out->cycles = cycles;
            out->packet = piece;
            out->class_index = index;
            out->offset = (uint32_t)(body * unit);
            out += wanted[index] != NULL;
        }
    }
    walk->position = position * unit;
    walk->cycles = cycles;
    fill->chunk->count = (size_t)(out - fill->chunk->records);
    return events;
}

USP_INLINE uint64_t run_shape(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill,
                              bool counting, uint64_t last)
{
    const ctf_short_header *form = &sprint->stream->short_header;
    if (!form->bytewise || walk->position % 8)
        return run(sprint, walk, fill, ANY_BITS, counting, last);
    if (form->id.offset || form->size > 64 || !form->time.mask)
        return run(sprint, walk, fill, WHOLE_BYTES, counting, last);
    return run(sprint, walk, fill, ONE_WORD, counting, last);
}

USP_HOT static uint64_t run_alone(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill,
                                  uint64_t last)
{
    return fill->counts ? run_shape(sprint, walk, fill, true, last)
                        : run_shape(sprint, walk, fill, false, last);
}

/* ---- With the scout ---- */

static void count_leg(const ctf_stride *strides, const ctf_sighting *seen, size_t count,
                      uint64_t *counts)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        counts[strides[seen[i].id].index]++;
}

/* A bit for each wanted one of up to 64 events. A list of them would be slower, since loads wait
 * for stores whose places are not known yet. */
USP_INLINE uint64_t find_wanted(const ctf_stride *strides, void *const *wanted,
                                const ctf_sighting *seen, size_t count)
{
    uint64_t bits = 0;
#pragma GCC unroll 8
    while (count--)
        bits += bits + (wanted[strides[seen[count].id].index] != NULL);
    return bits;
}

/* Gives how many events it has passed, which is fewer than `count` if the chunk is full. */
USP_HOT static size_t record_leg(const ctf_sprint *sprint, const ctf_sighting *seen, size_t count,
                                 uint64_t base, usp_fill *fill)
{
    const ctf_stride *strides = sprint->stream->strides;
    const ctf_time_line line = sprint->line;
    const usp_packet *piece = sprint->piece;
    const uint32_t header = sprint->stream->short_header.size;
    usp_chunk *chunk = fill->chunk;
    unspool_event *out = chunk->records + chunk->count;
    size_t passed = 0;
    for (size_t size; (size = USP_MIN(USP_MIN(count - passed, 64),
                                      (size_t)(chunk->records + chunk->capacity - out)));
         passed += size) {
        const ctf_sighting *first = seen + passed;
        for (uint64_t bits = find_wanted(strides, fill->wanted, first, size); bits;
             bits &= bits - 1) {
            const ctf_sighting *chosen = first + __builtin_ctzll(bits);
            uint64_t cycles = base + chosen->cycles;
            usp_fetch_to_write(out, WRITE_AHEAD_BYTES, 1);
            *out++ = (unspool_event){.time = (int64_t)(cycles * line.scale + (uint64_t)line.origin),
                                     .cycles = cycles,
                                     .packet = piece,
                                     .class_index = strides[chosen->id].index,
                                     .offset = chosen->start * 8 + header};
        }
    }
    chunk->count = (size_t)(out - chunk->records);
    return passed;
}

/* Takes a leg that begins at the walk's position, and gives the number of its events that it took.
 * That is none if any is too late, since run_alone() finds out which. */
static size_t take_leg(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill,
                       const ctf_sighting *seen, size_t count)
{
    uint64_t bound = USP_MIN(sprint->bound, sprint->line.most_cycles);
    uint64_t step = (seen->cycles - walk->cycles) & sprint->stream->short_header.time.mask;
    uint64_t length = seen[count - 1].cycles - seen->cycles;
    if (walk->cycles > bound || step > bound - walk->cycles || length > bound - walk->cycles - step)
        return 0;
    uint64_t base = walk->cycles + step - seen->cycles;
    if (fill->counts)
        count_leg(sprint->stream->strides, seen, count, fill->counts);
    else
        count = record_leg(sprint, seen, count, base, fill);
    if (count) {
        walk->position = seen[count].start * (uint64_t)8;
        walk->cycles = base + seen[count - 1].cycles;
    }
    return count;
}

/* Takes each leg, and what lies between it and the next. Gives false if it fails to arrive. */
static bool take_legs(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill,
                      const ctf_legs *legs, uint64_t *events)
{
    for (size_t leg = 0; leg < CTF_LEGS; leg++) {
        const ctf_sighting *seen = legs->sightings[leg];
        uint64_t first = seen->start * (uint64_t)8;
        if (walk->position < first)
            *events += run_alone(sprint, walk, fill, first);
        size_t taken =
            walk->position == first ? take_leg(sprint, walk, fill, seen, legs->events) : 0;
        *events += taken;
        if (taken < legs->events)
            return false;
    }
    return true;
}

/* The scout's work is lost where the sprint stops, so it goes on only while that pays. */
static uint64_t run_with_scout(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    uint64_t first = walk->position;
    uint64_t events = run_alone(sprint, walk, fill, first + 8 * BYTES_BEFORE_SCOUTING);
    ctf_legs legs;
    bool pays = events && walk->position - first >= 8 * BYTES_BEFORE_SCOUTING / 2;
    while (pays) {
        uint64_t leg_bytes = (walk->position - first) / 8 / events * (CTF_LEG_EVENTS * 3 / 4);
        pays = walk->position % 8 == 0 && ctf_scout(sprint->stream, walk, leg_bytes, &legs) &&
               take_legs(sprint, walk, fill, &legs, &events);
    }
    return events;
}

uint64_t ctf_sprint_run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    const ctf_short_header *form = &sprint->stream->short_header;
    if (!form->id_count)
        return 0;
    usp_chunk *chunk = fill->chunk;
    size_t first = chunk->count;
    bool scouts = ctf_can_scout(form) && walk->limit - walk->position > 8 * BYTES_BEFORE_SCOUTING;
    uint64_t events = scouts ? run_with_scout(sprint, walk, fill) : 0;
    events += run_alone(sprint, walk, fill, walk->limit);
    const usp_clock *clock = fill->counts ? NULL : sprint->piece->stream->clock;
    for (size_t i = first; clock && !sprint->line.scale && i < chunk->count; i++)
        chunk->records[i].time = usp_clock_time(clock, chunk->records[i].cycles);
    return events;
}
