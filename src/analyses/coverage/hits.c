#include "analyses/coverage/hits.h"

#include <stdlib.h>

#include "formats/coresight/code/waypoints.h"
#include "formats/coresight/reading.h"
#include "state/dialects/coresight.h"

#define MAX_PENDING_RANGES (1u << 18)

typedef struct range {
    uint64_t start, runs;
    uint64_t completed; /* the runs in which the last instruction passed its condition */
    uint32_t count;
    uint8_t isa;
    bool ends_indirectly;
    uint64_t last; /* the address of that branch */
    cs_code code;
    struct range *next; /* with the same key */
} range;

typedef struct edge {
    uint64_t from, to, count;
    cs_code code;
    bool is_direct;
    struct edge *next; /* with the same key */
} edge;

/* An indirect branch, whose target only the stream's next event tells. */
typedef struct usp_departure {
    uint64_t from;
    cs_code code; /* has no image if there is no such branch */
} departure;

typedef struct sample_fields {
    const unspool_field *address, *action;
} sample_fields;

static bool is_same_code(cs_code a, cs_code b)
{
    return a.image == b.image && a.space.chain == b.space.chain && a.space.levels == b.space.levels;
}

unspool_status usp_hits_status(usp_hits *hits)
{
    if (hits->fetcher.error.code < 0 && hits->pass->error)
        *hits->pass->error = hits->fetcher.error;
    return hits->fetcher.error.code;
}

cs_fetcher *usp_hits_fetcher(usp_hits *hits, cs_image *image)
{
    if (hits->fetcher.image == image)
        return &hits->fetcher;
    if (usp_hits_status(hits) < 0)
        usp_pass_fail(hits->pass, hits->fetcher.error.code);
    if (hits->fetcher.image)
        cs_fetcher_free(&hits->fetcher);
    cs_fetcher_init(&hits->fetcher, image);
    return &hits->fetcher;
}

static usp_hit_binary *find_binary(usp_hits *hits, const char *name, usp_elf *elf)
{
    const char *key = name ? name : "";
    return usp_name_map_get(&hits->by_name[elf != NULL], key, strlen(key) + 1);
}

/* Where an address lies. */
typedef struct location {
    const char *name;
    usp_elf *elf;
    uint64_t linked;
} location;

static location locate(cs_code code, uint64_t address)
{
    const cs_region *region = cs_image_extent(code.image, code.space, address).region;
    uint64_t linked;
    usp_elf *elf = cs_image_symbols(code.image, code.space, address, &linked);
    return elf ? (location){usp_elf_describe(elf)->path, elf, linked}
               : (location){region ? region->file->name : NULL, NULL, address};
}

static usp_hit_binary *binary_at(usp_hits *hits, location at, cs_code code, uint64_t address)
{
    usp_hit_binary *binary = find_binary(hits, at.name, at.elf);
    if (binary)
        return binary;
    const char *key = at.name ? at.name : "";
    binary = usp_pass_alloc(hits->pass, sizeof *binary);
    if (!binary || !USP_PUSH(&hits->binaries, binary) ||
        !usp_name_map_put(&hits->by_name[at.elf != NULL], key, strlen(key) + 1, binary)) {
        hits->pass->out_of_memory = true;
        return NULL;
    }
    *binary =
        (usp_hit_binary){.name = at.name, .elf = at.elf, .code = code, .bias = address - at.linked};
    return binary;
}

/* The user's own ELF files count even if nothing of them ran. */
static void note_image(usp_hits *hits, cs_image *image)
{
    for (size_t i = hits->images.count; i--;)
        if (hits->images.items[i] == image)
            return;
    hits->pass->out_of_memory |= !USP_PUSH(&hits->images, image);
    for (uint32_t chain = image->given; chain; chain = image->regions.items[chain - 1].behind) {
        const cs_region *region = &image->regions.items[chain - 1];
        location at = {region->file->path, region->file->resolved ? region->file->elf : NULL, 0};
        if (!at.elf || !usp_elf_address_of_offset(at.elf, region->offset, &at.linked))
            continue;
        usp_hit_binary *binary =
            binary_at(hits, at, (cs_code){image, {chain, CS_ALL_LEVELS}}, region->address);
        if (binary)
            binary->given = chain;
    }
}

/* NULL when out of memory. */
static usp_hit *hit_at(usp_hits *hits, cs_code code, uint64_t address)
{
    location at = locate(code, address);
    usp_hit_binary *binary = binary_at(hits, at, code, address);
    return binary ? usp_entry(hits->pass, &binary->by_address, at.linked, sizeof(usp_hit)) : NULL;
}

static void count_edge(usp_hits *hits, edge taken)
{
    uint64_t key = taken.from ^ taken.to << 24 ^ (uint64_t)taken.code.space.chain << 44;
    taken.next = usp_map_get(&hits->edges, key);
    for (edge *known = taken.next; known; known = known->next) {
        if (known->from == taken.from && known->to == taken.to &&
            is_same_code(known->code, taken.code)) {
            known->count += taken.count;
            return;
        }
    }
    edge *kept = usp_pass_alloc(hits->pass, sizeof *kept);
    if (kept)
        *kept = taken;
    hits->pass->out_of_memory |= !kept || !usp_map_put(&hits->edges, key, kept);
}

/* Tells what the range's last instruction is, and where. */
static cs_waypoint classify_last(usp_hits *hits, const range *ran, uint64_t *last)
{
    cs_fetcher *fetcher = usp_hits_fetcher(hits, ran->code.image);
    uint32_t instruction = 0, first = ran->isa == CS_T32 ? 0 : ran->count - 1;
    unsigned size = 0;
    *last = ran->start + 4 * (uint64_t)first;
    for (uint32_t i = first; i < ran->count; i++) {
        *last += size;
        size = cs_fetch(fetcher, ran->code.space, *last, ran->isa, &instruction);
    }
    return size ? cs_classify(ran->isa, instruction, size, *last) : (cs_waypoint){0};
}

static void spread_branch(usp_hits *hits, const range *ran)
{
    uint64_t last;
    cs_waypoint branch = classify_last(hits, ran, &last);
    usp_hit *hit = branch.kind >= CS_DIRECT ? hit_at(hits, ran->code, last) : NULL;
    if (!hit)
        return;
    hit->taken += ran->completed;
    hit->calls = branch.link;
    if (branch.kind == CS_DIRECT)
        count_edge(hits, (edge){last, branch.target, ran->completed, ran->code, true, NULL});
}

static void spread_range(usp_hits *hits, const range *ran)
{
    cs_fetcher *fetcher = usp_hits_fetcher(hits, ran->code.image);
    uint64_t address = ran->start;
    for (uint32_t i = 0; i < ran->count; i++) {
        uint32_t instruction;
        unsigned size = ran->isa == CS_T32
                            ? cs_fetch(fetcher, ran->code.space, address, CS_T32, &instruction)
                            : 4;
        usp_hit *hit = size ? hit_at(hits, ran->code, address) : NULL;
        if (!hit)
            return;
        hit->runs += ran->runs;
        hit->size = USP_MAX(hit->size, size);
        address += size;
    }
    if (hits->counts_branches && ran->completed)
        spread_branch(hits, ran);
}

static unspool_status spread_ranges(usp_hits *hits)
{
    for (size_t image = 0; image < hits->images.count; image++)
        for (size_t i = 0; i < hits->ranges.capacity; i++)
            for (const range *ran = hits->ranges.entries[i].value; ran; ran = ran->next)
                if (ran->code.image == hits->images.items[image])
                    spread_range(hits, ran);
    usp_map_free(&hits->ranges);
    usp_arena_free(&hits->range_arena);
    hits->range_count = 0;
    return usp_hits_status(hits);
}

/* NULL if that failed. */
static USP_NOINLINE range *add_range(usp_hits *hits, uint64_t key, range first)
{
    unspool_status status =
        hits->range_count >= MAX_PENDING_RANGES ? spread_ranges(hits) : UNSPOOL_OK;
    if (status < 0) {
        usp_pass_fail(hits->pass, status);
        return NULL;
    }
    note_image(hits, first.code.image);
    if (hits->counts_branches) {
        cs_waypoint branch = classify_last(hits, &first, &first.last);
        first.ends_indirectly = branch.kind == CS_INDIRECT && !branch.returns_from_exception;
    }
    first.next = usp_map_get(&hits->ranges, key);
    range *kept = USP_NEW(&hits->range_arena, range);
    if (kept)
        *kept = first;
    hits->pass->out_of_memory |= !kept || !usp_map_put(&hits->ranges, key, kept);
    hits->range_count++;
    return kept;
}

/* NULL if the stream has not just taken an indirect branch. */
USP_INLINE departure *departure_of(usp_hits *hits, const unspool_stream *stream)
{
    size_t index = stream->info.index;
    return index < hits->departures.count && hits->departures.items[index].code.image
               ? &hits->departures.items[index]
               : NULL;
}

static void depart(usp_hits *hits, const unspool_stream *stream, const range *ran)
{
    size_t index = stream->info.index;
    if (index < hits->departures.count || USP_RESIZE(&hits->departures, index + 1))
        hits->departures.items[index] = (departure){ran->last, ran->code};
    else
        hits->pass->out_of_memory = true;
}

static void arrive(usp_hits *hits, departure *left, uint64_t address)
{
    count_edge(hits, (edge){left->from, address, 1, left->code, false, NULL});
    left->code.image = NULL;
}

void usp_hits_break(usp_hits *hits, const unspool_stream *stream)
{
    departure *left = departure_of(hits, stream);
    if (left)
        left->code.image = NULL;
}

static void take_range(void *state, void *binding, const unspool_event *event)
{
    (void)binding;
    usp_hits *hits = state;
    cs_range read = cs_read_range(event);
    departure *left = departure_of(hits, event->packet->stream);
    if (left)
        arrive(hits, left, read.start);
    if (!usp_counts(hits->pass, event))
        return;
    cs_code code = cs_event_code(event);
    uint64_t key = read.start ^ (uint64_t)read.count << 48 ^ (uint64_t)code.space.chain << 28;
    range *ran = usp_map_get(&hits->ranges, key);
    while (ran && !(ran->start == read.start && ran->count == read.count && ran->isa == read.isa &&
                    is_same_code(ran->code, code)))
        ran = ran->next;
    if (!ran)
        ran = add_range(hits, key,
                        (range){read.start, .count = read.count, .isa = read.isa, .code = code});
    if (!ran)
        return;
    ran->runs++;
    ran->completed += read.executed;
    if (ran->ends_indirectly && read.executed)
        depart(hits, event->packet->stream, ran);
}

static void take_break(void *state, void *binding, const unspool_event *event)
{
    (void)binding;
    usp_hits_break(state, event->packet->stream);
}

/* An exception that comes before the target's first instruction has it as its return address. */
static void take_break_at_address(void *state, void *binding, const unspool_event *event)
{
    const cs_layout *layout = binding;
    departure *left = departure_of(state, event->packet->stream);
    if (!left)
        return;
    cs_packet read = cs_read_event(event, *layout);
    if (layout->shape == CS_NO_IMAGE || read.has & CS_HAS_ADDRESS)
        arrive(state, left, read.address);
    left->code.image = NULL;
}

static void take_sample(void *state, void *binding, const unspool_event *event)
{
    usp_hits *hits = state;
    const sample_fields *fields = binding;
    if (!usp_counts(hits->pass, event))
        return;
    if (!fields->address) {
        hits->sleep_samples += usp_read_action(event, fields->action) == USP_ACTION_SLEEP;
        return;
    }
    usp_hit *hit = hit_at(hits, cs_event_code(event), usp_read_integer(event, fields->address));
    if (hit)
        hit->samples++;
}

bool usp_hits_use(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_INSTRUCTIONS) ||
           usp_means(event_class, USP_MEANS_CORE_SAMPLE);
}

void usp_hits_bind(usp_hits *hits, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    bool breaks = meaning.kind == USP_MEANS_FLOW_BREAK && hits->counts_branches;
    if (meaning.kind == USP_MEANS_INSTRUCTIONS) {
        usp_hook(hits->pass, take_range, hits, 0);
    } else if (meaning.kind == USP_MEANS_CORE_SAMPLE) {
        sample_fields *fields = usp_hook(hits->pass, take_sample, hits, sizeof *fields);
        if (fields)
            *fields = (sample_fields){usp_role_field(&meaning, USP_AS_SAMPLED_ADDRESS),
                                      usp_role_field(&meaning, USP_AS_ACTION)};
    } else if (breaks && meaning.variant == USP_BREAK_AT_ADDRESS) {
        cs_layout *layout = usp_hook(hits->pass, take_break_at_address, hits, sizeof *layout);
        if (layout)
            *layout = cs_layout_of(event_class);
    } else if (breaks && meaning.variant == USP_BREAK_BLIND) {
        usp_hook(hits->pass, take_break, hits, 0);
    }
}

static usp_branch_end end_at(usp_hits *hits, cs_code code, uint64_t address)
{
    location at = locate(code, address);
    return (usp_branch_end){address, at.linked, find_binary(hits, at.name, at.elf)};
}

static bool list_branches(usp_hits *hits)
{
    for (size_t i = 0; i < hits->edges.capacity; i++)
        for (const edge *each = hits->edges.entries[i].value; each; each = each->next)
            if (!USP_PUSH(&hits->branches, (usp_branch){end_at(hits, each->code, each->from),
                                                        end_at(hits, each->code, each->to),
                                                        each->count, each->is_direct}))
                return false;
    return true;
}

static int compare_hits(const void *a, const void *b)
{
    return USP_COMPARE(((const usp_hit *)a)->address, ((const usp_hit *)b)->address);
}

unspool_status usp_hits_finish(usp_hits *hits)
{
    USP_TRY(spread_ranges(hits));
    for (size_t i = 0; i < hits->binaries.count; i++) {
        usp_hit_binary *binary = hits->binaries.items[i];
        for (size_t k = 0; k < binary->by_address.capacity; k++) {
            const usp_map_entry *entry = &binary->by_address.entries[k];
            usp_hit *hit = entry->value;
            if (!hit)
                continue;
            hit->address = entry->key;
            if (!USP_PUSH(&binary->hits, *hit))
                return usp_fail_memory(hits->pass->error);
        }
        usp_sort(binary->hits.items, binary->hits.count, sizeof(usp_hit), compare_hits);
    }
    return list_branches(hits) ? UNSPOOL_OK : usp_fail_memory(hits->pass->error);
}

size_t usp_first_hit(const usp_hit_binary *binary, uint64_t address)
{
    size_t low = 0, high = binary->hits.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (binary->hits.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

usp_hit *usp_hit_at(const usp_hit_binary *binary, uint64_t address)
{
    size_t index = usp_first_hit(binary, address);
    return index < binary->hits.count && binary->hits.items[index].address == address
               ? &binary->hits.items[index]
               : NULL;
}

void usp_hits_free(usp_hits *hits)
{
    for (size_t i = 0; i < hits->binaries.count; i++) {
        usp_map_free(&hits->binaries.items[i]->by_address);
        free(hits->binaries.items[i]->hits.items);
    }
    free(hits->binaries.items);
    free(hits->images.items);
    free(hits->branches.items);
    free(hits->departures.items);
    usp_map_free(&hits->edges);
    if (hits->fetcher.image)
        cs_fetcher_free(&hits->fetcher);
    usp_name_map_free(&hits->by_name[0]);
    usp_name_map_free(&hits->by_name[1]);
    usp_map_free(&hits->ranges);
    usp_arena_free(&hits->range_arena);
}
