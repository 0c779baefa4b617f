#include "formats/ctf/stream/event.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/interpreter.h"

#define PROBE_BYTES ((size_t)64 << 10)

static ctf_head too_large(const char *what, char *cause)
{
    snprintf(cause, CTF_CAUSE_SIZE, "the event %.60s is larger than the limit of %u bytes", what,
             USP_MAX_EVENT_BYTES);
    return CTF_HEAD_BAD;
}

static ctf_head failure(const usp_walk *walk, uint64_t start, const char *what, char *cause)
{
    if (walk->problem == USP_PAST_LIMIT)
        return walk->position - start > USP_MAX_EVENT_BITS ? too_large(what, cause)
                                                           : CTF_HEAD_SHORT;
    snprintf(cause, CTF_CAUSE_SIZE, "the event %.60s %s", what, usp_problem_text(walk->problem));
    return CTF_HEAD_BAD;
}

static bool pass_body(const ctf_class_entry *entry, usp_walk *walk, bool interpreted)
{
    if (!interpreted && !entry->plan->needs_interpreter)
        return usp_plan_run(entry->plan, walk);
    const unspool_class *event_class = entry->event_class;
    bool passed = usp_interpret(walk, event_class->header, NULL, NULL);
    for (size_t i = UNSPOOL_SCOPE_COMMON_CONTEXT; passed && i < USP_SCOPE_COUNT; i++)
        passed = usp_interpret(walk, event_class->scopes[i], NULL, NULL);
    return passed;
}

ctf_head ctf_event_parse(const ctf_stream_decoder *stream, usp_walk *walk, ctf_event *event,
                         char cause[CTF_CAUSE_SIZE])
{
    uint64_t start = walk->position, cycles = walk->cycles;
    unsigned order = walk->order = stream->interpreted ? walk->order : 0;
    walk->roles_seen = 0;
    walk->cycles_bits = 0;
    walk->values_left = USP_MAX_EVENT_VALUES;
    *event = (ctf_event){0};
    if (!ctf_skip_scope(walk, stream->header, stream->stream_class->event_header,
                        stream->interpreted))
        return failure(walk, start, "header", cause);
    bool has_id = walk->roles_seen & USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID);
    uint64_t id = has_id ? walk->roles[USP_ROLE_EVENT_CLASS_ID] : 0;
    event->cycles = walk->cycles;
    event->cycles_bits = walk->cycles_bits;
    event->entry = ctf_stream_entry(stream, id);
    if (!event->entry) {
        snprintf(cause, CTF_CAUSE_SIZE,
                 "the event has the ID %" PRIu64 ", which the metadata lacks", id);
        return CTF_HEAD_BAD;
    }
    if (event->entry->event_class->header) {
        walk->position = start;
        walk->cycles = cycles;
        walk->order = order;
    }
    event->offset = walk->position = usp_align_up(walk->position, event->entry->align);
    if (!pass_body(event->entry, walk, stream->interpreted))
        return failure(walk, start, event->entry->event_class->info.name, cause);
    if (walk->position - start > USP_MAX_EVENT_BITS)
        return too_large(event->entry->event_class->info.name, cause);
    if (walk->position == start) {
        snprintf(cause, CTF_CAUSE_SIZE,
                 "the event has no bits at all, so it would repeat for ever");
        return CTF_HEAD_BAD;
    }
    return CTF_HEAD_SOUND;
}

/* A summary of the times in the rest of a packet. It follows two clocks: `believed` accepts every
 * time, and `wary` ignores those that are out of bounds. */
typedef struct survey {
    uint64_t events, outliers, absurd;
    uint64_t first, believed, wary;
    unsigned first_bits;
    /* The run is the first event and those after it whose short times build on it. The next full
     * time ends the run, and is its anchor if it lies within the bounds. */
    uint64_t run_last, anchor;
    bool run_is_over, has_anchor;
    bool is_clean;
} survey;

static void add_time(survey *rest, const ctf_doubt *doubt, const ctf_event *event)
{
    unsigned bits = event->cycles_bits;
    uint64_t wary = bits ? usp_clock_update(rest->wary, event->cycles, bits) : rest->wary;
    bool is_outlier = wary > doubt->bound || wary < doubt->floor;
    if (is_outlier)
        rest->outliers++;
    else
        rest->wary = wary;
    uint64_t sane = usp_add_saturating(doubt->bound, CTF_ABSURD_CYCLES);
    bool is_inherited = bits && bits < 64 && rest->believed > sane;
    rest->absurd += event->cycles > sane && !is_inherited;
    if (!rest->events++) {
        rest->first = event->cycles;
        rest->first_bits = bits;
    } else if (bits == 64 && !rest->run_is_over) {
        rest->run_is_over = true;
        rest->has_anchor = !is_outlier;
        rest->anchor = event->cycles;
    }
    if (!rest->run_is_over)
        rest->run_last = event->cycles;
}

static survey survey_rest(const ctf_doubt *doubt, ctf_reader *reader, uint64_t most_events)
{
    survey rest = {.believed = doubt->cycles, .wary = doubt->cycles};
    usp_walk walk;
    char cause[CTF_CAUSE_SIZE];
    reader->read_ahead = PROBE_BYTES;
    size_t wanted = 1;
    for (uint64_t position = doubt->position;
         position < doubt->limit && rest.events < most_events;) {
        uint64_t origin = position & ~(uint64_t)(doubt->decoder->schema->max_align - 1);
        size_t size;
        const uint8_t *bytes =
            ctf_reader_view(reader, doubt->packet->offset + origin / 8, wanted, &size);
        usp_walk_start(&walk, bytes, position - origin,
                       USP_MIN(doubt->limit - origin, size * 8ull));
        walk.packet_keys = doubt->keys;
        walk.cycles = rest.believed;
        ctf_event event;
        ctf_head head = ctf_event_parse(doubt->packet->stream, &walk, &event, cause);
        bool has_seen_all = walk.position > doubt->limit - origin || size < wanted;
        if (head == CTF_HEAD_BAD || (head == CTF_HEAD_SHORT && has_seen_all)) {
            rest.is_clean = head == CTF_HEAD_SHORT && doubt->is_cut;
            return rest;
        }
        wanted = head == CTF_HEAD_SHORT ? 2 * size : 1;
        if (head == CTF_HEAD_SOUND) {
            add_time(&rest, doubt, &event);
            rest.believed = walk.cycles;
            position = origin + walk.position;
        }
    }
    rest.is_clean = true;
    return rest;
}

/* Clocks do jump, so a full time is accepted even outside its packet. It is rejected only if it is
 * absurd, or if short times build on it and evidence other than the packet's range contradicts
 * it. */
static ctf_ruling rule_on_full_time(const survey *rest, const ctf_doubt *doubt)
{
    uint64_t mask = ctf_short_time_mask(doubt->packet->stream);
    bool is_contradicted =
        rest->first < doubt->floor || rest->has_anchor ||
        (doubt->bound_is_confirmed && rest->run_last > usp_add_saturating(doubt->bound, mask / 2));
    return rest->absurd || (mask && rest->outliers == 1 && is_contradicted) ? CTF_TIME_IS_WRONG
                                                                            : CTF_BOUND_IS_WRONG;
}

static ctf_ruling rule_on_short_time(const survey *rest, const ctf_doubt *doubt)
{
    const ctf_packet *packet = doubt->packet;
    uint64_t period = (uint64_t)1 << rest->first_bits, unwrapped = rest->first - period;
    bool fits_unwrapped =
        rest->first >= period &&
        rest->run_last - period <= (rest->has_anchor ? rest->anchor : doubt->bound);
    if (fits_unwrapped && unwrapped >= packet->begin && doubt->bound - packet->begin < period / 2)
        return CTF_EARLIER_IS_WRONG;
    if (rest->outliers == 1 && rest->events > 1)
        return CTF_TIME_IS_WRONG;
    bool follows_begin = doubt->position == packet->head_bits;
    if (fits_unwrapped && follows_begin && doubt->bound - unwrapped < period / 2 &&
        !doubt->decoder->event_before_packet)
        return CTF_BEGIN_IS_WRONG;
    if (fits_unwrapped && rest->has_anchor)
        return follows_begin ? CTF_BEGIN_IS_WRONG : CTF_EARLIER_IS_WRONG;
    return rest->outliers == rest->events ? CTF_BOUND_IS_WRONG : CTF_GARBAGE;
}

ctf_ruling ctf_rule_on_time(const ctf_doubt *doubt, ctf_reader *reader)
{
    survey rest = survey_rest(doubt, reader, UINT64_MAX);
    if (!rest.is_clean || rest.absurd > 1)
        return CTF_GARBAGE;
    return rest.first_bits == 64 || !rest.first_bits ? rule_on_full_time(&rest, doubt)
                                                     : rule_on_short_time(&rest, doubt);
}

ctf_ruling ctf_rule_on_leap(const ctf_doubt *doubt, ctf_reader *reader)
{
    survey pair = survey_rest(doubt, reader, 2);
    bool is_erased = pair.first == UINT64_MAX; /* as flash memory is */
    if (pair.events < 2)
        return pair.is_clean && !is_erased ? CTF_BOUND_IS_WRONG : CTF_GARBAGE;
    if (pair.believed - pair.first < CTF_NEAR_CYCLES && !is_erased)
        return CTF_BOUND_IS_WRONG;
    return pair.believed - doubt->cycles < CTF_NEAR_CYCLES ? CTF_TIME_IS_WRONG : CTF_GARBAGE;
}

uint64_t ctf_begin_by_events(const ctf_doubt *doubt, ctf_reader *reader)
{
    const ctf_packet *packet = doubt->packet;
    survey rest = survey_rest(doubt, reader, UINT64_MAX);
    if (rest.first_bits == 64)
        return rest.first <= packet->end ? rest.first : packet->begin;
    if (!rest.has_anchor && (rest.run_is_over || !doubt->bound_is_confirmed))
        return packet->begin;
    uint64_t anchor = rest.has_anchor ? rest.anchor : packet->end;
    uint64_t length = rest.run_last - rest.first +
                      ((anchor - rest.run_last) & ctf_short_time_mask(packet->stream));
    return !rest.events ? anchor : length <= anchor ? anchor - length : packet->begin;
}
