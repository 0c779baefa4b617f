#include "state/checkpoints.h"

#include <stdlib.h>

#include "reader/bundles.h"
#include "reader/disorder.h"
#include "reader/fingerprint.h"
#include "state/dispatch.h"
#include "state/kept_pass.h"

/* Work is counted in bytes read. A record costs about as much as so many for each part. */
#define PART_WORK 16
/* The least work between checkpoints takes some milliseconds. Large ones lie further apart, so that
 * saving takes a few percent of the time. */
#define FIRST_WORK ((uint64_t)24 << 20)
#define LEAST_WORK ((uint64_t)40 << 20)
#define WORK_FOR_BYTE 160
#define WORK_TO_PASS_OVER 512 /* a thread that is discarded */
/* Those of one question take at most about this share of the cache. */
#define SHARE_OF_CACHE 4
#define MOST_NOTICE_BYTES ((size_t)16 << 20)

typedef struct checkpoint {
    int64_t time;
    usp_cache_block state;
    uint64_t notice_bytes; /* of those that came before it */
    uint64_t bytes_done;   /* for progress */
} checkpoint;

/* An entry's root is this, its checkpoints, and the paths of the files that they depend on. */
typedef struct contents {
    int64_t reach; /* a pass that ends before this has no checkpoints to add */
    usp_cache_block notices;
    uint64_t checkpoint_count;
    uint64_t files_stamp;
} contents;

/* Its message and its file follow, each terminated. */
typedef struct saved_notice {
    int64_t offset, begin, end;
    uint64_t count, stream; /* the latter counts from 1 */
    uint32_t kind, has_file;
} saved_notice;

struct usp_checkpoints {
    usp_pass *pass;
    usp_keeper keeper;
    usp_cache_key key;
    struct timespec began;
    usp_cache_entry *entry; /* or NULL */
    contents found;
    USP_VECTOR(checkpoint) list; /* the entry's, and then the new ones */
    usp_buffer files;            /* the entry's */
    usp_buffer notices;

    unspool_selection caller;
    usp_listener listener; /* the pass's own */
    uint64_t bytes_skipped, bytes_done, bytes_total;

    bool is_saving;
    int64_t reach;
    usp_cache_draft *draft;
    usp_disorder disorder;
    uint64_t bindings; /* their hash before the first event */
    int64_t last_time; /* of the last record */
    /* Since the last checkpoint, and what the next one waits for. */
    uint64_t records, bytes_before, spacing;
    uint64_t records_for_tests; /* if not 0, in place of `spacing` */
};

/* ---- Notices and progress ---- */

static void record_notice(usp_checkpoints *self, const unspool_notice *notice)
{
    if (!self->is_saving)
        return;
    saved_notice saved = {.offset = notice->offset,
                          .begin = notice->begin,
                          .end = notice->end,
                          .count = notice->count,
                          .stream = notice->stream ? notice->stream->info.index + 1 : 0,
                          .kind = notice->kind,
                          .has_file = notice->file != NULL};
    usp_append(&self->notices, &saved, sizeof saved);
    usp_append(&self->notices, notice->message, strlen(notice->message) + 1);
    usp_append(&self->notices, notice->file, notice->file ? strlen(notice->file) + 1 : 0);
    self->is_saving = !self->notices.failed && self->notices.size <= MOST_NOTICE_BYTES;
}

static void relay_notice(void *context, const unspool_notice *notice)
{
    usp_checkpoints *self = context;
    record_notice(self, notice);
    if (self->caller.on_notice)
        self->caller.on_notice(self->caller.context, notice);
}

static void repeat_notices(const usp_checkpoints *self)
{
    for (size_t at = 0; self->caller.on_notice && at < self->notices.size;) {
        saved_notice saved;
        memcpy(&saved, self->notices.data + at, sizeof saved);
        const char *message = self->notices.data + at + sizeof saved;
        const char *file = saved.has_file ? message + strlen(message) + 1 : NULL;
        at += sizeof saved + strlen(message) + 1 + (file ? strlen(file) + 1 : 0);
        unspool_notice notice = {.kind = (unspool_notice_kind)saved.kind,
                                 .message = message,
                                 .file = file,
                                 .offset = saved.offset,
                                 .stream = unspool_stream_at(self->pass->trace, saved.stream - 1),
                                 .count = saved.count,
                                 .begin = saved.begin,
                                 .end = saved.end};
        self->caller.on_notice(self->caller.context, &notice);
    }
}

static bool relay_progress(void *context, uint64_t done, uint64_t total)
{
    usp_checkpoints *self = context;
    self->bytes_done = total ? USP_MIN(self->bytes_skipped + done, total) : done;
    self->bytes_total = total;
    return !self->caller.on_progress ||
           self->caller.on_progress(self->caller.context, self->bytes_done, total);
}

/* ---- Finding the entry ---- */

static bool has_one_order(const unspool_trace *trace, const unspool_selection *selection)
{
    bool has = !trace->live && !selection->unordered && !selection->part_count;
    for (size_t i = 0; has && i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        has = stream->clock && usp_source_has(stream->info.source, USP_HAS_TIME);
    }
    return has;
}

static void add_texts(usp_buffer *subject, const char *const *texts, size_t count)
{
    usp_key_add_number(subject, count);
    for (size_t i = 0; i < count; i++)
        usp_key_add_text(subject, texts[i]);
}

static bool can_keep(usp_checkpoints *self)
{
    self->keeper.is_trial = true;
    bool can = usp_keep_pass(&self->keeper, false, 0);
    self->keeper.is_trial = false;
    return can;
}

static bool make_key(usp_checkpoints *self, usp_resumption resumption)
{
    const usp_pass *pass = self->pass;
    const unspool_selection *selection = &self->caller;
    usp_buffer *subject = &self->key.subject;
    if (!can_keep(self) || (resumption.describe && !resumption.describe(pass, subject)))
        return false;
    usp_key_add_number(subject, self->keeper.bytes.size);
    usp_append(subject, self->keeper.bytes.data, self->keeper.bytes.size);
    /* Within one build, a part is known by where it lies. */
    usp_key_add_number(subject, pass->parts.count);
    for (size_t i = 0; i < pass->parts.count; i++)
        usp_key_add_number(subject, (uintptr_t)pass->parts.items[i]->part - (uintptr_t)&make_key);
    usp_key_add_number(subject, pass->arguments.count);
    for (size_t i = 0; i < pass->arguments.count; i++) {
        usp_key_add_text(subject, pass->arguments.items[i].name);
        usp_key_add_text(subject, pass->arguments.items[i].text);
        usp_key_add_number(subject, (uint64_t)pass->arguments.items[i].number);
    }
    add_texts(subject, selection->events, selection->event_count);
    add_texts(subject, selection->state_events, selection->state_event_count);
    usp_key_add_text(subject, selection->where);
    usp_key_add_number(subject, selection->stream_intersection);
    usp_key_add_number(subject, selection->strict);
    usp_key_add_number(subject, self->records_for_tests);
    return true;
}

static void forget_entry(usp_checkpoints *self)
{
    usp_cache_close(self->entry);
    self->entry = NULL;
    self->found = (contents){.reach = INT64_MIN};
    self->list.count = self->files.size = self->notices.size = 0;
}

static bool take_root(usp_checkpoints *self, const usp_buffer *root)
{
    memcpy(&self->found, root->data, sizeof self->found);
    size_t size = self->found.checkpoint_count * sizeof(checkpoint), used = sizeof(contents) + size;
    if (!USP_RESIZE(&self->list, self->found.checkpoint_count))
        return false;
    memcpy(self->list.items, root->data + sizeof(contents), size);
    usp_append(&self->files, root->data + used, root->size - used);
    return !self->files.failed &&
           usp_stamp_files(&self->files, self->began) == self->found.files_stamp;
}

static void open_entry(usp_checkpoints *self)
{
    usp_buffer root = {0};
    self->entry = usp_cache_open(&self->key, &root);
    if (!self->entry || !take_root(self, &root))
        forget_entry(self);
    usp_buffer_free(&root);
}

/* Reads the last checkpoint that is not after `time`, or gives NULL. */
static const checkpoint *load(usp_checkpoints *self, int64_t time)
{
    size_t count = self->list.count;
    while (count && self->list.items[count - 1].time > time)
        count--;
    if (!count)
        return NULL;
    const checkpoint *found = &self->list.items[count - 1];
    if (usp_cache_read(self->entry, found->state, &self->keeper.bytes) &&
        (!found->notice_bytes ||
         usp_cache_read(self->entry, self->found.notices, &self->notices))) {
        self->notices.size = found->notice_bytes;
        return found;
    }
    forget_entry(self);
    return NULL;
}

/* ---- Resuming ---- */

static int64_t end_of(const usp_checkpoints *self)
{
    return self->caller.has_end ? self->caller.end : INT64_MAX;
}

static unspool_status restore(usp_checkpoints *self, const checkpoint *from)
{
    usp_pass *pass = self->pass;
    self->bytes_skipped = self->bytes_done = self->bytes_before = from->bytes_done;
    self->last_time = from->time;
    repeat_notices(self);
    bool restored = usp_keep_pass(&self->keeper, true, from->time);
    USP_TRY(usp_pass_status(pass));
    if (!restored)
        usp_pass_fail(pass, usp_fail(pass->error, UNSPOOL_ERROR_IO, USP_IN_FILE(self->key.folder),
                                     "a checkpoint here cannot be restored; remove the folder, or "
                                     "set UNSPOOL_CACHE=off"));
    return pass->failure;
}

static unspool_status open_cursor(usp_checkpoints *self, usp_cursor_extras extras, int64_t time)
{
    usp_pass *pass = self->pass;
    const checkpoint *from = load(self, USP_MIN(time, end_of(self)));
    bool goes_further = end_of(self) > self->found.reach;
    unspool_selection selection = self->caller;
    selection.on_notice = relay_notice;
    selection.on_progress = relay_progress;
    selection.context = self;
    extras.resumes = from;
    extras.resume_at = from ? from->time : 0;
    extras.disorder = goes_further ? &self->disorder : NULL;
    USP_TRY(usp_cursor_open(pass->trace, &selection, &extras, &pass->cursor, pass->error));
    USP_TRY(usp_pass_status(pass));
    self->bindings = usp_hash_bindings(pass);
    self->reach = end_of(self);
    if (from)
        USP_TRY(restore(self, from));
    self->is_saving =
        goes_further && !usp_cursor_finds_threads(pass->cursor) && (from || can_keep(self));
    pass->listener = (usp_listener){relay_notice, self};
    return UNSPOOL_OK;
}

unspool_status usp_resume_pass(usp_pass *pass, const unspool_selection *selection,
                               const usp_cursor_extras *extras, usp_resumption resumption,
                               usp_checkpoints **checkpoints)
{
    usp_cache_key key = {0};
    usp_checkpoints *self = NULL;
    if (has_one_order(pass->trace, selection) &&
        usp_trace_cache_key(pass->trace, "checkpoints", &pass->listener, &key))
        self = malloc(sizeof *self);
    if (self) {
        *self = (usp_checkpoints){.pass = pass,
                                  .keeper.pass = pass,
                                  .key = key,
                                  .caller = *selection,
                                  .listener = pass->listener,
                                  .last_time = INT64_MAX,
                                  .spacing = FIRST_WORK};
        clock_gettime(CLOCK_REALTIME_COARSE, &self->began);
        usp_cache_setting("UNSPOOL_TEST_CHECKPOINT_RECORDS", &self->records_for_tests);
    } else {
        usp_cache_key_free(&key);
    }
    if (self && !make_key(self, resumption)) {
        usp_close_checkpoints(self);
        self = NULL;
    }
    *checkpoints = self;
    if (!self)
        return usp_cursor_open(pass->trace, selection, extras, &pass->cursor, pass->error);
    open_entry(self);
    return open_cursor(self, *extras, resumption.time);
}

/* ---- Saving ---- */

static uint64_t work_since_saving(const usp_checkpoints *self)
{
    return self->bytes_done - self->bytes_before +
           self->records * self->pass->parts.count * PART_WORK;
}

static uint64_t spacing_for(const usp_checkpoints *self, uint64_t size)
{
    uint64_t work = work_since_saving(self);
    double work_in_all = (double)self->bytes_total * (double)work /
                         (double)USP_MAX(self->bytes_done - self->bytes_before, 1);
    double to_fit = work_in_all * (double)size * SHARE_OF_CACHE / (double)self->key.limit;
    uint64_t to_pay = size * WORK_FOR_BYTE + self->keeper.passed_over * WORK_TO_PASS_OVER;
    return USP_MAX(USP_MAX(LEAST_WORK, to_pay), (uint64_t)USP_MIN(to_fit, 0x1p62));
}

static void save(usp_checkpoints *self, int64_t time)
{
    usp_pass *pass = self->pass;
    const usp_buffer *bytes = &self->keeper.bytes;
    checkpoint made = {time, .notice_bytes = self->notices.size, .bytes_done = self->bytes_done};
    bool is_kept = usp_pass_status(pass) == UNSPOOL_OK &&
                   usp_hash_bindings(pass) == self->bindings &&
                   usp_keep_pass(&self->keeper, false, time);
    /* A pass with a later time range may get further. */
    self->reach = is_kept ? self->reach : time;
    self->is_saving = is_kept && (self->draft || (self->draft = usp_cache_begin(&self->key))) &&
                      usp_cache_add(self->draft, bytes->data, bytes->size, &made.state) &&
                      USP_PUSH(&self->list, made);
    self->spacing = spacing_for(self, bytes->size);
    self->bytes_before = self->bytes_done;
    self->records = 0;
}

/* How many more records must pass before a checkpoint is due; SIZE_MAX if that is not known. */
static size_t records_until_due(const usp_checkpoints *self)
{
    if (self->records_for_tests)
        return self->records_for_tests - USP_MIN(self->records, self->records_for_tests);
    return work_since_saving(self) >= self->spacing ? 0 : SIZE_MAX;
}

/* The index of the record before which the next checkpoint is due, or else the batch's count. */
static size_t find_cut(const usp_checkpoints *self, const unspool_batch *batch)
{
    size_t at = usp_cursor_is_plain(self->pass->cursor) ? records_until_due(self) : SIZE_MAX;
    int64_t last_saved = self->list.count ? self->list.items[self->list.count - 1].time : INT64_MIN;
    for (; self->is_saving && at < batch->count; at++) {
        int64_t time = batch->events[at]->time;
        if (time > (at ? batch->events[at - 1]->time : self->last_time) && time > last_saved &&
            time <= end_of(self))
            return at;
    }
    return batch->count;
}

void usp_dispatch_and_save(usp_checkpoints *self, usp_pass *pass, const unspool_batch *batch)
{
    unspool_batch left = *batch;
    while (self && self->is_saving && left.count) {
        size_t cut = find_cut(self, &left);
        usp_dispatch(pass, &(unspool_batch){cut, left.events});
        self->records += cut;
        self->last_time = cut ? left.events[cut - 1]->time : self->last_time;
        left = (unspool_batch){left.count - cut, left.events + cut};
        if (left.count && self->is_saving)
            save(self, left.events[0]->time);
    }
    usp_dispatch(pass, &left);
    if (self && pass->bundler)
        pass->bundler->is_paused = self->is_saving && !records_until_due(self);
}

/* Appends the checkpoints that are sound. Those of the older entry move to the draft. */
static bool add_checkpoints(usp_checkpoints *self, usp_buffer *root)
{
    usp_buffer *bytes = &self->keeper.bytes;
    for (size_t i = 0; i < self->list.count; i++) {
        checkpoint *each = &self->list.items[i];
        if (usp_disorder_spans(&self->disorder, each->time))
            continue;
        if (i < self->found.checkpoint_count &&
            !(usp_cache_read(self->entry, each->state, bytes) &&
              usp_cache_add(self->draft, bytes->data, bytes->size, &each->state)))
            return false;
        usp_append(root, each, sizeof *each);
    }
    return !root->failed;
}

static void add_files(usp_checkpoints *self)
{
    usp_buffer *paths = &self->files;
    for (size_t i = 0; i < self->pass->files.count; i++) {
        const char *path = self->pass->files.items[i];
        size_t at = 0;
        while (at < paths->size && strcmp(paths->data + at, path) != 0)
            at += strlen(paths->data + at) + 1;
        if (at == paths->size)
            usp_append(paths, path, strlen(path) + 1);
    }
}

static bool make_root(usp_checkpoints *self, usp_buffer *root)
{
    add_files(self);
    contents made = {.reach = self->reach,
                     .files_stamp = usp_stamp_files(&self->files, self->began)};
    usp_append(root, &made, sizeof made);
    if (!made.files_stamp || self->files.failed || !add_checkpoints(self, root) ||
        !usp_cache_add(self->draft, self->notices.data,
                       self->list.items[self->list.count - 1].notice_bytes, &made.notices))
        return false;
    made.checkpoint_count = (root->size - sizeof made) / sizeof(checkpoint);
    memcpy(root->data, &made, sizeof made);
    usp_append(root, self->files.data, self->files.size);
    return made.checkpoint_count && !root->failed;
}

void usp_publish_checkpoints(usp_checkpoints *self)
{
    if (!self)
        return;
    usp_buffer root = {0};
    self->is_saving = false;
    if (self->list.count > self->found.checkpoint_count &&
        usp_trace_matches_key(self->pass->trace, &self->key) && make_root(self, &root))
        usp_cache_commit(self->draft, root.data, root.size);
    else
        usp_cache_abandon(self->draft);
    self->draft = NULL;
    usp_buffer_free(&root);
}

void usp_close_checkpoints(usp_checkpoints *self)
{
    if (!self)
        return;
    self->pass->listener = self->listener;
    usp_cache_abandon(self->draft);
    usp_cache_close(self->entry);
    usp_cache_key_free(&self->key);
    usp_keeper_free(&self->keeper);
    usp_buffer_free(&self->files);
    usp_buffer_free(&self->notices);
    free(self->list.items);
    free(self);
}
