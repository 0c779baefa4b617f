/* ptm2human's listing goes source by source. The file is read once for each, which keeps memory
 * bounded. */
#include <inttypes.h>
#include <unspool/coresight_text.h>

#include "base/text.h"
#include "export/coresight/listing.h"
#include "formats/coresight/events/classes.h"
#include "formats/coresight/input/scan.h"
#include "io/archive.h"
#include "io/file.h"
#include "table/writer.h"

#define LAST_SOURCE_ID 111
#define FLUSH_BYTES (1u << 16)

typedef struct lister {
    unspool_ptm2human_options options;
    cs_config config;
    usp_listener listener;
    const cs_buffer *buffer;
    unspool_write_fn *write;
    void *context;
    unspool_error *error;
    usp_buffer text, log;
    bool has_bytes[CS_ID_COUNT];
    uint64_t bytes_done, bytes_in_all; /* over all passes */
} lister;

typedef struct source {
    int id;
    cs_parser parser;
    usp_packet_listing listing;
    bool has_address; /* PTM and ETMv3: branches are relative to an I-sync */
} source;

static unspool_status configure(lister *work)
{
    const unspool_ptm2human_options *options = &work->options;
    unspool_protocol protocol = options->protocol ? options->protocol : UNSPOOL_PROTOCOL_PTM;
    unsigned id_bytes = options->context_id_bytes;
    if (protocol > UNSPOOL_PROTOCOL_ETM4)
        return usp_fail(work->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "ptm2human lists PTM, ETMv3 and ETMv4");
    if (id_bytes == 3 || id_bytes > 4)
        return usp_fail(work->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a context ID has 0, 1, 2 or 4 bytes, not %u", id_bytes);
    cs_registers registers = {0};
    cs_set_register(&registers, CS_TRCIDR0, options->trcidr0);
    cs_set_register(&registers, CS_TRCIDR8, options->trcidr8);
    if (options->trcidr2)
        cs_set_register(&registers, CS_TRCIDR2, options->trcidr2);
    work->config = cs_configure(protocol, UNSPOOL_PROFILE_A, &registers);
    if (protocol == UNSPOOL_PROTOCOL_ETM4) {
        /* ptm2human has no flags for these packets, and accepting them always does no harm. */
        work->config.q_packets = work->config.conditionals = work->config.data_trace = true;
    } else {
        work->config.cycle_accurate = options->cycle_accurate;
        work->config.context_id_bytes = (uint8_t)id_bytes;
    }
    return UNSPOOL_OK;
}

static unspool_status flush(lister *work)
{
    if (work->options.log)
        USP_TRY(
            usp_write_buffer(&work->log, work->options.log, work->options.context, work->error));
    return usp_write_buffer(&work->text, work->write, work->context, work->error);
}

static bool may_go_on(const lister *work, const cs_scan *scan)
{
    return !work->options.on_progress ||
           work->options.on_progress(work->options.context, work->bytes_done + scan->bytes,
                                     work->bytes_in_all);
}

static uint64_t offset_of(const cs_lane *lane, size_t position)
{
    size_t mark = cs_mark_at(lane->marks.items, lane->marks.count, position);
    return cs_mark_offset(&lane->marks.items[mark], position);
}

static void lose_step(source *from)
{
    usp_end_listing(&from->listing);
    from->parser.synced = from->has_address = false;
}

static void list_packet(source *from, const cs_packet *packet)
{
    if (from->listing.config->protocol == UNSPOOL_PROTOCOL_ETM4) {
        usp_list_etm4(&from->listing, packet);
        return;
    }
    from->has_address |= packet->kind == CS_PACKET_I_SYNC;
    if (from->has_address ||
        (packet->kind != CS_PACKET_BRANCH && packet->kind != CS_PACKET_WAYPOINT))
        usp_list_ptm(&from->listing, packet);
}

static unspool_status list_lane(lister *work, source *from, cs_lane *lane)
{
    const uint8_t *bytes = (const uint8_t *)lane->bytes.data;
    size_t at = 0;
    for (cs_packet packet; at < lane->bytes.size; at += packet.size) {
        bool had_sync = from->parser.had_sync;
        if (!cs_parse(&from->parser, &work->config, bytes + at, lane->bytes.size - at, &packet))
            break;
        if (from->parser.had_sync && !had_sync)
            usp_append_string(&work->text, "Decoding the trace stream...\n");
        if (work->options.log)
            usp_append_format(&work->log, "ID %d, offset %" PRIu64 ": header 0x%02x, %s\n",
                              from->id, offset_of(lane, at), packet.header,
                              cs_shapes[CS_FIRST_PACKET_SHAPE + packet.kind].name);
        if (packet.kind == CS_PACKET_BAD) {
            lose_step(from);
            USP_TRY(flush(work));
            usp_notify(&work->listener, UNSPOOL_NOTICE_FAULT,
                       USP_AT_OFFSET(work->buffer->path, offset_of(lane, at)),
                       "source %d has a bad %s packet with the header 0x%02x, and goes on at its "
                       "next sync; check the protocol and %s",
                       from->id, cs_protocol_name(work->config.protocol), packet.header,
                       cs_is_etm4(work->config.protocol) ? "--trcidr0 and --trcidr2" : "-c and -C");
        }
        list_packet(from, &packet);
        if (work->text.size + work->log.size > FLUSH_BYTES)
            USP_TRY(flush(work));
    }
    if (at)
        cs_lane_drop(lane, at);
    return UNSPOOL_OK;
}

/* Lists a source; or with NULL finds which there are, and reports the frames' faults. */
static unspool_status read_frames(lister *work, cs_scan *scan, source *from)
{
    for (unspool_status status; (status = cs_scan_next(scan, work->error)) != UNSPOOL_END;) {
        USP_TRY(status);
        for (int id = 0; id < CS_ID_COUNT; id++) {
            cs_lane *lane = &scan->splitter.lanes[id];
            bool is_listed = from && id == from->id;
            work->has_bytes[id] |= lane->bytes.size > 0;
            if (is_listed)
                USP_TRY(list_lane(work, from, lane));
            if (lane->bytes.size && (!is_listed || scan->has_gap)) {
                cs_lane_drop(lane, lane->bytes.size);
                cs_lane_shrink(lane);
            }
        }
        if (from && scan->has_gap)
            lose_step(from);
        if (!from)
            cs_report_trouble(scan, &work->listener);
        if (!may_go_on(work, scan))
            return UNSPOOL_CANCELLED;
    }
    work->bytes_done += scan->bytes;
    return UNSPOOL_OK;
}

static unspool_status run_pass(lister *work, source *from)
{
    cs_scan *scan = NULL;
    unspool_status status = cs_scan_open(work->buffer, CS_KEEP_ALL, &scan, work->error);
    if (status == UNSPOOL_OK) {
        scan->aligned_with_syncs = !work->options.unaligned;
        status = read_frames(work, scan, from);
    }
    cs_scan_close(scan);
    return status;
}

static unspool_status list_source(lister *work, int id)
{
    source from = {.id = id, .listing = {.text = &work->text, .config = &work->config}};
    usp_append_format(&work->text, "Decode trace stream of ID %d\nSyncing the trace stream...\n",
                      id);
    unspool_status status = run_pass(work, &from);
    if (status != UNSPOOL_OK)
        return status;
    usp_end_listing(&from.listing);
    if (from.parser.had_sync)
        usp_append_string(&work->text, "Complete decode of the trace stream\n");
    USP_TRY(flush(work));
    if (!from.parser.had_sync)
        usp_notify(&work->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(work->buffer->path),
                   "source %d has no %s sync packet", id, cs_protocol_name(work->config.protocol));
    return UNSPOOL_OK;
}

static unspool_status list_buffer(lister *work, const char *path)
{
    unspool_status status = run_pass(work, NULL);
    int last_id = 0;
    work->bytes_in_all = work->bytes_done;
    for (int id = 1; id <= LAST_SOURCE_ID; id++) {
        last_id = work->has_bytes[id] ? id : last_id;
        work->bytes_in_all += work->has_bytes[id] ? work->bytes_done : 0;
    }
    if (status == UNSPOOL_OK && !last_id)
        usp_notify(&work->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   work->options.unaligned ? "it has no source's bytes after a frame sync"
                                           : "it has no source's bytes in 16-byte frames");
    usp_append_string(&work->text, "Reading ");
    usp_append_printable(&work->text, path, strlen(path));
    usp_append_char(&work->text, '\n');
    for (int id = 1; id <= last_id && status == UNSPOOL_OK; id++) {
        if (work->has_bytes[id])
            status = list_source(work, id);
        else
            usp_append_format(&work->text, "There is no valid data in the stream of ID %d\n", id);
    }
    USP_TRY(status);
    USP_TRY(flush(work));
    return status;
}

unspool_status unspool_ptm2human(const char *path, const unspool_ptm2human_options *options,
                                 unspool_write_fn *write, void *context, unspool_error *error)
{
    lister work = {.write = write, .context = context, .error = error};
    USP_TRY(usp_copy_options(&work.options, sizeof work.options, options, error));
    USP_TRY(configure(&work));
    work.listener = (usp_listener){work.options.on_notice, work.options.context};

    unspool_coresight_options frames = {
        .size = sizeof frames,
        .framing = work.options.unaligned ? UNSPOOL_FRAMING_TPIU : UNSPOOL_FRAMING_ALIGNED};
    unspool_open_options opening = {.size = sizeof opening, .coresight = &frames};
    cs_capture *capture = NULL;
    unspool_status status = cs_capture_load(path, &opening, true, &capture, error);
    if (status == UNSPOOL_OK && capture->is_raw && strcmp(path, "-") != 0 && usp_is_file(path) &&
        !usp_is_archive(path)) {
        work.buffer = capture->buffers.items[0];
        status = list_buffer(&work, path);
    } else if (status >= 0) {
        status = usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                          "ptm2human reads a plain file of frames; for a snapshot, perf.data, an "
                          "archive or a pipe use print --packets");
    }
    cs_capture_free(capture);
    usp_buffer_free(&work.text);
    usp_buffer_free(&work.log);
    return status;
}
