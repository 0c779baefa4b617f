#include "analyses/coverage/hits.h"

#include <stdlib.h>

#include "formats/coresight/code/fetch.h"

#define MAX_PENDING_RANGES (1u << 18)

typedef struct range {
    uint64_t start, runs;
    uint32_t count, isa;
    cs_code code;
    struct range *next; /* with the same key */
} range;

typedef struct fields {
    const unspool_field *address, *count, *word;
} fields;

static usp_hit_binary *binary_named(usp_hits *hits, const char *name, usp_elf *elf)
{
    usp_name_map *names = &hits->by_name[elf != NULL];
    const char *key = name ? name : "";
    usp_hit_binary *binary = usp_name_map_get(names, key, strlen(key) + 1);
    if (binary)
        return binary;
    binary = usp_pass_alloc(hits->pass, sizeof *binary);
    if (!binary || !USP_PUSH(&hits->binaries, binary) ||
        !usp_name_map_put(names, key, strlen(key) + 1, binary)) {
        hits->pass->out_of_memory = true;
        return NULL;
    }
    *binary = (usp_hit_binary){.name = name, .elf = elf};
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
        const cs_file *file = image->regions.items[chain - 1].file;
        if (file->resolved && file->elf)
            binary_named(hits, file->path, file->elf);
    }
}

/* NULL when out of memory. */
static usp_hit *hit_at(usp_hits *hits, cs_code code, uint64_t address)
{
    const cs_region *region = cs_image_extent(code.image, code.space, address).region;
    uint64_t linked;
    usp_elf *elf = cs_image_symbols(code.image, code.space, address, &linked);
    const char *name = elf ? usp_elf_describe(elf)->path : region ? region->file->name : NULL;
    usp_hit_binary *binary = binary_named(hits, name, elf);
    if (!binary)
        return NULL;
    return usp_entry(hits->pass, &binary->by_address, elf ? linked : address, sizeof(usp_hit));
}

static void spread_range(usp_hits *hits, cs_fetcher *fetcher, const range *ran)
{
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
}

static unspool_status spread_image(usp_hits *hits, cs_image *image)
{
    cs_fetcher fetcher;
    cs_fetcher_init(&fetcher, image);
    for (size_t i = 0; i < hits->ranges.capacity; i++)
        for (const range *ran = hits->ranges.entries[i].value; ran; ran = ran->next)
            if (ran->code.image == image)
                spread_range(hits, &fetcher, ran);
    unspool_status status = fetcher.error.code;
    if (status < 0 && hits->pass->error)
        *hits->pass->error = fetcher.error;
    cs_fetcher_free(&fetcher);
    return status;
}

static unspool_status spread_ranges(usp_hits *hits)
{
    for (size_t i = 0; i < hits->images.count; i++)
        USP_TRY(spread_image(hits, hits->images.items[i]));
    usp_map_free(&hits->ranges);
    usp_arena_free(&hits->range_arena);
    hits->ranges = (usp_map){0};
    hits->range_arena = (usp_arena){0};
    hits->range_count = 0;
    return UNSPOOL_OK;
}

static USP_NOINLINE void add_range(usp_hits *hits, uint64_t key, range first)
{
    unspool_status status =
        hits->range_count >= MAX_PENDING_RANGES ? spread_ranges(hits) : UNSPOOL_OK;
    if (status < 0) {
        usp_pass_fail(hits->pass, status);
        return;
    }
    note_image(hits, first.code.image);
    first.next = usp_map_get(&hits->ranges, key);
    range *kept = USP_NEW(&hits->range_arena, range);
    if (kept)
        *kept = first;
    hits->pass->out_of_memory |= !kept || !usp_map_put(&hits->ranges, key, kept);
    hits->range_count++;
}

static void take_range(void *state, void *binding, const unspool_event *event)
{
    usp_hits *hits = state;
    const fields *field = binding;
    if (!usp_matches(hits->pass, event))
        return;
    cs_code code = cs_event_code(event);
    uint64_t start = usp_read_integer(event, field->address);
    uint32_t count = (uint32_t)usp_read_integer(event, field->count);
    /* A32 and A64 are alike here: only the size of an instruction matters. */
    uint32_t isa = usp_read_text(event, field->word).bytes[0] == 't' ? CS_T32 : CS_A64;
    uint64_t key = start ^ (uint64_t)count << 48 ^ (uint64_t)code.space.chain << 28;
    for (range *ran = usp_map_get(&hits->ranges, key); ran; ran = ran->next) {
        if (ran->start == start && ran->count == count && ran->isa == isa &&
            ran->code.image == code.image && ran->code.space.chain == code.space.chain &&
            ran->code.space.levels == code.space.levels) {
            ran->runs++;
            return;
        }
    }
    add_range(hits, key, (range){start, 1, count, isa, code, NULL});
}

static bool is_word(usp_text text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.bytes, word, text.size) == 0;
}

static void take_hardware(void *state, void *binding, const unspool_event *event)
{
    usp_hits *hits = state;
    const fields *field = binding;
    if (!usp_matches(hits->pass, event))
        return;
    usp_text kind = usp_read_text(event, field->word);
    hits->sleep_samples += is_word(kind, "sleep");
    if (!field->address || !is_word(kind, "pc_sample"))
        return;
    usp_hit *hit = hit_at(hits, cs_event_code(event), usp_read_integer(event, field->address));
    if (hit)
        hit->samples++;
}

static bool is_named(const unspool_class *event_class, const char *name)
{
    /* A CTF trace may have events of these names, but has no code behind them. */
    return strcmp(event_class->info.name, name) == 0 &&
           usp_source_has(event_class->info.source, USP_HAS_INSTRUCTIONS);
}

bool usp_hits_use(const unspool_class *event_class)
{
    return is_named(event_class, "cs:range") || is_named(event_class, "cs:itm_hardware");
}

void usp_hits_bind(usp_hits *hits, const unspool_class *event_class)
{
    if (!usp_hits_use(event_class))
        return;
    bool is_range = is_named(event_class, "cs:range");
    fields found = {USP_INTEGER_FIELD(event_class, "start", "pc"),
                    USP_INTEGER_FIELD(event_class, "count"),
                    USP_TEXT_FIELD(event_class, "isa", "kind")};
    if (!found.word || (is_range && (!found.address || !found.count))) {
        hits->pass->out_of_memory = true;
        return;
    }
    fields *kept = usp_hook(hits->pass, is_range ? take_range : take_hardware, hits, sizeof *kept);
    if (kept)
        *kept = found;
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
    return UNSPOOL_OK;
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

void usp_hits_free(usp_hits *hits)
{
    for (size_t i = 0; i < hits->binaries.count; i++) {
        usp_map_free(&hits->binaries.items[i]->by_address);
        free(hits->binaries.items[i]->hits.items);
    }
    free(hits->binaries.items);
    free(hits->images.items);
    usp_name_map_free(&hits->by_name[0]);
    usp_name_map_free(&hits->by_name[1]);
    usp_map_free(&hits->ranges);
    usp_arena_free(&hits->range_arena);
}
