#include "formats/ctf/stream/sprint.h"

#include "base/byte_vector.h"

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
        return usp_load_le64(data + start + field->offset / 8) >> field->offset % 8;
    return usp_bits_at(data, start + field->offset, field->bits, field->big_endian);
}

/* Gives the end of an event whose size the data decides, or a place past every limit. */
static USP_NOINLINE uint64_t pass_fields(const ctf_class_entry *entry, usp_walk *walk,
                                         uint64_t start)
{
    const usp_plan *plan = entry->plan;
    /* The usual reason is one string, which needs none of a plan's machinery. */
    if (entry->quick && usp_plan_is_one_string(plan)) {
        uint64_t text = (start + plan->steps->offset) / 8, limit = walk->limit / 8;
        const uint8_t *end = text < limit ? memchr(walk->data + text, 0, limit - text) : NULL;
        return end ? (uint64_t)(end + 1 - walk->data) * 8 + plan->tail : USP_NO_LIMIT;
    }
    walk->position = start;
    walk->values_left = USP_MAX_EVENT_VALUES;
    return entry->quick && usp_plan_run(plan, walk) ? walk->position : USP_NO_LIMIT;
}

_Static_assert(2 * sizeof(usp_byte_vector) <= USP_SLACK, "NULs are looked for past the limit too");

/* One bit for each NUL among 32 bytes, which hold most strings whole. */
USP_INLINE uint32_t find_nuls(const uint8_t *text)
{
    usp_byte_vector front, back;
    memcpy(&front, text, sizeof front);
    memcpy(&back, text + sizeof front, sizeof back);
    return usp_match_bits(front == 0) | usp_match_bits(back == 0) << sizeof front;
}

/* `position` counts bits for ANY_BITS, and bytes otherwise. For speed, the next event's position
 * depends on only two loads, of the ID and of the class's size. */
USP_INLINE uint64_t run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill, shape known,
                        bool counting)
{
    const ctf_short_header form = sprint->stream->short_header;
    const ctf_class_entry *entries = sprint->stream->entries;
    const ctf_stride *strides = sprint->stream->strides;
    const ctf_time_line line = sprint->line;
    const uint8_t *data = walk->data;
    const bool bytewise = known != ANY_BITS;
    const unsigned unit = bytewise ? 8 : 1;
    const uint64_t limit = walk->limit / unit, bound = USP_MIN(sprint->bound, line.most_cycles);
    const uint64_t never_zero = known != ONE_WORD && !sprint->stops_at_zero;
    const uint64_t first = walk->position / unit;
    uint64_t position = first, cycles = walk->cycles, events = 0;
    uint64_t *counts = fill->counts;
    void *const *wanted = fill->wanted;
    const usp_packet *piece = sprint->piece;
    unspool_event *out = fill->chunk->records + fill->chunk->count;
    const unspool_event *out_end = fill->chunk->records + fill->chunk->capacity;
    if (cycles > bound)
        return 0;

    for (; counting || out < out_end; events += counting) {
        uint64_t start = bytewise ? position : usp_align_up(position, form.align);
        uint64_t body = start + form.size / unit;
        /* Reading one word past the limit is safe because of USP_SLACK, and the event's end is
         * checked below. */
        if (known != ONE_WORD && (body > limit || position >= limit))
            break;
        uint64_t word = usp_load_le64(data + (bytewise ? start : start / 8));
        uint64_t id = (known == ONE_WORD ? word : header_field(&form.id, data, start, bytewise)) &
                      form.id.mask;
        if (!(word | never_zero) || id >= form.id_count)
            break;
        uint64_t end;
        if (bytewise) {
            end = start + strides[id].bytes;
            if (USP_UNLIKELY(!strides[id].bytes)) {
                const ctf_class_entry *entry = &entries[id];
                uint64_t text = start + entry->before_text;
                uint32_t nuls = entry->after_text && text < limit ? find_nuls(data + text) : 0;
                if (nuls) {
                    end = text + (unsigned)__builtin_ctz(nuls) + entry->after_text;
                } else {
                    end = pass_fields(entry, walk, body * 8);
                    end = end % 8 || end == start * 8 ? USP_NO_LIMIT : end / 8;
                }
            }
        } else {
            const ctf_class_entry *entry = &entries[id];
            if (!entry->quick)
                break;
            body = usp_align_up(body, entry->align);
            end = entry->plan->count ? pass_fields(entry, walk, body) : body + entry->plan->tail;
            if (end == position)
                break;
        }
        uint64_t time = known == ONE_WORD ? word >> form.time.offset
                                          : header_field(&form.time, data, start, bytewise);
        uint64_t step = (time - cycles) & form.time.mask;
        if (end > limit || step > bound - cycles)
            break;
        position = end;
        cycles += step;
        uint32_t index = strides[id].index;
        if (counting) {
            counts[index]++;
        } else {
            out->time = (int64_t)(cycles * line.scale + (uint64_t)line.origin);
            out->cycles = cycles;
            out->packet = piece;
            out->class_index = index;
            out->offset = (uint32_t)(body * unit);
            out += wanted[index] != NULL;
        }
    }
    events += !counting && position != first;
    walk->position = position * unit;
    walk->cycles = cycles;
    fill->chunk->count = (size_t)(out - fill->chunk->records);
    return events;
}

USP_INLINE uint64_t run_shape(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill,
                              bool counting)
{
    const ctf_short_header *form = &sprint->stream->short_header;
    if (!form->bytewise || walk->position % 8)
        return run(sprint, walk, fill, ANY_BITS, counting);
    if (form->id.offset || form->size > 64 || !form->time.mask)
        return run(sprint, walk, fill, WHOLE_BYTES, counting);
    return run(sprint, walk, fill, ONE_WORD, counting);
}

USP_HOT static uint64_t run_counting(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    return run_shape(sprint, walk, fill, true);
}

USP_HOT static uint64_t run_recording(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    return run_shape(sprint, walk, fill, false);
}

uint64_t ctf_sprint_run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    if (!sprint->stream->short_header.id_count)
        return 0;
    if (fill->counts)
        return run_counting(sprint, walk, fill);
    usp_chunk *chunk = fill->chunk;
    size_t first = chunk->count;
    uint64_t events = run_recording(sprint, walk, fill);
    const usp_clock *clock = sprint->piece->stream->clock;
    for (size_t i = first; clock && !sprint->line.scale && i < chunk->count; i++)
        chunk->records[i].time = usp_clock_time(clock, chunk->records[i].cycles);
    return events;
}
