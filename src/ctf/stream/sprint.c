#include "ctf/stream/sprint.h"

ctf_time_line ctf_time_line_of(const usp_clock *clock)
{
    ctf_time_line line = {.origin = UNSPOOL_NO_TIME, .most_cycles = UINT64_MAX};
    int64_t origin = clock ? usp_clock_time(clock, 0) : 0;
    if (clock && USP_NS_PER_SECOND % clock->frequency == 0 && origin > UNSPOOL_NO_TIME + 1) {
        line.scale = USP_NS_PER_SECOND / clock->frequency;
        line.origin = origin;
        line.most_cycles = ((uint64_t)INT64_MAX - (uint64_t)origin) / line.scale;
    }
    return line;
}

USP_INLINE uint64_t header_field(const ctf_header_field *field, const uint8_t *data, uint64_t start,
                                 bool bytewise)
{
    if (bytewise)
        return usp_load_le64(data + start + field->offset / 8) >> field->offset % 8 & field->mask;
    return usp_bits_at(data, start + field->offset, field->bits, field->big_endian) & field->mask;
}

/* Gives the end of an event whose size the data decides, or a place past every limit. */
static USP_NOINLINE uint64_t pass_fields(const ctf_class_entry *entry, usp_walk *walk,
                                         uint64_t start)
{
    walk->position = start;
    walk->values_left = USP_MAX_EVENT_VALUES;
    return entry->quick && usp_plan_run(entry->plan, walk) ? walk->position : USP_NO_LIMIT;
}

/* `position` counts bytes if `bytewise`, and else bits. The next event's place hangs on two loads,
 * of the ID and of the class's size; all else stays out of that chain. */
USP_INLINE uint64_t run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill, bool bytewise,
                        bool counting)
{
    const ctf_short_header form = sprint->stream->short_header;
    const ctf_class_entry *entries = sprint->stream->entries;
    const ctf_time_line line = sprint->line;
    const uint8_t *data = walk->data;
    const unsigned unit = bytewise ? 8 : 1;
    const uint64_t limit = walk->limit / unit, bound = USP_MIN(sprint->bound, line.most_cycles);
    const uint64_t never_zero = !sprint->stops_at_zero;
    uint64_t position = walk->position / unit, cycles = walk->cycles, events = 0;
    uint64_t *counts = fill->counts;
    void *const *wanted = fill->wanted;
    unspool_event *out = fill->chunk->records + fill->chunk->count;
    const unspool_event *out_end = fill->chunk->records + fill->chunk->capacity;

    for (; counting || out < out_end; events++) {
        uint64_t start = bytewise ? position : usp_align_up(position, form.align);
        uint64_t body = start + form.size / unit;
        if (body > limit || !(usp_load_le64(data + (bytewise ? start : start / 8)) | never_zero))
            break;
        uint64_t id = header_field(&form.id, data, start, bytewise);
        if (id >= form.id_count)
            break;
        const ctf_class_entry *entry = &entries[id];
        uint64_t end;
        if (bytewise) {
            end = start + entry->stride;
            if (USP_UNLIKELY(!entry->stride)) {
                end = pass_fields(entry, walk, body * 8);
                end = end % 8 || end == start * 8 ? USP_NO_LIMIT : end / 8;
            }
        } else {
            if (!entry->quick)
                break;
            body = usp_align_up(body, entry->align);
            end = entry->plan->count ? pass_fields(entry, walk, body) : body + entry->plan->tail;
            if (end == position)
                break;
        }
        uint64_t now =
            cycles + ((header_field(&form.time, data, start, bytewise) - cycles) & form.time.mask);
        if (end > limit || now < cycles || now > bound || position >= limit)
            break;
        position = end;
        cycles = now;
        if (counting) {
            counts[entry->index]++;
        } else {
            *out = (unspool_event){.time = (int64_t)(now * line.scale + (uint64_t)line.origin),
                                   .cycles = now,
                                   .packet = sprint->piece,
                                   .class_index = entry->index,
                                   .offset = (uint32_t)(body * unit)};
            out += wanted[entry->index] != NULL;
        }
    }
    walk->position = position * unit;
    walk->cycles = cycles;
    fill->chunk->count = (size_t)(out - fill->chunk->records);
    return events;
}

USP_HOT static uint64_t run_any(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    const ctf_short_header *form = &sprint->stream->short_header;
    if (!form->id_count)
        return 0;
    bool bytewise = form->bytewise && walk->position % 8 == 0;
    if (fill->counts)
        return bytewise ? run(sprint, walk, fill, true, true)
                        : run(sprint, walk, fill, false, true);
    usp_chunk *chunk = fill->chunk;
    size_t first = chunk->count;
    uint64_t events =
        bytewise ? run(sprint, walk, fill, true, false) : run(sprint, walk, fill, false, false);
    const usp_clock *clock = sprint->piece->stream->clock;
    for (size_t i = first; clock && !sprint->line.scale && i < chunk->count; i++)
        chunk->records[i].time = usp_clock_time(clock, chunk->records[i].cycles);
    return events;
}

uint64_t ctf_sprint_run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill)
{
    return run_any(sprint, walk, fill);
}
