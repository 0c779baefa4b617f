#include "analyses/io/block.h"

#include <stdlib.h>

#include "state/scheduling.h"

#define SECTOR_BYTES 512
#define MINOR_BITS 20
#define NO_SECTOR UINT64_MAX
#define MAX_ON_ONE_SECTOR 4096
#define MAX_HELD 65536

static const unspool_column device_columns[] = {
    USP_TEXT_COLUMN("device", USP_NAME(1)),
    USP_TEXT_COLUMN("operation", USP_NAME(2)),
    USP_COUNT_COLUMN("requests", 0),
    USP_BYTES_COLUMN("bytes", 0),
    USP_COUNT_COLUMN("errors", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_HOST_COLUMN,
};

static const unspool_column request_columns[] = {
    USP_TIME_COLUMN("begin", 0),     USP_NS_COLUMN("duration_ns", 0), USP_TEXT_COLUMN("device", 0),
    USP_TEXT_COLUMN("operation", 0), USP_ID_COLUMN("sector", 0),      USP_BYTES_COLUMN("bytes", 0),
    USP_ID_COLUMN("tid", 0),         USP_TEXT_COLUMN("comm", 0),      USP_HOST_COLUMN,
};

const unspool_table_info usp_block_devices_table =
    USP_TABLE("devices", "Block requests by device", device_columns, .order = "-total_ns");
const unspool_table_info usp_block_requests_table =
    USP_TABLE("requests", "The slowest block requests", request_columns, .order = "-duration_ns",
              .worst_cases = true);
const unspool_table_info usp_block_histogram_table =
    USP_TABLE("histogram", "Latency of all block requests", usp_histogram_columns,
              .show = UNSPOOL_SHOW_ALL_ROWS);

const unspool_table_info usp_block_interval_table =
    USP_INTERVAL_TABLE("Each block request", request_columns);

static const unspool_column request_values[] = {USP_BYTES_COLUMN("bytes", 0),
                                                USP_ID_COLUMN("sector", 0)};
const usp_track usp_block_track = {"requests",
                                   "block requests",
                                   USP_BY_PLACE,
                                   USP_OVERLAPPING,
                                   USP_VALUES(request_values),
                                   .counts_whole = true,
                                   .table = &usp_block_interval_table,
                                   .label_column = "operation",
                                   .place_column = "device",
                                   .noun = "request",
                                   .group = "disks",
                                   .heading = "Disk requests",
                                   .order = 60,
                                   .colour = USP_COLOUR_PLAIN};

typedef enum operation {
    READ,
    WRITE,
    DISCARD,
    FLUSH,
    OTHER,
    OPERATION_COUNT
} operation;

static const char *const operation_names[OPERATION_COUNT] = {"read", "write", "discard", "flush",
                                                             "other"};

typedef struct device {
    const char *name;
    const usp_host *host;
    bool is_dumped;   /* its name is that of the state dump */
    bool is_awaited;  /* a request has completed before that */
    bool was_emitted; /* so its name must stay */
    usp_map pending;  /* by sector: the oldest request in flight */
    struct figures {
        uint64_t bytes, errors;
        usp_distribution latencies;
    } figures[OPERATION_COUNT];
} device;

typedef struct request {
    struct request *next; /* in flight on the same sector */
    int64_t begin, end;
    uint64_t sector, bytes;
    device *device;
    usp_thread *thread;
    operation operation;
    bool matched;
} request;

typedef struct block_tracker {
    usp_pass *pass;
    usp_map devices;
    usp_worst *slowest;
    /* Completed requests whose intervals wait for the state dump to name their devices. */
    USP_VECTOR(request) held;
    size_t awaited; /* devices; without any, no request is held */
    bool expects_names;
    bool missed_name; /* it came too late, as it might not in a later time range */
} block_tracker;

typedef struct request_fields {
    const unspool_field *device, *sector, *sectors, *error, *flags, *letters, *name;
    usp_subject issuer;
    usp_thread_fields thread;
} request_fields;

static device *device_of(block_tracker *block, const request_fields *fields,
                         const unspool_event *event)
{
    usp_pass *pass = block->pass;
    const usp_host *host = pass->lane->origin->host;
    uint32_t number = (uint32_t)usp_optional_integer(event, fields->device);
    device *disk =
        usp_entry(pass, &block->devices, (uint64_t)host->index << 32 | number, sizeof *disk);
    if (disk && !disk->host) {
        disk->host = host;
        disk->name = usp_arena_format(&pass->arena, "%u:%u", number >> MINOR_BITS,
                                      number & ((1u << MINOR_BITS) - 1));
    }
    return disk;
}

static void emit_request(usp_pass *pass, const request *done)
{
    done->device->was_emitted = true;
    unspool_cell values[] = {usp_amount_cell(done->bytes),
                             usp_amount_cell_if(done->sector != NO_SECTOR, done->sector)};
    usp_emit(pass, &(usp_interval){&usp_block_track, done->begin, done->end,
                                   .label = operation_names[done->operation],
                                   .thread = done->thread, .place = done->device->name,
                                   .host = done->device->host, .values = values});
}

static void emit_held(block_tracker *block)
{
    for (size_t i = 0; i < block->held.count; i++)
        emit_request(block->pass, &block->held.items[i]);
    block->held.count = 0;
}

static void on_dumped_device(void *state, void *binding, const unspool_event *event)
{
    block_tracker *block = state;
    const request_fields *fields = binding;
    device *disk = device_of(block, fields, event);
    usp_text name = usp_optional_text(event, fields->name);
    if (!disk || !name.size || disk->is_dumped)
        return;
    block->missed_name |= disk->was_emitted;
    if (disk->was_emitted)
        return;
    disk->name = usp_arena_text(&block->pass->arena, name.bytes, name.size);
    disk->is_dumped = true;
    if (disk->is_awaited && !--block->awaited)
        emit_held(block);
}

/* Among blktrace's letters, only a leading F is a flush. */
static operation operation_of(const request_fields *fields, const unspool_event *event, bool empty)
{
    int64_t flags = usp_optional_integer(event, fields->flags);
    usp_text letters = usp_optional_text(event, fields->letters);
    for (size_t i = 0; i < letters.size; i++) {
        char letter = letters.bytes[i];
        flags |= letter == 'W'         ? USP_REQUEST_WRITES
                 : letter == 'D'       ? USP_REQUEST_DISCARDS
                 : letter == 'R'       ? USP_REQUEST_READS
                 : letter == 'F' && !i ? USP_REQUEST_FLUSHES
                                       : 0;
    }
    if (empty)
        return flags & USP_REQUEST_FLUSHES ? FLUSH : OTHER;
    return flags & USP_REQUEST_DISCARDS ? DISCARD
           : flags & USP_REQUEST_WRITES ? WRITE
           : flags & USP_REQUEST_READS  ? READ
                                        : OTHER;
}

/* A flush has no sectors, and says 0 for its first at its issue and -1 at its completion. */
static uint64_t sector_of(const request_fields *fields, const unspool_event *event)
{
    uint64_t sector = (uint64_t)usp_optional_integer(event, fields->sector);
    bool empty = !usp_optional_integer(event, fields->sectors);
    return empty && (!sector || sector == UINT32_MAX) ? NO_SECTOR : sector;
}

static void remove_pending(device *disk, request *previous, const request *removed)
{
    if (previous)
        previous->next = removed->next;
    else if (removed->next)
        usp_map_probe(&disk->pending, removed->sector)->value = removed->next;
    else
        usp_map_remove(&disk->pending, removed->sector);
}

static bool add_pending(device *disk, request *issued)
{
    request *oldest = usp_map_get(&disk->pending, issued->sector), *newest = oldest;
    if (!oldest)
        return usp_map_put(&disk->pending, issued->sector, issued);
    size_t count = 1;
    for (; newest->next; newest = newest->next)
        count++;
    newest->next = issued;
    if (count == MAX_ON_ONE_SECTOR) {
        remove_pending(disk, NULL, oldest);
        free(oldest);
    }
    return true;
}

/* Takes the request that the event is about, which the caller frees; or gives NULL. No tracer gives
 * requests an ID, so it is the oldest on that sector with the same operation and size, or else with
 * the same operation, or else the only one. */
static request *take_pending(device *disk, const request_fields *fields, const unspool_event *event)
{
    request *oldest = disk ? usp_map_get(&disk->pending, sector_of(fields, event)) : NULL;
    request *best = oldest, *before_best = NULL;
    if (oldest && oldest->next) {
        uint64_t sectors = (uint32_t)usp_optional_integer(event, fields->sectors);
        operation kind = operation_of(fields, event, !sectors);
        best = NULL;
        for (request *at = oldest, *previous = NULL; at; previous = at, at = at->next) {
            bool same_size = at->bytes == sectors * SECTOR_BYTES;
            if (at->operation != kind || (best && !same_size))
                continue;
            best = at;
            before_best = previous;
            if (same_size)
                break;
        }
    }
    if (best)
        remove_pending(disk, before_best, best);
    return best;
}

/* The device did not take the request, which will be issued again. */
static void on_requeue(void *state, void *binding, const unspool_event *event)
{
    free(take_pending(device_of(state, binding, event), binding, event));
}

static void on_issue(void *state, void *binding, const unspool_event *event)
{
    block_tracker *block = state;
    const request_fields *fields = binding;
    usp_pass *pass = block->pass;
    device *disk = device_of(block, fields, event);
    if (!disk)
        return;
    uint64_t sector = sector_of(fields, event);
    request *issued = malloc(sizeof *issued);
    if (!issued) {
        pass->out_of_memory = true;
        return;
    }
    uint64_t sectors = (uint32_t)usp_optional_integer(event, fields->sectors);
    usp_thread *thread = fields->issuer.tid ? usp_read_subject(pass, &fields->issuer, event)
                                            : usp_event_thread(pass, &fields->thread, event);
    *issued = (request){.begin = event->time,
                        .sector = sector,
                        .bytes = sectors * SECTOR_BYTES,
                        .device = disk,
                        .thread = thread && !thread->idle ? usp_hold_thread(thread) : NULL,
                        .operation = operation_of(fields, event, !sectors),
                        .matched = usp_matches(pass, event)};
    if (!add_pending(disk, issued)) {
        free(issued);
        pass->out_of_memory = true;
    }
}

static void count_request(block_tracker *block, device *disk, request *done, int64_t end,
                          bool failed)
{
    usp_pass *pass = block->pass;
    done->end = end;
    struct figures *figures = &disk->figures[done->operation];
    uint64_t latency = usp_elapsed(done->begin, end);
    figures->bytes += done->bytes;
    figures->errors += failed;
    pass->out_of_memory |= !usp_distribution_add(&figures->latencies, latency);
    request *slow = usp_worst_offer(block->slowest, latency);
    if (slow)
        *slow = *done;
    if (!pass->wants_intervals)
        return;
    if (!block->held.count && (disk->is_dumped || disk->was_emitted || !block->expects_names))
        emit_request(pass, done);
    else if (!USP_PUSH(&block->held, *done))
        pass->out_of_memory = true;
    else if (block->held.count == MAX_HELD)
        emit_held(block);
}

static void on_complete(void *state, void *binding, const unspool_event *event)
{
    block_tracker *block = state;
    const request_fields *fields = binding;
    usp_pass *pass = block->pass;
    device *disk = device_of(block, fields, event);
    request *done = take_pending(disk, fields, event);
    if (!done)
        return;
    if (block->expects_names && !disk->is_dumped && !disk->is_awaited) {
        disk->is_awaited = true;
        block->awaited++;
    }
    if (event->time >= pass->begin && (done->matched || usp_matches(pass, event)) &&
        usp_selects_thread(pass, done->thread) &&
        !usp_origin_lost_since(pass->lane->origin, done->begin))
        count_request(block, disk, done, event->time, usp_optional_integer(event, fields->error));
    if (!block->awaited)
        usp_drop_thread(pass, done->thread);
    free(done);
}

static void drop_pending(device *disk)
{
    for (size_t i = 0; i < disk->pending.capacity; i++) {
        for (request *at = disk->pending.entries[i].value, *next; at; at = next) {
            next = at->next;
            free(at);
        }
    }
    usp_map_free(&disk->pending);
}

/* Their completions may never come. */
static void on_gap(void *state, usp_lane *lane)
{
    const block_tracker *block = state;
    for (size_t i = 0; i < block->devices.capacity; i++) {
        device *disk = block->devices.entries[i].value;
        if (disk && disk->host == lane->origin->host && lane->origin->is_kernel)
            drop_pending(disk);
    }
}

static void bind_class(void *state, const unspool_class *event_class)
{
    block_tracker *block = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    usp_handler *handler = NULL;
    if (meaning.kind == USP_MEANS_BLOCK_ISSUE &&
        (block->pass->trace->live || usp_source_tells(event_class, USP_MEANS_BLOCK_COMPLETE)))
        handler = on_issue;
    else if (meaning.kind == USP_MEANS_BLOCK_COMPLETE)
        handler = on_complete;
    else if (meaning.kind == USP_MEANS_BLOCK_REQUEUE)
        handler = on_requeue;
    else if (meaning.kind == USP_MEANS_DUMPED_DISK)
        handler = on_dumped_device;
    block->expects_names |= handler == on_dumped_device;
    request_fields *fields = handler ? usp_hook(block->pass, handler, block, sizeof *fields) : NULL;
    if (fields)
        *fields = (request_fields){
            .device = usp_role_field(&meaning, USP_AS_DEVICE),
            .sector = usp_role_field(&meaning, USP_AS_SECTOR),
            .sectors = usp_role_field(&meaning, USP_AS_SECTOR_COUNT),
            .error = usp_role_field(&meaning, USP_AS_ERROR),
            .flags = usp_role_field(&meaning, USP_AS_REQUEST_BITS),
            .letters = usp_role_field(&meaning, USP_AS_REQUEST_LETTERS),
            .name = usp_role_field(&meaning, USP_AS_DISK_NAME),
            .issuer = usp_bind_subject(&meaning),
            .thread = usp_bind_thread(event_class),
        };
}

void usp_add_block_tables(void *state, unspool_table *tables)
{
    block_tracker *block = state;
    usp_histogram all = {0};
    for (size_t i = 0; i < block->devices.capacity; i++) {
        device *disk = block->devices.entries[i].value;
        for (operation kind = READ; disk && kind < OPERATION_COUNT; kind++) {
            struct figures *row = &disk->figures[kind];
            if (!row->latencies.count)
                continue;
            USP_ADD_ROW(&tables[0], usp_text_cell(disk->name), usp_text_cell(operation_names[kind]),
                        usp_amount_cell(row->latencies.count), usp_amount_cell(row->bytes),
                        usp_amount_cell(row->errors), usp_amount_cell(row->latencies.total),
                        USP_LATENCY_CELLS(&row->latencies), usp_host_cell(disk->host));
            usp_count_in_histogram(&all, &row->latencies);
        }
    }
    for (size_t i = 0; i < block->slowest->cases.count; i++) {
        const usp_worst_case *worst = &block->slowest->cases.items[i];
        const request *slow = worst->item;
        USP_ADD_ROW(&tables[1], usp_time_cell(slow->begin), usp_amount_cell(worst->weight),
                    usp_text_cell(slow->device->name),
                    usp_text_cell(operation_names[slow->operation]),
                    usp_amount_cell_if(slow->sector != NO_SECTOR, slow->sector),
                    usp_amount_cell(slow->bytes), usp_tid_cell(slow->thread),
                    usp_comm_cell(slow->thread), usp_host_cell(slow->device->host));
    }
    usp_add_histogram(&tables[2], &all);
}

static unspool_status start(void *state, usp_pass *pass)
{
    block_tracker *block = state;
    block->pass = pass;
    block->slowest = usp_worst_cases(pass, &usp_block_requests_table, sizeof(request));
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    emit_held(state);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    block_tracker *block = state;
    for (size_t i = 0; i < block->devices.capacity; i++) {
        device *disk = block->devices.entries[i].value;
        if (!disk)
            continue;
        drop_pending(disk);
        for (operation kind = READ; kind < OPERATION_COUNT; kind++)
            usp_distribution_free(&disk->figures[kind].latencies);
    }
    usp_map_free(&block->devices);

    free(block->held.items);
}

static void keep_next(usp_keeper *keeper, request *earlier);

static USP_KEEPER(keep_request, request, USP_KEPT_BY(next, keep_next), USP_KEPT(begin),
                  USP_FIGURE(end), USP_KEPT(sector), USP_KEPT(bytes), USP_KEPT(device),
                  USP_KEPT(thread), USP_KEPT(operation), USP_KEPT(matched));

static void keep_requests(usp_keeper *keeper, void *link)
{
    usp_keep_allocated(keeper, link, sizeof(request), keep_request);
}

static void keep_next(usp_keeper *keeper, request *earlier)
{
    keep_requests(keeper, &earlier->next);
}

static void keep_pending(usp_keeper *keeper, device *disk)
{
    usp_keep_map_by(keeper, &disk->pending, keep_requests);
}

static USP_KEEPER(keep_device, device, USP_KEPT(name), USP_KEPT(host), USP_KEPT(is_dumped),
                  USP_KEPT(is_awaited), USP_FIGURE(was_emitted), USP_KEPT_BY(pending, keep_pending),
                  USP_UNSAVED_ARRAY(figures));

static USP_KEEPER(keep, block_tracker, USP_SETUP(pass), USP_KEPT_MAP(devices, device, keep_device),
                  USP_FIGURE(slowest), USP_FIGURE(held), USP_KEPT(awaited),
                  USP_SETUP(expects_names), USP_MUST_BE_ZERO(missed_name));

const usp_part usp_block_part = {
    .lets_threads_go = true,
    .state_size = sizeof(block_tracker),
    .start = start,
    .bind = bind_class,
    .gap = on_gap,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};
