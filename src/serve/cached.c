/* The overview of a large trace in the user's cache, so that its next opening reads nothing. */
#include <stdlib.h>

#include "reader/fingerprint.h"
#include "serve/server.h"
#include "timeline/copying.h"

/* An entry with summaries may take this share of the cache. Checkpoints need some of the rest. */
#define SHARE_OF_CACHE 2

static void add_texts(usp_buffer *subject, const char *const *texts, size_t count)
{
    usp_key_add_number(subject, count);
    for (size_t i = 0; i < count; i++)
        usp_key_add_text(subject, texts[i]);
}

static void add_numbers(usp_buffer *subject, const int64_t *numbers, size_t count)
{
    usp_key_add_number(subject, count);
    for (size_t i = 0; i < count; i++)
        usp_key_add_number(subject, (uint64_t)numbers[i]);
}

static bool make_key(const usp_server *server, usp_cache_key *key)
{
    const unspool_selection *selection = &server->caller;
    const unspool_analysis_options *options = &server->overview.drawn.options;
    /* The passes tell of what is wrong with the cache. */
    if (!usp_trace_cache_key(server->trace, "overview", &(usp_listener){0}, key))
        return false;
    usp_buffer *subject = &key->subject;
    const int64_t numbers[] = {selection->has_begin ? selection->begin : INT64_MIN,
                               selection->has_end ? selection->end : INT64_MAX,
                               (int64_t)selection->limit,
                               selection->stream_intersection,
                               selection->strict,
                               (int64_t)server->overview.timeline.limits.pieces,
                               (int64_t)key->limit /* decides whether it holds the summaries */};
    add_numbers(subject, numbers, USP_COUNT(numbers));
    add_numbers(subject, selection->tids, selection->tid_count);
    add_numbers(subject, selection->pids, selection->pid_count);
    add_texts(subject, selection->comms, selection->comm_count);
    add_texts(subject, selection->events, selection->event_count);
    add_texts(subject, selection->state_events, selection->state_event_count);
    usp_key_add_text(subject, selection->where);
    add_texts(subject, options->elf, options->elf_count);
    for (size_t i = 0; i < options->argument_count; i++) {
        usp_key_add_text(subject, options->arguments[i].name);
        usp_key_add_text(subject, options->arguments[i].value);
    }
    /* Its tables name the trace's files as they were given. */
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(server->trace, i)); i++)
        usp_key_add_text(subject, source->info.path);
    return !subject->failed && !selection->part_count;
}

/* ---- Saving ---- */

static void encode_results(usp_buffer *bytes, const unspool_results *results)
{
    for (size_t i = 0; i < results->info->table_count; i++) {
        const unspool_table *table = &results->tables[i];
        usp_append_varint(bytes, table->rows_added);
        usp_append_varint(bytes, unspool_table_row_count(table));
        for (size_t k = 0; k < table->cells.count; k++) {
            const unspool_cell *cell = &table->cells.items[k];
            usp_append_varint(bytes, cell->kind != UNSPOOL_CELL_NULL);
            if (cell->kind == UNSPOOL_CELL_TEXT)
                usp_append_counted_text(bytes, cell->as.text);
            else if (cell->kind != UNSPOOL_CELL_NULL)
                usp_append_varint(bytes, cell->as.u);
        }
    }
}

static void add_summaries(const usp_server *server, const usp_cache_key *key,
                          usp_cache_draft *draft, usp_buffer *root)
{
    size_t size_without = root->size;
    usp_summaries_encode(root, &server->summaries);
    if (!server->summaries.is_damaged &&
        server->summaries.size + root->size <= key->limit / SHARE_OF_CACHE) {
        root->failed |= !usp_summaries_store(&server->summaries, draft, &server->trace->cancelled);
    } else {
        root->size = size_without;
        usp_summaries_encode(root, &(usp_summaries){0});
    }
}

void usp_save_overview(usp_server *server, struct timespec began)
{
    const usp_overview *overview = &server->overview;
    usp_cache_key key = {0};
    usp_buffer root = {0};
    uint64_t stamp = usp_stamp_files(&overview->files, began);
    usp_cache_draft *draft = stamp && make_key(server, &key) ? usp_cache_begin(&key) : NULL;
    if (draft) {
        usp_append_varint(&root, overview->files.size);
        usp_append(&root, overview->files.data, overview->files.size);
        usp_append_varint(&root, stamp);
        usp_append_varint(&root, (uint64_t)overview->recorder.now);
        for (size_t i = 0; i < overview->results.count; i++)
            encode_results(&root, overview->results.items[i]);
        encode_results(&root, overview->facts.results);
        pthread_mutex_lock(&server->lock);
        usp_timeline_encode(&root, &overview->timeline);
        pthread_mutex_unlock(&server->lock);
        add_summaries(server, &key, draft, &root);
    }
    if (draft && !root.failed && usp_trace_matches_key(server->trace, &key))
        usp_cache_commit(draft, root.data, root.size);
    else
        usp_cache_abandon(draft);
    usp_buffer_free(&root);
    usp_cache_key_free(&key);
}

/* ---- Loading ---- */

static void decode_table(usp_varint_reader *reader, unspool_table *table)
{
    const unspool_table_info *info = table->info;
    table->rows_added = usp_take_varint(reader);
    size_t count = usp_take_count(reader) * info->column_count;
    reader->failed |= !USP_RESIZE(&table->cells, count);
    for (size_t i = 0; i < count && !reader->failed; i++) {
        unspool_cell *cell = &table->cells.items[i];
        if (!usp_take_varint(reader))
            continue;
        cell->kind = info->columns[i % info->column_count].kind;
        if (cell->kind != UNSPOOL_CELL_TEXT) {
            cell->as.u = usp_take_varint(reader);
            continue;
        }
        const char *text = usp_take_counted_text(reader);
        cell->as.text = text ? usp_arena_string(&table->results->texts.arena, text) : NULL;
        reader->failed |= !cell->as.text;
    }
}

static unspool_results *decode_results(usp_varint_reader *reader, const unspool_analysis_info *info)
{
    unspool_results *results = usp_results_create(info);
    reader->failed |= !results;
    for (size_t i = 0; i < info->table_count && !reader->failed; i++)
        decode_table(reader, &results->tables[i]);
    return results;
}

static bool files_are_unchanged(usp_varint_reader *reader)
{
    size_t size = usp_take_count(reader);
    usp_buffer files = {.data = (char *)reader->at, .size = size};
    reader->at += size;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return !(size && files.data[size - 1]) &&
           usp_stamp_files(&files, now) == usp_take_varint(reader);
}

/* Into `loaded`, which has only its timeline, its results and those of its facts. */
static bool decode(const usp_overview *overview, const usp_buffer *root, usp_overview *loaded,
                   usp_summaries *summaries)
{
    usp_varint_reader reader = {root->data, root->data + root->size};
    if (!files_are_unchanged(&reader) ||
        !USP_RESIZE(&loaded->results, overview->drawn.analyses.count) ||
        !usp_timeline_start(&loaded->timeline, &overview->drawn, overview->timeline.limits))
        return false;
    loaded->recorder.now = (int64_t)usp_take_varint(&reader);
    for (size_t i = 0; i < loaded->results.count; i++)
        loaded->results.items[i] =
            decode_results(&reader, &overview->drawn.analyses.items[i]->info);
    loaded->facts.results = decode_results(&reader, overview->facts.results->info);
    usp_timeline_decode(&reader, &loaded->timeline);
    usp_summaries_decode(&reader, summaries);
    for (size_t i = 0; i < overview->timeline.tracks.count; i++)
        loaded->timeline.tracks.items[i].is_late = overview->timeline.tracks.items[i].is_late;
    return !reader.failed;
}

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        type former = (a);                                                                         \
        (a) = (b);                                                                                 \
        (b) = former;                                                                              \
    } while (0)

bool usp_load_overview(usp_server *server)
{
    usp_overview *overview = &server->overview, *loaded = calloc(1, sizeof *loaded);
    usp_cache_key key = {0};
    usp_buffer root = {0};
    usp_cache_entry *entry = loaded && make_key(server, &key) ? usp_cache_open(&key, &root) : NULL;
    usp_summaries summaries = {.entry = entry};
    bool found = entry && root.size && decode(overview, &root, loaded, &summaries);
    if (found) {
        pthread_mutex_lock(&server->lock);
        if (summaries.size)
            SWAP(usp_summaries, server->summaries, summaries);
        SWAP(usp_timeline, overview->timeline, loaded->timeline);
        SWAP(__typeof__(overview->results), overview->results, loaded->results);
        SWAP(unspool_results *, overview->facts.results, loaded->facts.results);
        usp_note_last_time(server, loaded->recorder.now);
        server->stage = USP_DONE;
        pthread_mutex_unlock(&server->lock);
        /* Those of the opening were just given again. */
        usp_facts_repeat_notices(&overview->facts, &loaded->facts,
                                 &(usp_listener){server->caller.on_notice, server->caller.context});
    }
    if (loaded)
        usp_overview_free(loaded);
    free(loaded);
    usp_summaries_free(&summaries);
    usp_cache_key_free(&key);
    usp_buffer_free(&root);
    return found;
}
