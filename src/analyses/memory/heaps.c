#include "analyses/memory/heaps.h"

#include <stdlib.h>

#define BLOCKS_AT_ONCE 256

static const unspool_column heap_values[] = {USP_BYTES_COLUMN("bytes", 0)};
const usp_track usp_heap_track = {"heap",
                                  "heap",
                                  USP_BY_PROCESS,
                                  USP_COUNTER,
                                  USP_VALUES(heap_values),
                                  .noun = "change",
                                  .group = "memory",
                                  .heading = "Memory in use",
                                  .order = 50};

/* Each may be NULL. A free has only `old`, and a realloc has it too. */
typedef struct binding {
    usp_thread_fields thread;
    const unspool_field *old, *address, *size, *count, *failure, *ip;
} binding;

static void *fail_memory(usp_heaps *heaps)
{
    heaps->pass->out_of_memory = true;
    return NULL;
}

/* ---- Whose event it is ---- */

static usp_heap *heap_of(usp_heaps *heaps, usp_host *host, usp_process *process)
{
    usp_heap *heap = process ? process->slots[heaps->heap_slot.index]
                             : usp_map_get(&heaps->shared_heaps, host->index);
    if (heap)
        return heap;
    usp_image *image = usp_image_of(heaps->stacks->mappings, host, process);
    heap = usp_pass_alloc(heaps->pass, sizeof *heap);
    if (!image || !heap || !USP_PUSH(&heaps->heaps, heap) ||
        (!process && !usp_map_put(&heaps->shared_heaps, host->index, heap)))
        return fail_memory(heaps);
    if (process)
        process->slots[heaps->heap_slot.index] = heap;
    heap->host = host;
    heap->process = usp_hold_process(process);
    heap->image = image;
    heap->origin = heaps->pass->lane->origin;
    return heap;
}

static USP_NOINLINE usp_owner *find_owner(usp_heaps *heaps, const binding *fields,
                                          usp_thread *thread, const unspool_event *event)
{
    usp_pass *pass = heaps->pass;
    usp_heap *heap = heap_of(heaps, thread ? thread->host : pass->lane->origin->host,
                             usp_event_process(pass, &fields->thread, thread, event));
    if (!heap || (!thread && heap->nobody))
        return heap ? heap->nobody : NULL;
    usp_owner *owner = usp_pass_alloc(pass, sizeof *owner);
    if (!owner || !USP_PUSH(&heaps->owners, owner))
        return fail_memory(heaps);
    owner->thread = usp_hold_thread(thread);
    owner->heap = heap;
    if (thread)
        thread->slots[heaps->owner_slot.index] = owner;
    else
        heap->nobody = owner;
    return owner;
}

static USP_NOINLINE usp_allocator *add_allocator(usp_heaps *heaps, uint64_t key,
                                                 const usp_call_site *site,
                                                 const usp_call_frame *frame)
{
    usp_allocator *allocator = usp_pass_alloc(heaps->pass, sizeof *allocator);
    if (!allocator || !USP_PUSH(&heaps->allocators, allocator) ||
        !usp_map_put(&heaps->allocators_by_key, key, allocator))
        return fail_memory(heaps);
    allocator->site = site;
    allocator->frame = frame ? frame->node : NULL;
    allocator->function = site ? site->function : frame ? frame->callee->function : NULL;
    return allocator;
}

/* Gives NULL unless the event `counts`. The stack and the names are brought up to date anyway, so
 * that they do not depend on the time range. */
static usp_allocator *allocator_of(usp_heaps *heaps, const binding *fields, const usp_owner *owner,
                                   const unspool_event *event, bool counts)
{
    const usp_call_frame *frame = NULL;
    if (owner->thread && owner->thread->slots[heaps->stacks->slot.index]) {
        const usp_stack *stack = usp_stack_at(heaps->stacks, owner->thread, event->time);
        frame = stack ? usp_innermost_frame(stack) : NULL;
    }
    uint64_t ip = (uint64_t)usp_optional_integer(event, fields->ip);
    const usp_call_site *site =
        ip ? usp_call_site_in(heaps->stacks->mappings, owner->heap->image, ip) : NULL;
    if (!counts)
        return NULL;
    /* Past the tree's limits a node stands for many functions, so the key has the function too. */
    uint64_t who = site ? 2 * site->index + 1 : frame ? 2 * frame->callee->function->index + 2 : 0;
    uint64_t key = who << 32 | (frame ? frame->node->index : 0);
    usp_allocator *allocator = usp_map_get(&heaps->allocators_by_key, key);
    return USP_LIKELY(allocator) ? allocator : add_allocator(heaps, key, site, frame);
}

/* ---- Blocks ---- */

/* `bytes` and `blocks` wrap around to subtract. */
USP_INLINE void change_usage(usp_heap_usage *usage, uint64_t bytes, uint64_t blocks, bool in_range)
{
    uint64_t before = usage->live_bytes;
    usage->live_bytes += bytes;
    usage->live_blocks += blocks;
    if (in_range)
        usage->peak_bytes = USP_MAX(usage->peak_bytes, USP_MAX(before, usage->live_bytes));
}

USP_INLINE void change_level(usp_heaps *heaps, usp_owner *owner, uint64_t bytes, uint64_t blocks,
                             int64_t time)
{
    usp_heap *heap = owner->heap;
    bool in_range = time >= heaps->pass->begin;
    if (in_range)
        usp_history_change(&heap->history, usp_elapsed(heaps->first_time, time),
                           heap->usage.live_bytes, heap->usage.live_bytes + bytes);
    change_usage(&heap->usage, bytes, blocks, in_range);
    change_usage(&owner->usage, bytes, blocks, in_range);
}

static void emit_level(usp_heaps *heaps, const usp_owner *owner, int64_t time)
{
    const usp_heap_usage *usage = owner->heap->process ? &owner->heap->usage : &owner->usage;
    if (owner->thread)
        usp_emit(heaps->pass,
                 &(usp_interval){&usp_heap_track, time, time, .thread = owner->thread,
                                 .values = (unspool_cell[]){usp_amount_cell(usage->live_bytes)}});
}

/* What is held as the time range begins. */
static void emit_first_levels(usp_heaps *heaps)
{
    const usp_pass *pass = heaps->pass;
    if (!pass->wants_intervals || pass->filtered)
        return;
    for (size_t i = 0; i < heaps->owners.count; i++)
        if (heaps->owners.items[i]->usage.live_bytes)
            emit_level(heaps, heaps->owners.items[i], pass->begin);
}

/* Gives the link to the block that `owner` means by an address, or NULL. In an unknown process that
 * is its own block, or if `any` is set, failing that, the latest of another thread. */
static usp_heap_block **find_block(usp_heap_block **first, const usp_owner *owner, bool any)
{
    if (USP_LIKELY(owner->heap->process))
        return first;
    for (usp_heap_block **link = first; *link; link = &(*link)->next)
        if ((*link)->owner == owner)
            return link;
    return any ? first : NULL;
}

/* Gives the owner of the block that it released, or NULL. */
static usp_owner *release(usp_heaps *heaps, const usp_owner *owner, uint64_t address, bool any,
                          int64_t time)
{
    usp_map *blocks = &owner->heap->blocks;
    usp_map_entry *entry = blocks->count ? usp_map_probe(blocks, address) : NULL;
    usp_heap_block *first = entry ? entry->value : NULL;
    usp_heap_block **link = first ? find_block(&first, owner, any) : NULL;
    if (!link)
        return NULL;
    usp_heap_block *block = *link;
    *link = block->next;
    if (first)
        entry->value = first;
    else
        usp_map_remove(blocks, address);
    block->next = heaps->spare_blocks;
    heaps->spare_blocks = block;
    change_level(heaps, block->owner, -block->size, UINT64_MAX, time);
    return block->owner;
}

static usp_heap_block *take_block(usp_heaps *heaps)
{
    if (USP_UNLIKELY(!heaps->spare_blocks)) {
        usp_heap_block *blocks = usp_pass_alloc(heaps->pass, BLOCKS_AT_ONCE * sizeof *blocks);
        for (size_t i = 0; blocks && i + 1 < BLOCKS_AT_ONCE; i++)
            blocks[i].next = &blocks[i + 1];
        heaps->spare_blocks = blocks;
    }
    usp_heap_block *block = heaps->spare_blocks;
    if (block)
        heaps->spare_blocks = block->next;
    return block;
}

static void allocate(usp_heaps *heaps, usp_owner *owner, usp_allocator *allocator, uint64_t address,
                     uint64_t size, int64_t time)
{
    usp_heap *heap = owner->heap;
    usp_heap_block *others = usp_map_get(&heap->blocks, address);
    if (USP_UNLIKELY(others) && release(heaps, owner, address, false, time))
        others = usp_map_get(&heap->blocks, address);
    usp_heap_block *block = take_block(heaps);
    if (!block || !usp_map_put(&heap->blocks, address, block)) {
        fail_memory(heaps);
        return;
    }
    *block = (usp_heap_block){others, owner, allocator, size, time};
    change_level(heaps, owner, size, 1, time);
    if (!allocator)
        return;
    allocator->allocations++;
    allocator->allocated_bytes += size;
    owner->usage.allocations++;
    owner->usage.allocated_bytes += size;
    heap->usage.allocations++;
    heap->usage.allocated_bytes += size;
}

static void on_event(void *state, void *bound, const unspool_event *event)
{
    usp_heaps *heaps = state;
    const binding *fields = bound;
    usp_pass *pass = heaps->pass;
    uint64_t old = (uint64_t)usp_optional_integer(event, fields->old);
    uint64_t address = (uint64_t)usp_optional_integer(event, fields->address);
    uint64_t size = (uint64_t)usp_optional_integer(event, fields->size);
    if (fields->count)
        size = usp_multiply_saturating(size, usp_read_integer(event, fields->count));
    /* A realloc() that fails keeps the old block, while one to a size of 0 frees it. */
    if ((!address && (size || !old)) ||
        (fields->failure && usp_read_integer(event, fields->failure)))
        return;

    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_owner *owner = thread ? thread->slots[heaps->owner_slot.index] : NULL;
    if (USP_UNLIKELY(!owner) && !(owner = find_owner(heaps, fields, thread, event)))
        return;
    if (USP_UNLIKELY(heaps->first_time == UNSPOOL_NO_TIME) && event->time >= pass->begin &&
        event->time != UNSPOOL_NO_TIME) {
        heaps->first_time = event->time;
        emit_first_levels(heaps);
    }
    bool matches = usp_matches(pass, event) && usp_selects_thread(pass, thread);
    bool counts = matches && event->time >= pass->begin;
    owner->usage.selected |= counts;
    owner->heap->usage.selected |= counts;

    const usp_owner *loser = old ? release(heaps, owner, old, true, event->time) : NULL;
    owner->heap->unknown_frees += old && !loser && counts;
    if (address)
        allocate(heaps, owner, matches ? allocator_of(heaps, fields, owner, event, counts) : NULL,
                 address, size, event->time);
    if (USP_LIKELY(!pass->wants_intervals) || !counts)
        return;
    if (loser && (!address || (loser != owner && !owner->heap->process)))
        emit_level(heaps, loser->thread ? loser : owner, event->time);
    if (address)
        emit_level(heaps, owner, event->time);
}

/* ---- The part ---- */

bool usp_is_allocation(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_ALLOCATION);
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_heaps *heaps = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    bool frees = meaning.kind == USP_MEANS_FREE;
    if (!frees && meaning.kind != USP_MEANS_ALLOCATION)
        return;
    binding *bound = usp_hook(heaps->pass, on_event, heaps, sizeof *bound);
    if (!bound)
        return;
    usp_mark_drawn(heaps->pass);
    heaps->has_frees |= frees;
    bound->thread = usp_bind_thread(event_class);
    bound->old = usp_role_field(&meaning, frees ? USP_AS_BLOCK : USP_AS_OLD_BLOCK);
    if (frees)
        return;
    bound->address = usp_role_field(&meaning, USP_AS_BLOCK);
    bound->size = usp_role_field(&meaning, USP_AS_SIZE);
    bound->count = usp_role_field(&meaning, USP_AS_ELEMENT_COUNT);
    bound->failure = usp_role_field(&meaning, USP_AS_FAILURE);
    bound->ip = usp_context_field(event_class, USP_AS_CONTEXT_IP);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_heaps *heaps = state;
    heaps->pass = pass;
    heaps->first_time = UNSPOOL_NO_TIME;
    heaps->owner_slot = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.lasts = true});
    heaps->heap_slot = usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0});
    heaps->stacks = usp_require(pass, &usp_stacks_part);
    return UNSPOOL_OK;
}

/* One heap's blocks must come together. */
static void add_to_holding(usp_allocator *allocator, const usp_heap *heap, uint64_t size)
{
    uint64_t before = allocator->latest.heap == heap ? allocator->latest.bytes : 0;
    allocator->latest = (usp_holding){heap, usp_add_saturating(before, size)};
    if (!allocator->largest.heap || allocator->latest.bytes > allocator->largest.bytes)
        allocator->largest = allocator->latest;
}

static void count_leaks(const usp_heap *heap)
{
    for (size_t at = 0; at < heap->blocks.capacity; at++) {
        for (const usp_heap_block *block = heap->blocks.entries[at].value; block;
             block = block->next) {
            usp_allocator *allocator = block->allocator;
            if (!allocator)
                continue;
            allocator->leaked_blocks++;
            allocator->leaked_bytes = usp_add_saturating(allocator->leaked_bytes, block->size);
            allocator->uncertain_blocks += usp_origin_lost_since(heap->origin, block->time);
            add_to_holding(allocator, heap, block->size);
        }
    }
}

static unspool_status finish(void *state)
{
    usp_heaps *heaps = state;
    if (heaps->first_time == UNSPOOL_NO_TIME)
        emit_first_levels(heaps);
    uint64_t end = usp_elapsed(heaps->first_time, heaps->pass->last_time);
    for (size_t i = 0; i < heaps->heaps.count; i++) {
        usp_heap *heap = heaps->heaps.items[i];
        count_leaks(heap);
        change_usage(&heap->usage, 0, 0, true);
        if (heaps->first_time != UNSPOOL_NO_TIME)
            usp_history_extend(&heap->history, end, heap->usage.live_bytes);
    }
    for (size_t i = 0; i < heaps->owners.count; i++)
        change_usage(&heaps->owners.items[i]->usage, 0, 0, true);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_heaps *heaps = state;
    for (size_t i = 0; i < heaps->heaps.count; i++)
        usp_map_free(&heaps->heaps.items[i]->blocks);
    free(heaps->heaps.items);
    free(heaps->owners.items);
    free(heaps->allocators.items);
    usp_map_free(&heaps->shared_heaps);
    usp_map_free(&heaps->allocators_by_key);
}

static USP_KEEPER(keep_usage, usp_heap_usage, USP_KEPT(live_bytes), USP_KEPT(live_blocks),
                  USP_FIGURE(peak_bytes), USP_FIGURE(allocations), USP_FIGURE(allocated_bytes),
                  USP_FIGURE(selected));

static USP_KEEPER(keep_owner, usp_owner, USP_KEPT(thread), USP_KEPT(heap),
                  USP_INNER(usage, keep_usage));

static USP_KEEPER(keep_block, usp_heap_block, USP_SETUP(next), USP_KEPT(owner),
                  USP_FIGURE(allocator), USP_KEPT(size), USP_KEPT(time));

/* Only the list points to a block, so blocks need no numbers. */
static void keep_block_list(usp_keeper *keeper, void *first)
{
    for (usp_heap_block **link = first; usp_keep_number(keeper, *link != NULL);
         link = &(*link)->next) {
        if (!*link && !usp_keeper_made(keeper, *link = usp_pass_alloc(keeper->pass, sizeof **link)))
            return;
        keep_block(keeper, *link);
    }
}

static void keep_blocks(usp_keeper *keeper, usp_heap *heap)
{
    usp_keep_map_by(keeper, &heap->blocks, keep_block_list);
}

static USP_KEEPER(keep_heap, usp_heap, USP_KEPT(host), USP_KEPT(process), USP_KEPT(image),
                  USP_KEPT(origin), USP_KEPT_BY(blocks, keep_blocks), USP_INNER(usage, keep_usage),
                  USP_FIGURE(unknown_frees), USP_KEPT(nobody), USP_FIGURE(history));

static void keep_heaps_and_owners(usp_keeper *keeper, usp_heaps *heaps)
{
    USP_KEEP_OBJECTS(keeper, &heaps->heaps, NULL);
    USP_KEEP_OBJECTS(keeper, &heaps->owners, keep_owner);
    for (size_t i = 0; i < heaps->heaps.count; i++)
        keep_heap(keeper, heaps->heaps.items[i]);
}

static USP_KEEPER(keep, usp_heaps, USP_SETUP(pass), USP_SETUP(stacks),
                  USP_KEPT_BY(heaps, keep_heaps_and_owners), USP_SETUP(owners),
                  USP_KEPT_SLOT(owner_slot, NULL), USP_KEPT_SLOT(heap_slot, NULL),
                  USP_FIGURE(allocators), USP_KEPT_MAP(shared_heaps, usp_heap, NULL),
                  USP_FIGURE(allocators_by_key), USP_SETUP(spare_blocks), USP_FIGURE(first_time),
                  USP_SETUP(has_frees));

const usp_part usp_heaps_part = {
    .lets_threads_go = true,
    .state_size = sizeof(usp_heaps),
    .start = start,
    .bind = bind,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};
