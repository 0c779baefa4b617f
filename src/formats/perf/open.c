#include "formats/perf/open.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <unspool/coresight.h>

#include "formats/perf/pipe.h"
#include "formats/perf/source.h"
#include "io/file.h"

static void close_source(unspool_source *base)
{
    perf_source *source = USP_CONTAINER(base, perf_source, source);
    for (size_t i = 0; i < source->stores.count; i++)
        if (source->stores.items[i].descriptor >= 0)
            close(source->stores.items[i].descriptor);
    free(source->stores.items);
    free(source->blocks.items);
    free(source->streams.items);
    free(source->notes.items);
    free(source->kinds.items);
    perf_history_free(&source->history);
    perf_file_free(&source->file);
    usp_arena_free(&source->arena);
    free(source);
}

/* Gives UNSPOOL_END for a pipe that is not perf's. */
static unspool_status add_store(perf_source *source, const usp_opening *opening, const char *path)
{
    const char *own =
        usp_arena_string(&source->arena, strcmp(path, "-") == 0 ? "standard input" : path);
    perf_store store = {
        -1, own ? usp_unpacked_show(&opening->trace->unpacked, &source->arena, own) : NULL, false};
    if (!store.path || !USP_PUSH(&source->stores, store))
        return usp_fail_memory(opening->error);
    int *descriptor = &source->stores.items[source->stores.count - 1].descriptor;
    return perf_is_pipe(path) ? perf_copy_pipe(path, descriptor, opening->error)
                              : usp_file_open(path, descriptor, opening->error);
}

/* With --threads, each of the recorder's threads writes its records to a file of its own. */
static unspool_status add_more_stores(perf_source *source, const usp_opening *opening,
                                      const char *path)
{
    int folder_size = (int)(usp_file_name(path) - path);
    size_t found = 0, missing = 0;
    for (size_t i = 0; i <= PERF_MAX_FILES; i++) {
        const char *more = usp_arena_format(&source->arena, "%.*sdata.%zu", folder_size, path, i);
        if (!more)
            return usp_fail_memory(opening->error);
        if (!usp_is_file(more))
            continue;
        if (i == PERF_MAX_FILES)
            return usp_fail(opening->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(path),
                            "the recording has more files than the limit of %d", PERF_MAX_FILES);
        missing = i - found++;
        USP_TRY(add_store(source, opening, more));
    }
    if ((!found || missing) && !source->file.damage.code)
        usp_fail(&source->file.damage, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                 "it was recorded with --threads, and some of the files data.0, data.1 and so on "
                 "are missing beside it");
    return UNSPOOL_OK;
}

static void set_env(perf_source *source, const char *name, const char *text)
{
    if (text && *text)
        source->env[source->source.info.env_count++] =
            (unspool_env_entry){.name = name, .text = text};
}

static void describe(perf_source *source)
{
    const perf_file *file = &source->file;
    const char *path = source->stores.items[0].path;
    source->source.info = (unspool_source_info){
        .name = usp_file_name(path), .path = path, .format = "perf.data", .env = source->env};
    source->source.capabilities = USP_HAS_TIME | USP_CAN_SEEK;
    source->source.kernel_names = &file->tracing.names;
    source->source.history = &source->history;
    set_env(source, "domain", "kernel");
    set_env(source, "tracer_name", "perf");
    set_env(source, "tracer_version", file->version);
    set_env(source, "hostname", file->hostname);
    set_env(source, "kernel_release", file->release);
    set_env(source, "machine", file->machine);
}

static void make_clock(perf_source *source, const usp_opening *opening)
{
    static const char *const names[] = {[CLOCK_REALTIME] = "real",
                                        [CLOCK_MONOTONIC] = "mono",
                                        [CLOCK_MONOTONIC_RAW] = "mono_raw",
                                        [CLOCK_BOOTTIME] = "boot",
                                        [CLOCK_TAI] = "tai"};
    const perf_file *file = &source->file;
    int id = file->attributes.count ? file->attributes.items[0]->clock_id : PERF_OWN_CLOCK;
    const char *name = (size_t)id < USP_COUNT(names) && names[id] ? names[id] : "perf";
    source->clock =
        (usp_clock){.id = name,
                    .identity.name = name,
                    .frequency = USP_NS_PER_SECOND,
                    .is_monotonic = id == CLOCK_MONOTONIC,
                    .from_epoch = id == CLOCK_REALTIME || opening->options->force_correlate,
                    .shift_ns = usp_opening_shift(opening, source->source.info.path)};
}

static unspool_status add_streams(perf_source *source, unspool_error *error)
{
    for (size_t slot = 0; slot < source->streams.count; slot++) {
        perf_stream *stream = source->streams.items[slot];
        if (!stream)
            continue;
        unspool_stream_info *info = &stream->stream.info;
        info->id = slot ? slot - 1 : 0;
        info->class_id = !slot;
        info->name = slot ? usp_arena_format(&source->arena, "cpu%zu", slot - 1) : "any_cpu";
        info->begin = stream->has_events ? perf_time(source, stream->first) : UNSPOOL_NO_TIME;
        info->end = stream->has_events ? perf_time(source, stream->last) : UNSPOOL_NO_TIME;
        stream->stream.clock = source->is_timed ? &source->clock : NULL;
        stream->stream.has_cpu = slot;
        stream->stream.cpu = (uint32_t)info->id;
        usp_store_le32(stream->head, (uint32_t)info->id);
        if (source->arena.failed)
            return usp_fail_memory(error);
        USP_TRY(usp_trace_add_stream(&source->source, &stream->stream, error));
    }
    return UNSPOOL_OK;
}

static unspool_status read_recording(perf_source *source, const usp_opening *opening,
                                     const char *path)
{
    unspool_status status = add_store(source, opening, path);
    if (status != UNSPOOL_OK)
        return status;
    perf_store first = source->stores.items[0];
    status = perf_file_read(&source->file, first.descriptor, first.path, opening->error);
    if (status == UNSPOOL_OK && source->file.has_more_files)
        status = add_more_stores(source, opening, path);
    if (status == UNSPOOL_OK)
        status = perf_survey(source, opening);
    if (status == UNSPOOL_END && perf_is_pipe(path))
        return usp_fail(opening->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(first.path),
                        "this is perf's output, but it is cut short or holds CoreSight trace, "
                        "which must be read from a file");
    const char *symbols = usp_arena_format(&source->arena, "%.*skcore_dir/kallsyms",
                                           (int)(usp_file_name(path) - path), path);
    if (symbols && strcmp(usp_file_name(path), "data") == 0 && usp_is_file(symbols))
        source->history.kernel_symbols = symbols;
    return status;
}

unspool_status perf_open(const usp_opening *opening, const char *path)
{
    static const usp_source_ops ops = {.close = close_source};
    unspool_coresight_options raw;
    USP_TRY(usp_copy_options(&raw, sizeof raw, opening->options->coresight, opening->error));
    if (perf_is_pipe(path) ? raw.protocol_count > 0 : !usp_is_file(path))
        return UNSPOOL_END;
    perf_source *source = calloc(1, sizeof *source);
    if (!source)
        return usp_fail_memory(opening->error);
    source->source.ops = &ops;
    unspool_status status = read_recording(source, opening, path);
    if (status != UNSPOOL_OK) {
        close_source(&source->source);
        return status;
    }
    describe(source);
    make_clock(source, opening);
    USP_TRY(usp_trace_add_source(opening->trace, &source->source, opening->error));
    USP_TRY(perf_add_classes(source, opening->error));
    USP_TRY(add_streams(source, opening->error));
    USP_TRY(perf_add_strands(source, opening->error));
    return perf_add_notes_feed(source, opening->error);
}
