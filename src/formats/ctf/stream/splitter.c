/* The step from a real event to one that is read out of step is as good as always a leap, and so is
 * the step back. Between those, a field that is taken for the time may well make near steps, but
 * hardly many. So all that lies within a few near steps of damage, and behind a leap, is in doubt.
 *
 * Firmware also repeats itself: few *pairs* of classes follow one another, and bytes out of step
 * hardly ever make one of those. That tells a short burst between two sleeps from damage. */
#include "formats/ctf/stream/splitter.h"

#include "formats/ctf/stream/event.h"

/* A step is near below the first share of the time field's range, and a leap from there on. From
 * the second on it is also wild. They are powers of two. */
#define NEAR_BITS 10
#define WILD_BITS 4
#define NEAR_FULL_TIME ((uint64_t)1 << 32)
/* A smaller step is neither, since a counter or a constant that is taken for the time makes it. */
#define LEAST_NEAR_STEP 8
/* Doubt reaches over so many near steps, or failing those so many events. */
#define DOUBTED_STEPS 8
#define DOUBTED_EVENTS 32
/* So many events must decode where reading resumes, and at the very end of a stream. */
#define PROVING_EVENTS 16
#define UNTIMED_PROVING_EVENTS 64
#define LAST_EVENTS 3
#define TRAIL_SIZE 64
/* A pair is familiar from so many times on, unless so many pairs have come that any would be. */
#define FAMILIAR_COUNT 3
#define MOST_PAIRS (CTF_PAIR_SLOTS / 8)
/* A short step in a familiar pair counts as so many near ones. */
#define FAMILIAR_STEPS 4
/* After so many events, a pair that has never come is strange. */
#define LEARNT_EVENTS 128
/* A pair is learnt only when so many events have followed it, and it is beyond doubt. */
#define LEARNING_LAG (DOUBTED_EVENTS + 2)

typedef struct window {
    ctf_splitter *splitter;
    const uint8_t *bytes;
    size_t size;
    ctf_more more;
    uint64_t mask, near; /* of the header's time; both 0 if it has none */
    uint64_t wild;       /* UINT64_MAX if the field is too narrow or too wide to tell by */
} window;

/* Where an event ends, with its time. */
typedef struct place {
    size_t offset;
    uint64_t cycles;
    uint32_t id;
    uint32_t pair; /* the slot of its class and the one before */
} place;

typedef enum verdict {
    NO,
    YES,
    NEEDS_BYTES
} verdict;

bool ctf_can_split(const ctf_decoder *decoder, const ctf_packet *first)
{
    const ctf_stream_decoder *classes = first->stream;
    return !first->head_bits && decoder->schema->max_align == 8 && !classes->interpreted &&
           classes->short_header.id_count && classes->short_header.align == 8;
}

USP_INLINE void enter_class(place *at, uint64_t id)
{
    at->pair = (uint32_t)(usp_hash_number((uint64_t)at->id << 32 | (uint32_t)id) % CTF_PAIR_SLOTS);
    at->id = (uint32_t)id;
}

static USP_NOINLINE verdict pass_any_event(const window *in, place *at)
{
    usp_walk walk;
    ctf_event event;
    char cause[CTF_CAUSE_SIZE];
    size_t size = USP_MIN(in->size - at->offset, CTF_LARGEST_BARE_EVENT);
    usp_walk_start(&walk, in->bytes + at->offset, 0, size * 8);
    walk.cycles = at->cycles;
    ctf_head head = ctf_event_parse(in->splitter->classes, &walk, &event, cause);
    if (head == CTF_HEAD_SOUND) {
        at->offset += (size_t)(walk.position + 7) / 8;
        at->cycles = walk.cycles;
        enter_class(at, event.entry->event_class->info.id);
        return YES;
    }
    bool is_large = head == CTF_HEAD_SHORT && walk.position > CTF_LARGEST_BARE_EVENT * 8;
    in->splitter->met_large_event |= is_large && !in->splitter->is_lost;
    return head == CTF_HEAD_BAD || is_large ? NO : NEEDS_BYTES;
}

/* Moves past the next event. NO stands for bytes that are none. */
USP_INLINE verdict pass_event(const window *in, place *at)
{
    const ctf_stream_decoder *classes = in->splitter->classes;
    const ctf_short_header *form = &classes->short_header;
    if (!form->bytewise || in->size - at->offset < form->size / 8)
        return pass_any_event(in, at);
    const uint8_t *header = in->bytes + at->offset;
    uint64_t id = usp_load_le64(header + form->id.offset / 8) & form->id.mask;
    uint32_t size = id < form->id_count ? classes->strides[id].bytes : 0;
    if (!size || size > in->size - at->offset)
        return pass_any_event(in, at);
    at->cycles += (usp_load_le64(header + form->time.offset / 8) - at->cycles) & in->mask;
    at->offset += size;
    enter_class(at, id);
    return YES;
}

USP_INLINE bool is_near(const window *in, uint64_t step)
{
    return step >= LEAST_NEAR_STEP && step < in->near;
}

static bool repeats_itself(const ctf_splitter *splitter)
{
    return splitter->pair_kinds <= USP_MIN(MOST_PAIRS, splitter->learnt / FAMILIAR_COUNT);
}

static bool is_familiar(const ctf_splitter *splitter, const place *at)
{
    return repeats_itself(splitter) && splitter->pairs[at->pair] >= FAMILIAR_COUNT;
}

static bool is_strange(const ctf_splitter *splitter, const place *at)
{
    return repeats_itself(splitter) && splitter->learnt >= LEARNT_EVENTS &&
           !splitter->pairs[at->pair];
}

/* How many near steps the step to `at` is worth. On a coarse clock, many real ones are 0. */
static size_t weigh_step(const window *in, const place *at, uint64_t step)
{
    if (is_strange(in->splitter, at))
        return 0;
    return step < in->near && is_familiar(in->splitter, at) ? FAMILIAR_STEPS : is_near(in, step);
}

/* ---- Searching ---- */

static bool repeats_one_byte(const window *in, size_t from, size_t end)
{
    return memcmp(in->bytes + from, in->bytes + from + 1, end - from - 1) == 0;
}

/* Whether enough events decode from `offset` on. `*resume` gets the first that is beyond doubt. */
static verdict leads_to_events(const window *in, size_t offset, size_t *resume)
{
    const ctf_splitter *splitter = in->splitter;
    bool expects_near_steps =
        splitter->events >= DOUBTED_EVENTS && 2 * splitter->near_steps >= splitter->events;
    place at = {offset, 0};
    size_t near_steps = 0, plain_steps = 0, since_leap = 0, needed = UNTIMED_PROVING_EVENTS;
    for (size_t count = 0; count < needed; count++) {
        place before = at;
        verdict passed = pass_event(in, &at);
        if (passed == NEEDS_BYTES && in->more == CTF_NO_MORE)
            return USP_MAX(near_steps, plain_steps) >= DOUBTED_STEPS ||
                           (since_leap >= LAST_EVENTS && near_steps + plain_steps &&
                            at.offset == in->size)
                       ? YES
                       : NO;
        if (passed != YES)
            return passed;
        if (near_steps >= DOUBTED_STEPS || count > DOUBTED_EVENTS)
            continue;
        uint64_t step = at.cycles - before.cycles;
        bool leaps = !count || step >= in->near;
        /* The first event may be made of two, with the time of the one and the class of the other.
         */
        if (leaps || is_strange(splitter, &at))
            *resume = count ? before.offset : at.offset;
        since_leap = leaps ? 1 : since_leap + 1;
        near_steps += count ? weigh_step(in, &at, step) : 0;
        plain_steps += count && is_near(in, step);
        if (near_steps >= DOUBTED_STEPS)
            needed = USP_MAX(count + DOUBTED_STEPS, PROVING_EVENTS);
        else if (count == DOUBTED_EVENTS && expects_near_steps && plain_steps < DOUBTED_STEPS)
            return NO;
    }
    /* Zeros and erased memory may decode too. */
    return repeats_one_byte(in, *resume, at.offset) ? NO : YES;
}

static ctf_cut search(const window *in)
{
    ctf_splitter *splitter = in->splitter;
    size_t offset = USP_MIN(splitter->known_stray, in->size), resume = 0;
    splitter->known_stray -= offset;
    verdict found = NO;
    while (offset < in->size && (found = leads_to_events(in, offset, &resume)) == NO)
        offset++;
    splitter->is_lost = found != YES;
    return (ctf_cut){found == YES ? resume : offset, true};
}

/* ---- Following sound events ---- */

/* The latest events since the last cut. Place i is the end of the i-th, and place 0 is the cut. */
typedef struct trail {
    place places[TRAIL_SIZE];
    size_t count;
    uint64_t near_steps;
} trail;

static const place *place_at(const trail *events, size_t index)
{
    return &events->places[index % TRAIL_SIZE];
}

static uint64_t step_to(const trail *events, size_t index)
{
    return place_at(events, index)->cycles - place_at(events, index - 1)->cycles;
}

/* How many of the events are sound if damage follows the last. The one before a leap may be the
 * very one that lost bytes. A leap that is not wild counts only close to what is in doubt. */
static size_t count_sound(const window *in, const trail *events)
{
    size_t sound = events->count ? events->count - 1 : 0, near_steps = 0, index = events->count;
    for (; index > 1 && near_steps < DOUBTED_STEPS && events->count - index < DOUBTED_EVENTS;
         index--) {
        uint64_t step = step_to(events, index);
        bool is_doubtful =
            step >= in->wild || in->wild == UINT64_MAX || index + LAST_EVENTS > sound + 1;
        bool breaks =
            (step >= in->near && is_doubtful) || is_strange(in->splitter, place_at(events, index));
        sound = breaks ? index - 2 : sound;
        near_steps += weigh_step(in, place_at(events, index), step);
    }
    return index <= 1 && near_steps < DOUBTED_STEPS && !in->splitter->events ? 0 : sound;
}

USP_INLINE void learn(ctf_splitter *splitter, const place *at)
{
    uint8_t *count = &splitter->pairs[at->pair];
    splitter->pair_kinds += !*count;
    *count += *count < FAMILIAR_COUNT;
    splitter->learnt++;
}

/* Cuts after `sound` events. */
static ctf_cut trust(const window *in, const trail *events, size_t sound)
{
    ctf_splitter *splitter = in->splitter;
    uint64_t near_steps = events->near_steps;
    for (size_t index = events->count; index > sound; index--)
        near_steps -= is_near(in, step_to(events, index));
    for (size_t index = events->count - USP_MIN(events->count, LEARNING_LAG); index < sound;
         index++)
        learn(splitter, place_at(events, index + 1));
    splitter->id = place_at(events, sound)->id;
    splitter->events += sound;
    splitter->near_steps += near_steps;
    splitter->cycles = place_at(events, sound)->cycles;
    return (ctf_cut){place_at(events, sound)->offset, false};
}

static ctf_cut give_up(const window *in, const trail *events, size_t search_from)
{
    ctf_cut cut = trust(in, events, count_sound(in, events));
    in->splitter->calm_from = 0;
    in->splitter->is_lost = true;
    in->splitter->known_stray = search_from - cut.size;
    return cut.size ? cut : search(in);
}

/* Bytes may also fall into step again with no event failing to decode. Their wild steps then add up
 * to whole wraps of the time, in a stream that has no others nearby. At the start there is no time
 * to come back to, but a firmware's clock does not wrap there. The last event has made such a step;
 * `*resume` gets the place of the one that makes the last. */
static verdict hides_damage(const window *in, const trail *events, size_t *resume)
{
    size_t count = events->count;
    bool is_start = !in->splitter->events && count <= DOUBTED_STEPS;
    place at = *place_at(events, count), before = *place_at(events, count - 1);
    uint64_t first = before.cycles, last = at.cycles;
    bool leapt = true, has_lone_event = count > 2 && step_to(events, count - 1) >= in->near;
    bool has_rare_pair = !is_familiar(in->splitter, &at) || !is_familiar(in->splitter, &before);
    has_lone_event |= count == 2 && is_start;
    size_t recurrences =
        0; /* of the class before the step, as of an event that begins each sleep */
    *resume = before.offset;
    for (size_t seen = 0, calm = 0; calm < DOUBTED_EVENTS; seen++, calm++) {
        before = at;
        verdict passed = pass_event(in, &at);
        if (passed == NEEDS_BYTES && in->more == CTF_MORE_FOLLOWS)
            return passed;
        if (passed != YES && calm < DOUBTED_STEPS)
            return NO;
        if (passed != YES)
            break;
        recurrences += at.id == place_at(events, count - 1)->id;
        uint64_t step = at.cycles - before.cycles;
        if (step >= in->wild && seen >= DOUBTED_EVENTS)
            return NO;
        has_lone_event |= leapt && step >= in->near && (step >= in->wild || !calm);
        has_rare_pair |= (leapt || step >= in->near) && !is_familiar(in->splitter, &at);
        leapt = step >= in->near;
        if (step >= in->wild) {
            last = at.cycles;
            *resume = before.offset;
            calm = 0;
        }
    }
    uint64_t distance = (last - first) & in->mask;
    if (is_start)
        return last > in->mask && has_lone_event && recurrences < FAMILIAR_COUNT - 1 ? YES : NO;
    bool is_close = distance < in->wild || distance > in->mask - in->wild;
    return (distance < in->near && (has_lone_event || has_rare_pair)) ||
                   (has_lone_event && has_rare_pair && is_close)
               ? YES
               : NO;
}

/* Among sleeps, one more wild step shows nothing. But an event that makes a strange pair with both
 * its neighbours, and puts a whole wrap between them, is out of step. Either of the last two may be
 * that one; `*resume` gets the place of the first event after it. */
static verdict is_intruder(const window *in, const trail *events, size_t *resume)
{
    const ctf_splitter *splitter = in->splitter;
    size_t count = events->count;
    const place *last = place_at(events, count), *before = place_at(events, count - 1);
    if (!is_strange(splitter, last))
        return NO;
    *resume = before->offset;
    if (is_strange(splitter, before) &&
        last->cycles - place_at(events, count - 2)->cycles > in->mask)
        return YES;
    place next = *last;
    verdict passed = pass_event(in, &next);
    if (passed != YES)
        return passed == NEEDS_BYTES && in->more == CTF_MORE_FOLLOWS ? passed : NO;
    *resume = last->offset;
    return is_strange(splitter, &next) && next.cycles - before->cycles > in->mask ? YES : NO;
}

/* Cuts before the events that damage ahead could yet put in doubt. */
static ctf_cut hold_back(const window *in, const trail *events)
{
    return trust(in, events, events->count - USP_MIN(events->count, LEARNING_LAG));
}

static ctf_cut run_out(const window *in, const trail *events)
{
    bool ends_with_event = place_at(events, events->count)->offset == in->size;
    if (in->more == CTF_NO_MORE || (in->more == CTF_MORE_IS_LATE && ends_with_event))
        return trust(in, events, events->count);
    return hold_back(in, events);
}

static ctf_cut follow(const window *in)
{
    ctf_splitter *splitter = in->splitter;
    place at = {0, splitter->cycles, splitter->id};
    trail events = {{at}};
    for (;;) {
        place before = at;
        verdict passed = pass_event(in, &at);
        if (passed != YES)
            return passed == NO ? give_up(in, &events, at.offset + 1) : run_out(in, &events);
        events.places[++events.count % TRAIL_SIZE] = at;
        if (events.count > LEARNING_LAG)
            learn(splitter, place_at(&events, events.count - LEARNING_LAG));
        uint64_t step = at.cycles - before.cycles, number = splitter->events + events.count;
        events.near_steps += is_near(in, step);
        if (USP_LIKELY(step < in->wild) || events.count == 1 || number < splitter->calm_from)
            continue;
        size_t resume;
        bool is_alone = !splitter->calm_from || number >= splitter->calm_from + DOUBTED_EVENTS;
        verdict hides = is_alone ? hides_damage(in, &events, &resume) : NO;
        hides = hides == NO ? is_intruder(in, &events, &resume) : hides;
        if (hides != NO)
            return hides == YES ? give_up(in, &events, resume) : hold_back(in, &events);
        splitter->calm_from = number + 1;
    }
}

ctf_cut ctf_split(ctf_splitter *splitter, const uint8_t *bytes, size_t size, ctf_more more)
{
    uint64_t mask = splitter->classes->short_header.time.mask;
    window in = {splitter,
                 bytes,
                 size,
                 more,
                 mask,
                 .near = mask == UINT64_MAX ? NEAR_FULL_TIME
                         : mask             ? (mask >> NEAR_BITS) + 1
                                            : 0,
                 .wild = mask == UINT64_MAX || mask < UINT32_MAX ? UINT64_MAX
                                                                 : (mask >> WILD_BITS) + 1};
    ctf_cut cut = splitter->is_lost ? search(&in) : (ctf_cut){0};
    return cut.size || splitter->is_lost ? cut : follow(&in);
}
