/* A perf.data file as a capture: one buffer, with a span for each stretch that was traced. */
#include "formats/coresight/input/perf.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/file.h"

typedef struct building {
    const cs_loading *loading;
    cs_perf perf;
    cs_buffer *buffer;
    usp_map cpus; /* by number */
    size_t next_drop;
} building;

static int compare_changes(const void *left, const void *right)
{
    const cs_perf_change *a = left, *b = right;
    return a->time != b->time ? USP_COMPARE(a->time, b->time) : USP_COMPARE(a->order, b->order);
}

static int compare_pieces(const void *left, const void *right)
{
    const cs_perf_piece *a = left, *b = right;
    return a->queue != b->queue   ? USP_COMPARE(a->queue, b->queue)
           : a->start != b->start ? USP_COMPARE(a->start, b->start)
                                  : USP_COMPARE(a->offset, b->offset);
}

/* The order is total, because a key has at most one step at each time. */
static int compare_steps(const void *left, const void *right)
{
    const cs_step *a = left, *b = right;
    return a->key != b->key ? USP_COMPARE(a->key, b->key) : USP_COMPARE(a->time, b->time);
}

/* A history that is being written in order of time. */
typedef struct chronicle {
    cs_history *history;
    usp_map latest; /* by key: a size_t, the index of its last step */
    usp_arena arena;
} chronicle;

static uint32_t present_value(const chronicle *of, uint32_t key)
{
    const size_t *index = usp_map_get(&of->latest, key);
    return index ? of->history->items[*index].value : 0;
}

static bool add_step(chronicle *to, cs_step step)
{
    size_t *index = usp_map_get(&to->latest, step.key);
    cs_step *last = index ? &to->history->items[*index] : NULL;
    if (last && (last->time == step.time || last->value == step.value)) {
        last->value = step.value;
        return true;
    }
    if (!index)
        index = USP_NEW(&to->arena, size_t);
    if (!index || !usp_map_put(&to->latest, step.key, index))
        return false;
    *index = to->history->count;
    return USP_PUSH(to->history, step);
}

static void end_chronicle(chronicle *done)
{
    usp_sort(done->history->items, done->history->count, sizeof(cs_step), compare_steps);
    usp_map_free(&done->latest);
    usp_arena_free(&done->arena);
}

static unspool_status build_address_spaces(building *from)
{
    cs_image *image = &from->loading->capture->image;
    cs_perf_change *changes = from->perf.changes.items;
    usp_sort(changes, from->perf.changes.count, sizeof *changes, compare_changes);
    chronicle threads = {.history = &image->threads}, processes = {.history = &image->processes};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; i < from->perf.changes.count && status == UNSPOOL_OK; i++) {
        const cs_perf_change *change = &changes[i];
        uint32_t chain = change->kind == PERF_FORKED   ? present_value(&processes, change->parent)
                         : change->kind == PERF_MAPPED ? present_value(&processes, change->process)
                                                       : 0;
        if (change->kind == PERF_MAPPED)
            status = cs_image_add(image, &chain, change->region, from->loading->error);
        if (!add_step(&threads, (cs_step){change->time, change->thread, change->process}) ||
            (change->kind != PERF_NAMED && change->kind != PERF_STARTED &&
             !add_step(&processes, (cs_step){change->time, change->process, chain})))
            status = usp_fail_memory(from->loading->error);
    }
    end_chronicle(&threads);
    end_chronicle(&processes);
    return status;
}

/* IDs are unique only among the CPUs of one sink. */
static unspool_status add_units(building *from, usp_map *tables)
{
    usp_arena *arena = &from->loading->capture->arena;
    cs_perf *perf = &from->perf;
    for (size_t i = 0; i < perf->cpus.count; i++)
        if (!usp_map_put(&from->cpus, perf->cpus.items[i].number, &perf->cpus.items[i]))
            return usp_fail_memory(from->loading->error);
    for (size_t i = 0; i < perf->ids.count; i++) {
        cs_perf_cpu *cpu = usp_map_get(&from->cpus, perf->ids.items[i].cpu);
        if (cpu) {
            cpu->id = perf->ids.items[i].id;
            cpu->sink = perf->ids.items[i].sink;
        }
    }
    for (size_t i = 0; i < perf->cpus.count; i++) {
        cs_perf_cpu *cpu = &perf->cpus.items[i];
        cpu->id = USP_MAX(cpu->id, 0);
        cpu->units = usp_map_get(tables, cpu->sink);
        bool is_taken = cpu->units && cpu->units->by_id[cpu->id];
        if (!cpu->units || is_taken)
            cpu->units = USP_NEW(arena, cs_unit_table);
        if (!cpu->units || (!is_taken && !usp_map_put(tables, cpu->sink, cpu->units)))
            return usp_fail_memory(from->loading->error);
        cs_unit *unit = cs_add_unit(from->buffer, cpu->units, (uint8_t)cpu->id, cpu->protocol);
        if (!unit)
            return usp_fail_memory(from->loading->error);
        unit->name = usp_arena_format(arena, "CPU %" PRIu32, cpu->number);
        unit->cpu = cpu->number;
        unit->registers = cpu->registers;
        cpu->unit = unit;
    }
    return UNSPOOL_OK;
}

/* The index of the first piece that ends after `start` in the queue, or lies in a later one. */
static size_t find_piece(const cs_perf *perf, uint64_t queue, uint64_t start)
{
    size_t low = 0, high = perf->pieces.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const cs_perf_piece *piece = &perf->pieces.items[middle];
        if (piece->queue < queue || (piece->queue == queue && piece->start + piece->size <= start))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The loss comes after the spans that have been added. `text` is NULL when out of memory. */
static unspool_status add_loss(building *from, uint32_t cpu_number, uint64_t offset,
                               const char *text)
{
    const cs_perf_cpu *cpu = usp_map_get(&from->cpus, cpu_number);
    cs_recorded_loss loss = {
        {text, UNSPOOL_NOTICE_LOST_EVENTS, (int64_t)offset, cpu ? cpu->unit : NULL},
        from->buffer->spans.count};
    return text && USP_PUSH(&from->buffer->losses, loss) ? UNSPOOL_OK
                                                         : usp_fail_memory(from->loading->error);
}

static unspool_status add_drops_before(building *from, uint64_t offset)
{
    for (; from->next_drop < from->perf.drops.count; from->next_drop++) {
        const cs_perf_drop *drop = &from->perf.drops.items[from->next_drop];
        if (drop->offset >= offset)
            break;
        const char *text = usp_arena_format(&from->loading->capture->arena,
                                            "the kernel dropped %" PRIu64
                                            " of its records here, so trace or mappings may be "
                                            "missing. More pages for perf record -m may help",
                                            drop->records);
        USP_TRY(add_loss(from, drop->cpu, drop->offset, text));
    }
    return UNSPOOL_OK;
}

/* What the flags of an AUX record say was lost, or NULL. */
static const char *flagged_loss(uint64_t flags)
{
    if (flags & PERF_AUX_FLAG_TRUNCATED)
        return "the kernel lost trace in this span, which is truncated. A larger AUX buffer may "
               "help";
    if (flags & PERF_AUX_FLAG_COLLISION)
        return "the kernel lost trace in this span, which filled its buffer. A larger AUX buffer "
               "may help";
    return flags & PERF_AUX_FLAG_PARTIAL ? "the kernel lost trace in this span, which has gaps"
                                         : NULL;
}

static unspool_status add_spans(building *from, const cs_perf_aux *aux)
{
    const cs_perf *perf = &from->perf;
    const cs_capture *capture = from->loading->capture;
    const cs_perf_cpu *cpu = usp_map_get(&from->cpus, aux->cpu);
    if (!cpu)
        cpu = &perf->cpus.items[0];
    bool per_thread = perf->pieces.count && perf->pieces.items[0].queue > UINT32_MAX;
    uint64_t queue = cs_perf_queue(per_thread ? PERF_NONE : aux->cpu, aux->thread);
    uint64_t start = aux->start;
    if (aux->flags & PERF_AUX_FLAG_OVERWRITE) /* in snapshot mode the record gives the end */
        start -= USP_MIN(start, aux->size);
    uint64_t end = usp_add_saturating(start, aux->size), found = 0;
    bool is_raw = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
    cs_span span = {.time = aux->time,
                    .chain = cs_image_thread_chain(&capture->image, aux->thread, aux->time, 0),
                    .units = cpu->units,
                    .framing = capture->options.framing ? capture->options.framing
                               : is_raw                 ? UNSPOOL_FRAMING_NONE
                                                        : UNSPOOL_FRAMING_ALIGNED,
                    .id = (uint8_t)cpu->id};
    for (size_t i = find_piece(perf, queue, start); start < end && i < perf->pieces.count; i++) {
        const cs_perf_piece *piece = &perf->pieces.items[i];
        if (piece->queue != queue || piece->start >= end || piece->start + piece->size <= start)
            break;
        span.continues = found && piece->start <= start;
        start = USP_MAX(start, piece->start);
        span.offset = piece->offset + (start - piece->start);
        span.size = USP_MIN(end, piece->start + piece->size) - start;
        if (!USP_PUSH(&from->buffer->spans, span))
            return usp_fail_memory(from->loading->error);
        start += span.size;
        found += span.size;
    }
    const char *loss = flagged_loss(aux->flags);
    if (found < aux->size)
        loss = usp_arena_format(&from->loading->capture->arena,
                                "the recorder dropped %" PRIu64 " bytes of this span's trace. A "
                                "larger AUX buffer may help",
                                aux->size - found);
    else if (!loss)
        return UNSPOOL_OK;
    return add_loss(from, aux->cpu, aux->offset, loss);
}

/* A file without AUX records is decoded piece by piece. */
static unspool_status add_all_spans(building *from)
{
    cs_perf *perf = &from->perf;
    for (size_t i = 0, count = perf->auxes.count ? 0 : perf->pieces.count; i < count; i++) {
        const cs_perf_piece *piece = &perf->pieces.items[i];
        bool per_thread = piece->queue > UINT32_MAX;
        cs_perf_aux whole = {.start = piece->start,
                             .size = piece->size,
                             .time = UINT64_MAX,
                             .cpu = per_thread ? PERF_NONE : (uint32_t)piece->queue,
                             .thread = per_thread ? (uint32_t)piece->queue : PERF_NONE};
        if (!USP_PUSH(&perf->auxes, whole))
            return usp_fail_memory(from->loading->error);
    }
    usp_sort(perf->pieces.items, perf->pieces.count, sizeof(cs_perf_piece), compare_pieces);
    for (size_t i = 0; i < perf->auxes.count; i++) {
        USP_TRY(add_drops_before(from, perf->auxes.items[i].offset));
        USP_TRY(add_spans(from, &perf->auxes.items[i]));
    }
    return add_drops_before(from, UINT64_MAX);
}

static unspool_status build(building *from, const char *path)
{
    const cs_loading *loading = from->loading;
    if (!from->perf.cpus.count)
        return usp_fail(loading->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(path),
                        "this perf.data file holds no CoreSight trace; record the event cs_etm");
    loading->capture->kind = "perf.data";
    loading->capture->has_own_spans = true;
    from->buffer = cs_add_buffer(loading->capture, usp_file_name(path), path);
    if (!from->buffer)
        return usp_fail_memory(loading->error);
    usp_map tables = {0};
    unspool_status status = add_units(from, &tables);
    usp_map_free(&tables);
    USP_TRY(status);
    USP_TRY(build_address_spaces(from));
    return add_all_spans(from);
}

unspool_status cs_load_perf(const cs_loading *loading, const char *path)
{
    building from = {.loading = loading};
    unspool_status status = cs_perf_read(loading, path, &from.perf);
    if (status == UNSPOOL_OK)
        status = build(&from, path);
    free(from.perf.cpus.items);
    free(from.perf.pieces.items);
    free(from.perf.auxes.items);
    free(from.perf.changes.items);
    free(from.perf.drops.items);
    free(from.perf.ids.items);
    usp_map_free(&from.cpus);
    return status;
}
