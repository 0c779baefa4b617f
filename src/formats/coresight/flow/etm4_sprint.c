/* The hot loop for ETMv4 and ETE without speculation. It takes *rounds*: some atom packets, and the
 * plain address packet after them if there is one. It stops at any other packet. */
#include "formats/coresight/flow/protocols.h"
#include "formats/coresight/packets/etm4.h"

#define MOST_ATOMS 64          /* of a round that is walked */
#define REACH (MOST_ATOMS + 8) /* a round reads at most this far, with no further check */
#define TRAIL_PACKETS 7        /* at most */
#define TRAIL_ATOMS ((size_t)TRAIL_PACKETS * CS_ETM4_MOST_ATOMS)
#define MOST_READ_ROUNDS 64 /* ahead of following them */
#define REMEMBERED 3        /* addresses */

/* ---- Addresses ---- */

/* How a plain address packet makes an address, with bit 0 for T32, of an earlier one. */
typedef struct address_form {
    _Alignas(32) uint64_t kept; /* the bits that stay */
    uint64_t high, middle;      /* masks for its bytes from the third on, and for the second */
    uint8_t low;                /* and for the first */
    uint8_t shift;              /* of the second byte; the first goes one further */
    uint8_t thumb;
    int8_t earlier; /* where the earlier one is, from the latest */
} address_form;

// clang-format off
#define EXACT(entry) {.kept = UINT64_MAX, .earlier = -(entry)}
#define GIVEN(bits, second, others, is_thumb) \
    {UINT64_MAX << ((bits) - 1) << 1, others, second, 0x7F, !(is_thumb), is_thumb}
#define LONG(bits, is_thumb) \
    GIVEN(bits, (is_thumb) ? 0xFF00 : 0x7F00, UINT64_MAX >> (80 - (bits)) << 16, is_thumb)
#define EITHER(nibble, ...) [nibble] = __VA_ARGS__, [16 + (nibble)] = __VA_ARGS__

/* By the low nibble of the header, and above it the top bit of the next byte. */
static const address_form forms[32] = {
    EITHER(0x0, EXACT(0)), EITHER(0x1, EXACT(1)), EITHER(0x2, EXACT(2)),
    [0x5] = GIVEN(9, 0, 0, 0), [0x15] = GIVEN(17, 0xFF00, 0, 0),
    [0x6] = GIVEN(8, 0, 0, 1), [0x16] = GIVEN(16, 0xFF00, 0, 1),
    EITHER(0xA, LONG(32, 0)), EITHER(0xB, LONG(32, 1)),
    EITHER(0xD, LONG(64, 0)), EITHER(0xE, LONG(64, 1)),
};

/* By the header. The high nibble counts if the next byte has its top bit. */
static const uint8_t address_sizes[256] = {
    [0x90] = 0x11, [0x91] = 0x11, [0x92] = 0x11, [0x95] = 0x32, [0x96] = 0x32,
    [0x9A] = 0x55, [0x9B] = 0x55, [0x9D] = 0x99, [0x9E] = 0x99,
};
// clang-format on

/* Addresses are listed in order, each with bit 0 for T32. `last` points to the latest, and the two
 * before it are there too. */

static uint64_t *list_addresses(uint64_t *list, const cs_parser *parser)
{
    for (size_t i = 0; i < REMEMBERED; i++)
        list[REMEMBERED - 1 - i] = parser->addresses[i] | parser->isas[i];
    return &list[REMEMBERED - 1];
}

static void remember_addresses(cs_parser *parser, const uint64_t *last)
{
    for (size_t i = 0; i < REMEMBERED; i++, last--) {
        parser->addresses[i] = *last & ~(uint64_t)1;
        parser->isas[i] = *last & 1;
    }
}

/* Of a plain address packet, from its first two bytes; else 0. */
USP_INLINE size_t address_size(uint8_t header, uint8_t next)
{
    return address_sizes[header] >> (next >> 5 & 4) & 15;
}

/* Writes the address of a plain address packet after the last. The forms follow each other at
 * random, so it does not branch. */
USP_INLINE void read_address(uint64_t *last, uint8_t header, uint64_t bytes)
{
    const address_form *form = &forms[(header & 15) | (bytes >> 3 & 16)];
    last[1] = (last[form->earlier] & form->kept) | (bytes & form->high) | form->thumb |
              ((bytes & form->low) << 1 | (bytes & form->middle)) << form->shift;
}

/* Goes to the address that the parser has just taken. */
static void go_to_address(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    cs_check_address(decoder, state->parser.addresses[0]);
    cs_go_to(&state->flow, state->parser.addresses[0],
             decoder->config->m_profile ? CS_T32 : state->parser.isas[0]);
    state->flow.no_pushes = false;
}

/* ---- Walking ---- */

/* Takes one round block by block, and gives where it ends. It leaves an address of 64 bits. */
static const uint8_t *walk_round(cs_decoder *decoder, const uint8_t *at)
{
    cs_state *state = decoder->state;
    uint64_t atoms = 0;
    unsigned count = 0;
    while (*at >= CS_ETM4_FIRST_ATOMS && count <= MOST_ATOMS - CS_ETM4_MOST_ATOMS) {
        uint32_t entry = cs_etm4_atoms[*at++ - CS_ETM4_FIRST_ATOMS];
        atoms |= (uint64_t)cs_bits(entry, CS_ETM4_MOST_ATOMS - 1, 0) << count;
        count += entry >> CS_ETM4_MOST_ATOMS;
    }
    state->position = decoder->bytes->start + (size_t)(at - decoder->bytes->data);
    uint64_t addresses[REMEMBERED + 1], *last = list_addresses(addresses, &state->parser);
    size_t size = *at < 0x9D ? address_size(at[0], at[1]) : 0;
    read_address(last, at[0], usp_load_le64(at + 1));
    remember_addresses(&state->parser, last + (size > 0));
    cs_follow_atoms(decoder, atoms, count);
    if (size)
        go_to_address(decoder);
    return at + size;
}

/* ---- Trails ---- */

/* Adds a trail. Gives NULL if its atoms do more than follow links, or if one of its ranges cannot
 * be kept. */
static USP_NOINLINE const cs_trail *find_trail(cs_decoder *decoder, uint64_t key, uint64_t address,
                                               uint64_t packets)
{
    cs_blocks *blocks = decoder->blocks;
    const cs_flow *flow = &decoder->state->flow;
    cs_isa isa = flow->context.bits == 64                    ? CS_A64
                 : address & 1 || decoder->config->m_profile ? CS_T32
                                                             : CS_A32;
    uint32_t number = cs_find_recent_block(blocks, decoder->view,
                                           cs_fit_address(flow, address & ~(uint64_t)1), isa);
    uint32_t ranges[TRAIL_ATOMS], count = 0;
    for (uint64_t left = packets; left; left >>= 8) {
        uint32_t entry = cs_etm4_atoms[(uint8_t)left - CS_ETM4_FIRST_ATOMS];
        for (uint32_t end = count + (entry >> CS_ETM4_MOST_ATOMS); count < end;
             count++, entry >>= 1) {
            bool executed = entry & 1;
            uint32_t next = blocks->links[number][executed];
            if (next == CS_UNLINKED &&
                (number == CS_LEADS_NOWHERE ||
                 (next = cs_link_block(decoder, number, executed)) == CS_UNLINKED))
                return NULL;
            if (blocks->kept && !(ranges[count] = blocks->kept[number][executed]) &&
                !(ranges[count] = cs_kept_range(decoder, number, executed)))
                return NULL;
            number = next;
        }
    }
    cs_trail trail = {packets, address, key, .count = count, .step = CS_TRAIL_LEADS_NOWHERE};
    if (number != CS_LEADS_NOWHERE) {
        const cs_block *end = &blocks->blocks[number];
        int64_t step =
            (int64_t)((end->start | (end->isa == CS_T32)) - cs_fit_address(flow, address));
        if (step <= CS_TRAIL_LEADS_NOWHERE || step > INT32_MAX)
            return NULL;
        trail.step = (int32_t)step;
    }
    return cs_add_trail(&blocks->trails, &trail, ranges);
}

/* A round that has been read. */
typedef struct read_round {
    uint64_t packets;
    const uint8_t *at;
    const uint64_t *last; /* the latest address before it */
} read_round;

/* Reads up to `most` rounds, and fetches their trails ahead. Gives the round after them, which has
 * no packets. */
USP_INLINE read_round *read_rounds(read_round *first, size_t most, uint64_t *last,
                                   const uint8_t *at, const uint8_t *limit, const cs_trails *trails)
{
    const uint64_t tops = 0x8080808080808080u;
    const cs_trail *slots = trails->slots;
    const unsigned shift = trails->shift;
    read_round *next = first;
    for (; next < first + most && at <= limit; next++) {
        uint64_t word = usp_load_le64(at),
                 others = (~(word & word << 1) & tops) | (uint64_t)1 << 63;
        uint64_t packets = word & (others ^ (others - 1)) >> 8;
        if (USP_UNLIKELY(!packets))
            break;
        *next = (read_round){packets, at, last};
        __builtin_prefetch(&slots[cs_trail_index(shift, *last, packets)]);
        /* The next round's place waits for these two bytes, so they are not loaded again. */
        unsigned bits = (unsigned)__builtin_ctzll(others) & 56;
        uint8_t header = (uint8_t)(word >> bits);
        size_t size = address_size(header, (uint8_t)(usp_load_le64(at + 1) >> bits));
        read_address(last, header, usp_load_le64(at + 1 + bits / 8));
        at += bits / 8 + size;
        last += size > 0;
    }
    *next = (read_round){0, at, last};
    return next;
}

/* Following trails from round to round. */
typedef struct sprint {
    uint64_t key;
    uint64_t address;       /* at which the next round starts, with bit 0 for T32 */
    cs_expectation expects; /* there */
    size_t count;
    uint32_t *ranges; /* or NULL */
} sprint;

/* Follows rounds up to `end`, or until there are `most` ranges, and gives the first that is left.
 */
USP_INLINE const read_round *follow_rounds(cs_decoder *decoder, sprint *run, const read_round *next,
                                           const read_round *end, size_t most, bool records)
{
    const cs_blocks *blocks = decoder->blocks;
    const cs_trail *slots = blocks->trails.slots;
    const uint32_t *kept = blocks->trails.ranges;
    const unsigned shift = blocks->trails.shift;
    while (next < end && (!records || run->count < most)) {
        uint64_t packets = next->packets;
        const cs_trail *trail = &slots[cs_trail_index(shift, run->address, packets)];
        if (USP_UNLIKELY((trail->packets ^ packets) | (trail->address ^ run->address) |
                         (trail->key ^ run->key)) &&
            !(trail = find_trail(decoder, run->key, run->address, packets)))
            break;
        bool has_address = next[1].last != next->last;
        if (USP_LIKELY(has_address)) {
            if (USP_UNLIKELY(trail->step != CS_TRAIL_LEADS_NOWHERE))
                break; /* the address must be checked */
            run->address = *next[1].last;
            run->expects = CS_EXPECTS_NOTHING;
        } else if (USP_LIKELY(trail->step != CS_TRAIL_LEADS_NOWHERE)) {
            run->address =
                cs_fit_address(&decoder->state->flow, run->address) + (uint64_t)trail->step;
            run->expects = CS_EXPECTS_SAME_ADDRESS;
        } else {
            run->expects = CS_EXPECTS_NO_ATOM;
            end = next;
        }
        if (records) {
            uint32_t *ranges = run->ranges + run->count;
            memcpy(ranges, kept + trail->first, CS_TRAIL_SLACK * sizeof *ranges);
            if (USP_UNLIKELY(trail->count > CS_TRAIL_SLACK))
                memcpy(ranges, kept + trail->first, trail->count * sizeof *ranges);
        }
        run->count += trail->count;
        next++;
    }
    return next;
}

/* Takes rounds by their trails, until it has `most` ranges or meets another kind of round, and
 * gives where it ends. The flow's address is known. */
USP_INLINE const uint8_t *follow_trails(cs_decoder *decoder, const uint8_t *at,
                                        const uint8_t *limit, size_t most, bool records)
{
    cs_state *state = decoder->state;
    cs_flow *flow = &state->flow;
    const bool m_profile = decoder->config->m_profile;
    uint32_t ranges[MOST_READ_ROUNDS * TRAIL_ATOMS + CS_TRAIL_SLACK];
    uint64_t addresses[REMEMBERED + MOST_READ_ROUNDS + 1];
    read_round rounds[MOST_READ_ROUNDS + 1];
    sprint run = {cs_block_key(decoder->view, flow->context.bits == 64 ? CS_A64
                                              : m_profile              ? CS_T32
                                                                       : CS_A32),
                  flow->address | (flow->isa == CS_T32), .ranges = ranges};
    const uint8_t *start = at;
    /* Rounds that are read and then not followed are wasted, so it starts with few. */
    for (size_t ahead = 2;; ahead = USP_MIN(4 * ahead, MOST_READ_ROUNDS)) {
        const read_round *end =
            read_rounds(rounds, ahead, list_addresses(addresses, &state->parser), at, limit,
                        &decoder->blocks->trails);
        const read_round *left = follow_rounds(decoder, &run, rounds, end, most, records);
        remember_addresses(&state->parser, left->last);
        at = left->at;
        if (records)
            cs_put_kept_ranges(decoder->output, ranges, run.count);
        else
            decoder->output->tally.events[CS_RANGE] += run.count;
        most -= USP_MIN(run.count, most);
        run.count = 0;
        if (left < rounds + ahead || run.expects == CS_EXPECTS_NO_ATOM)
            break;
    }
    if (at == start)
        return at;
    bool is_thumb = run.address & 1 || (m_profile && run.expects == CS_EXPECTS_NOTHING);
    if (run.expects == CS_EXPECTS_NO_ATOM)
        cs_forget_address(flow);
    else
        cs_go_to(flow, run.address & ~(uint64_t)1, is_thumb ? CS_T32 : CS_A32);
    flow->expects = (uint8_t)run.expects;
    return at;
}

USP_HOT static const uint8_t *count_trails(cs_decoder *decoder, const uint8_t *at,
                                           const uint8_t *limit)
{
    return follow_trails(decoder, at, limit, SIZE_MAX, false);
}

USP_HOT static const uint8_t *record_trails(cs_decoder *decoder, const uint8_t *at,
                                            const uint8_t *limit, bool may_stop)
{
    size_t room = may_stop ? cs_room_for_ranges(decoder->output) : SIZE_MAX;
    if (room < 2 * TRAIL_ATOMS)
        return at;
    return follow_trails(decoder, at, limit, room - TRAIL_ATOMS, true);
}

/* A cache that serves records needs the ranges of every trail, so it takes none from other outputs.
 */
static bool may_follow_trails(const cs_decoder *decoder)
{
    cs_blocks *blocks = decoder->blocks;
    return !decoder->config->return_stack &&
           decoder->output->records_ranges == (blocks->kept != NULL) &&
           (blocks->trails.slots || cs_trails_start(&blocks->trails, blocks->limit, blocks->kept));
}

void cs_sprint_etm4(cs_decoder *decoder, uint64_t end, bool may_stop)
{
    cs_state *state = decoder->state;
    if (!state->started || state->end || state->speculation || state->pending.p0 ||
        decoder->config->max_speculation || end < state->position + REACH)
        return;
    const uint8_t *data = decoder->bytes->data;
    const uint64_t start = decoder->bytes->start;
    const uint8_t *at = data + (state->position - start), *limit = data + (end - start - REACH);
    const bool has_trails = may_follow_trails(decoder);
    while (at <= limit && !(may_stop && cs_output_is_full(decoder->output))) {
        const uint8_t *from = at;
        if (has_trails && *at >= CS_ETM4_FIRST_ATOMS && state->flow.known &&
            state->flow.has_context)
            at = decoder->output->records_ranges ? record_trails(decoder, at, limit, may_stop)
                                                 : count_trails(decoder, at, limit);
        if (at == from && (at = walk_round(decoder, at)) == from)
            break;
    }
    state->position = start + (size_t)(at - data);
}
