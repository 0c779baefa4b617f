#include "timeline/summaries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "io/file.h"
#include "timeline/packing.h"

#define MOST_BYTES ((uint64_t)16 << 30)
#define MOST_SUMMARIES 2000000
/* The finest resolution is the time of so many events, where they are densest. A view for which
 * that is too coarse has so few events that they are soon read again. */
#define EVENTS_IN_RESOLUTION 256
#define LEVEL_STEP 4   /* from one resolution to the next */
#define LEVEL_SAVING 3 /* a level has at most this fraction of the finer one's pieces */
#define FEW_PIECES 32
#define COPIED_BYTES ((size_t)1 << 20)

/* These go by the timeline's limit on its pieces. */
#define KEPT_SHARE 5             /* of them stay in memory */
#define STRETCH_SHARE 32         /* of that many events tell their density */
#define EXACT_BYTES_FOR_PIECE 24 /* until the file has so many, nothing in it is merged */

void usp_summaries_free(usp_summaries *summaries)
{
    for (size_t i = 0; i < summaries->lanes.count; i++)
        free(summaries->lanes.items[i].list.items);
    free(summaries->lanes.items);
    usp_cache_close(summaries->entry);
    if (summaries->folder)
        close(summaries->file);
    *summaries = (usp_summaries){0};
}

/* ---- One lane's summary ---- */

typedef struct new_row {
    const usp_timeline_row *row;
    size_t first, count; /* among the writer's pieces */
} new_row;

typedef struct writer {
    usp_summaries *summaries;
    usp_timeline *timeline;
    pthread_mutex_t *lock;
    uint64_t finest;
    bool is_exact; /* it writes a level of unmerged pieces too */

    /* Of the lane that is being written. */
    USP_VECTOR(new_row) rows;
    USP_VECTOR(usp_piece) pieces;
    usp_summary summary;
    usp_buffer levels, packed;
} writer;

static void set_lock(const writer *self, bool held)
{
    if (self->lock)
        (held ? pthread_mutex_lock : pthread_mutex_unlock)(self->lock);
}

/* Gives false when out of memory. */
static bool gather(writer *self, const usp_timeline_lane *lane)
{
    self->rows.count = self->pieces.count = 0;
    usp_summary made = {INT64_MAX, INT64_MIN};
    for (usp_timeline_row *row = lane->rows; row; row = row->next) {
        size_t first = self->pieces.count;
        usp_timeline_sort_row(row);
        for (const usp_piece *piece = row->pieces; piece < row->pieces + row->count; piece++) {
            if (piece->is_summarised)
                continue;
            made.begin = USP_MIN(made.begin, piece->begin);
            made.end = USP_MAX(made.end, piece->end);
            if (!USP_PUSH(&self->pieces, *piece))
                return false;
        }
        if (self->pieces.count > first &&
            !USP_PUSH(&self->rows, (new_row){row, first, self->pieces.count - first}))
            return false;
    }
    self->summary = made;
    return true;
}

/* Gives how many pieces are left. */
static size_t merge(writer *self, uint64_t resolution)
{
    size_t count = 0;
    for (new_row *each = self->rows.items; each < self->rows.items + self->rows.count; each++)
        count += each->count = usp_merge_pieces(self->pieces.items + each->first, each->count,
                                                resolution, each->row->of_counter);
    return count;
}

/* Gives the length of its longest merged piece. */
static uint64_t append_run(writer *self, const usp_timeline_row *row, const usp_piece *pieces,
                           size_t count)
{
    int64_t end = INT64_MIN;
    uint64_t widest = 0;
    for (const usp_piece *piece = pieces; piece < pieces + count; piece++) {
        end = USP_MAX(end, piece->end);
        widest = USP_MAX(widest, piece->count > 1 ? usp_elapsed(piece->begin, piece->end) : 0);
    }
    self->packed.size = 0;
    usp_pack_pieces(&self->packed, pieces, count, row->of_counter);
    const uint64_t head[] = {row->track,
                             row->depth,
                             row->category,
                             count,
                             (uint64_t)pieces->begin,
                             (uint64_t)end - (uint64_t)pieces->begin,
                             self->packed.size};
    for (size_t i = 0; i < USP_COUNT(head); i++)
        usp_append_varint(&self->levels, head[i]);
    usp_append(&self->levels, self->packed.data, self->packed.size);
    return widest;
}

/* The last bytes of a level. */
typedef struct level_end {
    uint64_t widest;       /* of its merged pieces */
    usp_cache_block finer; /* of size 0 if there is none */
} level_end;

static void append_level(writer *self)
{
    usp_buffer *levels = &self->levels;
    size_t start = levels->size;
    level_end last = {.finer = self->summary.level};
    for (const new_row *each = self->rows.items; each < self->rows.items + self->rows.count; each++)
        for (size_t i = 0; i < each->count; i += USP_RUN_PIECES) {
            uint64_t widest = append_run(self, each->row, self->pieces.items + each->first + i,
                                         USP_MIN(each->count - i, USP_RUN_PIECES));
            last.widest = USP_MAX(last.widest, widest);
        }
    usp_append(levels, &last, sizeof last);
    size_t size = levels->size - start;
    if (!levels->failed)
        self->summary.level = (usp_cache_block){self->summaries->size + start, size,
                                                usp_hash_bytes(levels->data + start, size)};
}

static void append_levels(writer *self)
{
    self->levels.size = 0;
    uint64_t resolution = self->is_exact ? 0 : self->finest;
    size_t kept = merge(self, resolution);
    append_level(self);
    /* The last resolution leaves one piece in each row. */
    while (kept > FEW_PIECES && kept >= LEVEL_SAVING * self->rows.count &&
           resolution < UINT64_MAX) {
        resolution = resolution ? usp_multiply_saturating(resolution, LEVEL_STEP) : self->finest;
        size_t count = merge(self, resolution);
        if (count * LEVEL_SAVING > kept)
            continue;
        append_level(self);
        kept = count;
    }
}

/* Under the lock. */
static bool publish(writer *self, usp_timeline_lane *lane)
{
    usp_summaries *summaries = self->summaries;
    if ((lane->index >= summaries->lanes.count &&
         !USP_RESIZE(&summaries->lanes, lane->index + 1)) ||
        !USP_PUSH(&summaries->lanes.items[lane->index].list, self->summary))
        return false;
    summaries->count++;
    summaries->size += self->levels.size;
    for (usp_timeline_row *row = lane->rows; row; row = row->next) {
        usp_timeline_merge_row(self->timeline, row);
        for (size_t i = 0; i < row->count; i++)
            row->pieces[i].is_summarised = true;
    }
    return true;
}

static unspool_status write_lane(writer *self, usp_timeline_lane *lane, unspool_error *error)
{
    const usp_summaries *summaries = self->summaries;
    /* Readers sort the rows. */
    set_lock(self, true);
    /* The next pieces are likely to need as much room as these. */
    for (usp_timeline_row *row = lane->rows; row; row = row->next)
        usp_timeline_trim_row(row);
    bool has_memory = gather(self, lane);
    set_lock(self, false);
    if (!has_memory || !self->rows.count)
        return has_memory ? UNSPOOL_OK : usp_fail_memory(error);
    append_levels(self);
    if (self->levels.failed || self->packed.failed)
        return usp_fail_memory(error);
    if (summaries->size + self->levels.size > summaries->room)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(summaries->folder),
                        "they would take more than %" PRIu64 " MiB", summaries->room >> 20);
    if (summaries->count == MOST_SUMMARIES)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE, "it has too many lanes");
    USP_TRY(usp_temporary_write(summaries->file, self->levels.data, self->levels.size, error));
    set_lock(self, true);
    has_memory = publish(self, lane);
    set_lock(self, false);
    return has_memory ? UNSPOOL_OK : usp_fail_memory(error);
}

/* ---- All the lanes' ---- */

static unspool_status open_file(usp_summaries *summaries, unspool_error *error)
{
    USP_TRY(usp_temporary_open(&summaries->file, error));
    summaries->folder = usp_temporary_folder();
    summaries->room = MOST_BYTES;
    struct statvfs disk;
    if (fstatvfs(summaries->file, &disk) == 0 && disk.f_blocks)
        summaries->room = USP_MIN(summaries->room, (uint64_t)disk.f_bavail * disk.f_frsize / 2);
    /* A write past the process's limit on a file's size would end it. */
    struct rlimit files;
    if (getrlimit(RLIMIT_FSIZE, &files) == 0)
        summaries->room = USP_MIN(summaries->room, (uint64_t)files.rlim_cur);
    return UNSPOOL_OK;
}

/* By the new events; 1 if they are too few to tell. Under the lock. */
static uint64_t finest_resolution(const usp_timeline *timeline)
{
    usp_timeline_row *row = usp_timeline_all_events(timeline);
    if (!row)
        return 1;
    usp_timeline_sort_row(row);
    uint64_t finest = UINT64_MAX, events = 0;
    int64_t since = 0;
    for (const usp_piece *piece = row->pieces; piece < row->pieces + row->count; piece++) {
        if (piece->is_summarised)
            continue;
        since = events ? since : piece->begin;
        events += piece->count;
        if (events <= timeline->limits.pieces / STRETCH_SHARE)
            continue;
        uint64_t time =
            usp_multiply_saturating(usp_elapsed(since, piece->end), EVENTS_IN_RESOLUTION);
        finest = USP_MIN(finest, time / events);
        events = 0;
    }
    return finest == UINT64_MAX || !finest ? 1 : finest;
}

static bool is_exact(const usp_summaries *summaries, const usp_timeline *timeline)
{
    return summaries->size / EXACT_BYTES_FOR_PIECE < timeline->limits.pieces;
}

static unspool_status write_lanes(writer *self, unspool_error *error)
{
    if (!self->summaries->folder)
        USP_TRY(open_file(self->summaries, error));
    set_lock(self, true);
    self->finest = finest_resolution(self->timeline);
    set_lock(self, false);
    for (size_t i = 0; i < self->timeline->lanes.count; i++)
        USP_TRY(write_lane(self, self->timeline->lanes.items[i], error));
    return UNSPOOL_OK;
}

/* Under the lock. */
static void make_room(const writer *self)
{
    usp_timeline *timeline = self->timeline;
    usp_timeline_reduce(timeline, timeline->limits.pieces / KEPT_SHARE);
    /* Events are so many that they are joined as they come, with room for their growing denser. */
    for (size_t i = 0; i <= USP_TRACK_OF_EVENTS && !is_exact(self->summaries, timeline); i++) {
        usp_timeline_track *track = &timeline->tracks.items[i];
        track->joining = USP_MIN(track->resolution, self->finest / LEVEL_STEP);
    }
}

/* The timeline keeps to its limit by itself again. Under the lock. */
static void stop_summarising(usp_timeline *timeline)
{
    timeline->is_summarising = false;
    for (size_t i = 0; i < timeline->tracks.count; i++)
        timeline->tracks.items[i].joining = timeline->tracks.items[i].resolution;
    for (size_t i = 0; i < timeline->lanes.count; i++)
        for (usp_timeline_row *row = timeline->lanes.items[i]->rows; row; row = row->next)
            usp_timeline_merge_row(timeline, row);
}

unspool_status usp_summarise(usp_summaries *summaries, usp_timeline *timeline, bool is_last,
                             pthread_mutex_t *lock, unspool_error *error)
{
    bool is_due = timeline->spare > timeline->limits.pieces || summaries->size;
    writer self = {summaries, timeline, lock, .is_exact = is_exact(summaries, timeline)};
    unspool_status status = is_due ? write_lanes(&self, error) : UNSPOOL_OK;
    set_lock(&self, true);
    if (status < 0)
        usp_summaries_free(summaries);
    else if (is_due)
        make_room(&self);
    if (status < 0 || is_last)
        stop_summarising(timeline);
    set_lock(&self, false);
    free(self.rows.items);
    free(self.pieces.items);
    usp_buffer_free(&self.levels);
    usp_buffer_free(&self.packed);
    return status;
}

/* ---- Reading ---- */

static bool read_file(const usp_summaries *summaries, uint64_t offset, size_t size,
                      usp_buffer *bytes)
{
    bytes->size = 0;
    return usp_buffer_reserve(bytes, size) &&
           usp_file_read(summaries->file, summaries->folder, offset, bytes->data, size,
                         &bytes->size, NULL) >= 0 &&
           bytes->size == size;
}

static bool read_block(const usp_summaries *summaries, usp_cache_block block, usp_buffer *bytes)
{
    if (summaries->entry)
        return usp_cache_read(summaries->entry, block, bytes);
    return read_file(summaries, block.offset, block.size, bytes) &&
           usp_hash_bytes(bytes->data, bytes->size) == block.checksum;
}

usp_varint_reader usp_read_level(const usp_summaries *summaries, const usp_summary *summary,
                                 uint64_t resolution, usp_buffer *bytes)
{
    level_end last = {.finer = summary->level};
    do {
        if (!read_block(summaries, last.finer, bytes) || bytes->size < sizeof last)
            return (usp_varint_reader){.failed = true};
        memcpy(&last, bytes->data + bytes->size - sizeof last, sizeof last);
    } while (last.widest > resolution && last.finer.size);
    return (usp_varint_reader){bytes->data, bytes->data + bytes->size - sizeof last};
}

bool usp_take_run(usp_varint_reader *level, const usp_timeline *timeline, usp_run *run)
{
    if (level->at == level->end)
        return false;
    run->track = (uint32_t)usp_take_index(level, timeline->tracks.count);
    run->depth = (uint32_t)usp_take_index(level, timeline->limits.depth);
    size_t categories = timeline->tracks.items[run->track].declared->category_count;
    run->category = (uint32_t)usp_take_index(level, USP_MAX(categories, 1));
    run->count = usp_take_index(level, USP_RUN_PIECES + 1);
    run->begin = (int64_t)usp_take_varint(level);
    run->end = (int64_t)((uint64_t)run->begin + usp_take_varint(level));
    size_t size = usp_take_count(level);
    level->failed |= size > (size_t)(level->end - level->at);
    if (level->failed)
        return false;
    run->packed = (usp_varint_reader){level->at, level->at + size};
    level->at += size;
    return true;
}

/* ---- To the cache and back ---- */

bool usp_summaries_store(const usp_summaries *summaries, usp_cache_draft *draft,
                         const _Atomic bool *cancelled)
{
    usp_buffer bytes = {0};
    usp_cache_block place;
    uint64_t done = 0;
    while (done < summaries->size && !*cancelled &&
           read_file(summaries, done, USP_MIN(summaries->size - done, COPIED_BYTES), &bytes) &&
           usp_cache_add(draft, bytes.data, bytes.size, &place))
        done += bytes.size;
    usp_buffer_free(&bytes);
    return done == summaries->size;
}

void usp_summaries_encode(usp_buffer *bytes, const usp_summaries *summaries)
{
    usp_append_varint(bytes, summaries->lanes.count);
    for (size_t i = 0; i < summaries->lanes.count; i++) {
        const usp_lane_summaries *lane = &summaries->lanes.items[i];
        usp_append_varint(bytes, lane->list.count);
        usp_append(bytes, lane->list.items, lane->list.count * sizeof(usp_summary));
    }
    usp_append_varint(bytes, summaries->size);
}

void usp_summaries_decode(usp_varint_reader *reader, usp_summaries *summaries)
{
    size_t lanes = usp_take_count(reader);
    reader->failed |= !USP_RESIZE(&summaries->lanes, lanes);
    for (size_t i = 0; i < lanes && !reader->failed; i++) {
        usp_lane_summaries *lane = &summaries->lanes.items[i];
        size_t count = usp_take_count(reader);
        reader->failed |= count > (size_t)(reader->end - reader->at) / sizeof(usp_summary) ||
                          !USP_RESIZE(&lane->list, count);
        if (reader->failed || !count)
            continue;
        memcpy(lane->list.items, reader->at, count * sizeof(usp_summary));
        reader->at += count * sizeof(usp_summary);
        summaries->count += count;
    }
    summaries->size = usp_take_varint(reader);
}
