/* Writes each trace source's bytes to a file of its own. */
#include <stdio.h>

#include "formats/coresight/input/scan.h"
#include "io/search.h"
#include "io/staging.h"

#define MAX_STEM 200
#define PIPE_WAIT_MS 100

typedef struct deformatting {
    unspool_open_options options;
    unspool_progress_fn *on_progress;
    uint64_t bytes_done; /* of the buffers before the present one */
    usp_staging *staging;
    usp_name_map stems;
    size_t files;
    unspool_error *error;
} deformatting;

/* A buffer's name comes from the input, so only characters that are safe in a file name stay. */
static void make_stem(const char *name, char stem[MAX_STEM + 1])
{
    size_t size = strnlen(name, MAX_STEM);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)name[i];
        stem[i] = byte == '/' || byte == '\\' || byte < ' ' || byte == 0x7F ? '_' : name[i];
    }
    stem[size] = 0;
}

static unspool_status write_lanes(deformatting *work, cs_scan *scan, const char *stem)
{
    for (int id = 0; id < CS_ID_COUNT; id++) {
        cs_lane *lane = &scan->splitter.lanes[id];
        if (!lane->bytes.size)
            continue;
        char name[MAX_STEM + 32];
        snprintf(name, sizeof name, "%s-%d.bin", stem, id);
        USP_TRY(usp_staging_append(work->staging, name, lane->bytes.data, lane->bytes.size,
                                   work->error));
        work->files++;
        cs_lane_drop(lane, lane->bytes.size);
        cs_lane_shrink(lane);
    }
    return UNSPOOL_OK;
}

static unspool_status write_buffer(deformatting *work, const cs_buffer *buffer, cs_scan *scan)
{
    usp_listener listener = {work->options.on_notice, work->options.context};
    char stem[MAX_STEM + 1];
    make_stem(buffer->name, stem);
    if (usp_name_map_get(&work->stems, stem, strlen(stem)))
        return usp_fail(work->error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(buffer->path),
                        "another buffer is also named '%s'; deformat them one at a time", stem);
    if (!usp_name_map_put(&work->stems, stem, strlen(stem), work))
        return usp_fail_memory(work->error);
    size_t files = work->files;
    for (unspool_status status; (status = cs_scan_next(scan, work->error)) != UNSPOOL_END;) {
        USP_TRY(status);
        if (status == UNSPOOL_AGAIN)
            usp_channel_wait(buffer->channel, PIPE_WAIT_MS);
        USP_TRY(write_lanes(work, scan, stem));
        cs_report_trouble(scan, &listener);
        if (work->on_progress &&
            !work->on_progress(listener.context, work->bytes_done + scan->bytes, 0))
            return UNSPOOL_CANCELLED;
    }
    work->bytes_done += scan->bytes;
    if (scan->splitter.framing == UNSPOOL_FRAMING_ALIGNED && scan->splitter.full_syncs)
        usp_notify(&listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(buffer->path), CS_PORT_ADVICE);
    else if (files == work->files)
        usp_notify(&listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(buffer->path),
                   "it holds no source's bytes%s", scan->bytes ? "; check --framing" : "");
    return UNSPOOL_OK;
}

static unspool_status write_capture(deformatting *work, const char *path)
{
    cs_capture *capture;
    unspool_status status = cs_capture_load(path, &work->options, true, &capture, work->error);
    if (status == UNSPOOL_END)
        return usp_fail(work->error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                        "this folder is no CoreSight snapshot: it has no snapshot.ini");
    for (size_t i = 0; status == UNSPOOL_OK && i < capture->buffers.count; i++) {
        cs_scan *scan;
        status = cs_scan_open(capture->buffers.items[i], CS_KEEP_ALL, &scan, work->error);
        if (status == UNSPOOL_OK)
            status = write_buffer(work, capture->buffers.items[i], scan);
        cs_scan_close(scan);
    }
    cs_capture_free(capture);
    return status;
}

static unspool_status write_captures(deformatting *work, const char *const *paths, size_t count)
{
    const unspool_open_options given = work->options;
    usp_unpacked unpacked = {0};
    usp_unpacked_relay relay = {&unpacked, {given.on_notice, given.context}};
    usp_listener listener = {usp_unpacked_relay_notice, &relay};
    work->options.on_notice = listener.function;
    work->options.context = listener.context;
    usp_search search = {
        .options = &given, .unpacked = &unpacked, .listener = &listener, .error = work->error};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; i < count && status == UNSPOOL_OK; i++)
        status = usp_search_path(&search, paths[i]);
    for (size_t i = 0; i < search.inputs.count && status == UNSPOOL_OK; i++)
        status = write_capture(work, search.inputs.items[i].path);
    if (status < 0 && work->error)
        usp_unpacked_show_error(&unpacked, work->error);
    usp_search_free(&search);
    usp_unpacked_free(&unpacked);
    work->options = given;
    return status;
}

unspool_status unspool_deformat(const char *const *paths, size_t path_count,
                                const unspool_open_options *options, const char *folder,
                                unspool_progress_fn *on_progress, unspool_error *error)
{
    deformatting work = {.on_progress = on_progress, .error = error};
    USP_TRY(usp_copy_options(&work.options, sizeof work.options, options, error));
    if (!path_count)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "no buffer was named");
    USP_TRY(usp_stage_folder(folder, &work.staging, error));
    unspool_status status = write_captures(&work, paths, path_count);
    unspool_status committed = status < 0 ? status : usp_staging_commit(work.staging, error);
    usp_staging_close(work.staging);
    usp_name_map_free(&work.stems);
    return committed < 0 ? committed : status;
}
