#include "formats/ctf/live/bare.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/now.h"
#include "formats/ctf/live/feed.h"
#include "formats/ctf/metadata/load.h"
#include "formats/ctf/stream/splitter.h"
#include "io/channel.h"
#include "io/file.h"
#include "io/socket.h"

#define READ_BYTES ((size_t)256 << 10)
#define LARGEST_PACKET ((size_t)64 << 20)
/* After this silence, the last events are given though no later one has confirmed them. */
#define PAUSE_MS 200

typedef struct bare_stream {
    usp_channel *channel;
    const char *name;
    ctf_live_feed feed; /* added with the first packet */
    bool has_feed, has_ended;
    ctf_splitter splitter; /* with no classes if the stream has packets */
    usp_buffer bytes;      /* those not yet handed on */
    uint64_t offset;       /* of the first of them */
    uint64_t stray;        /* how many before them were skipped, and not yet reported */
    int64_t heard_ms;
} bare_stream;

typedef struct bare_watcher {
    unspool_source base;
    ctf_live_home home;
    ctf_live_source *source;
    size_t count;
    bare_stream streams[];
} bare_watcher;

static void close_watcher(unspool_source *base)
{
    bare_watcher *watcher = USP_CONTAINER(base, bare_watcher, base);
    for (size_t i = 0; i < watcher->count; i++) {
        ctf_live_feed_clear(&watcher->streams[i].feed);
        usp_channel_close(watcher->streams[i].channel);
        usp_buffer_free(&watcher->streams[i].bytes);
    }
    ctf_store_free(&watcher->home.store);
    free(watcher);
}

static void restore_devices(const unspool_source *base)
{
    const bare_watcher *watcher = USP_CONTAINER(base, bare_watcher, base);
    for (size_t i = 0; i < watcher->count; i++)
        if (watcher->streams[i].channel)
            usp_channel_restore(watcher->streams[i].channel);
}

/* ---- Cutting the bytes into packets ---- */

static unspool_status add_feed(bare_watcher *watcher, bare_stream *stream, const ctf_packet *head,
                               unspool_error *error)
{
    if (stream->has_feed)
        return UNSPOOL_OK;
    stream->has_feed = true;
    return ctf_live_feed_add(&stream->feed, watcher->source, stream->name, head, error);
}

static unspool_status push(bare_watcher *watcher, bare_stream *stream, const uint8_t *bytes,
                           size_t size, uint64_t cycles, unspool_error *error)
{
    ctf_live_packet *packet = ctf_live_packet_create(bytes, size, stream->offset);
    if (!packet)
        return usp_fail_memory(error);
    packet->cycles = cycles;
    packet->stray = stream->stray;
    stream->stray = 0;
    return ctf_live_feed_push(&stream->feed, watcher->source, packet, error);
}

/* A byte that begins no sound head is stray. */
static unspool_status cut_packet(bare_watcher *watcher, bare_stream *stream, const uint8_t *bytes,
                                 size_t size, ctf_cut *cut, unspool_error *error)
{
    const ctf_decoder *decoder = watcher->source->ctf.decoder;
    const ctf_stream_decoder *classes =
        stream->has_feed ? ctf_decoder_stream(decoder, stream->feed.stream.info.class_id) : NULL;
    ctf_file file = {.size = size};
    ctf_packet head = {.file = &file};
    usp_walk walk;
    char cause[CTF_CAUSE_SIZE];
    ctf_head found = ctf_packet_parse(decoder, classes, bytes, size, &walk, &head, cause);
    uint64_t bits = found == CTF_HEAD_SOUND ? head.total_bits : walk.position;
    if (found == CTF_HEAD_BAD || bits / 8 > LARGEST_PACKET) {
        *cut = (ctf_cut){1, true};
        return UNSPOOL_OK;
    }
    *cut = (ctf_cut){found == CTF_HEAD_SOUND && bits / 8 <= size ? (size_t)bits / 8 : 0, false};
    if (found == CTF_HEAD_SHORT)
        return UNSPOOL_OK;
    if (!ctf_packet_has_size(&head) && !ctf_can_split(decoder, &head))
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(stream->name),
                        "a stream is read as it comes only if its packets have sizes, or if it has "
                        "no packet heads and no field is aligned to more or less than a byte; save "
                        "it to a file first");
    if (!ctf_packet_has_size(&head))
        stream->splitter.classes = head.stream;
    return add_feed(watcher, stream, &head, error);
}

static unspool_status hand_on(bare_watcher *watcher, bare_stream *stream, ctf_more more,
                              unspool_error *error)
{
    usp_buffer *buffer = &stream->bytes;
    size_t done = 0;
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && done < buffer->size) {
        const uint8_t *bytes = (const uint8_t *)buffer->data + done;
        size_t size = buffer->size - done;
        uint64_t cycles = stream->splitter.cycles;
        ctf_cut cut = {0};
        if (!stream->splitter.classes)
            USP_TRY(cut_packet(watcher, stream, bytes, size, &cut, error));
        if (stream->splitter.classes)
            cut = ctf_split(&stream->splitter, bytes, size, more);
        if (!cut.size && more != CTF_NO_MORE)
            break;
        /* The scan says what is wrong with the rest. */
        cut = cut.size ? cut : (ctf_cut){size, !stream->has_feed};
        if (cut.is_stray)
            stream->stray += cut.size;
        else
            status = push(watcher, stream, bytes, cut.size, cycles, error);
        done += cut.size;
        stream->offset += cut.size;
    }
    buffer->size -= done;
    if (done)
        memmove(buffer->data, buffer->data + done, buffer->size);
    return status;
}

static unspool_status end_stream(bare_watcher *watcher, bare_stream *stream,
                                 const usp_listener *listener, unspool_error *error)
{
    stream->has_ended = true;
    USP_TRY(hand_on(watcher, stream, CTF_NO_MORE, error));
    if (stream->stray && stream->has_feed)
        USP_TRY(push(watcher, stream, (const uint8_t *)"", 0, stream->splitter.cycles, error));
    else if (stream->stray)
        usp_notify(listener, UNSPOOL_NOTICE_FAULT, USP_AT_OFFSET(stream->name, 0),
                   "none of its %" PRIu64 " bytes begins a packet", stream->stray);
    stream->feed.ended = true;
    return UNSPOOL_OK;
}

/* Gives UNSPOOL_AGAIN if nothing came. */
static unspool_status receive(bare_watcher *watcher, bare_stream *stream,
                              const usp_listener *listener, unspool_error *error)
{
    char *room = usp_buffer_reserve(&stream->bytes, READ_BYTES + USP_SLACK);
    if (!room)
        return usp_fail_memory(error);
    size_t got = 0;
    unspool_status status = usp_channel_read(stream->channel, room, READ_BYTES, &got, error);
    stream->bytes.size += status == UNSPOOL_OK ? got : 0;
    memset(stream->bytes.data + stream->bytes.size, 0, USP_SLACK);
    if (status == UNSPOOL_OK) {
        stream->heard_ms = usp_now_ms();
        return hand_on(watcher, stream, CTF_MORE_FOLLOWS, error);
    }
    if (status != UNSPOOL_AGAIN) {
        USP_TRY(end_stream(watcher, stream, listener, error));
        return status == UNSPOOL_END ? UNSPOOL_OK : status;
    }
    if (usp_now_ms() - stream->heard_ms >= PAUSE_MS)
        USP_TRY(hand_on(watcher, stream, CTF_MORE_IS_LATE, error));
    return UNSPOOL_AGAIN;
}

static unspool_status poll_streams(unspool_source *base, int timeout_ms,
                                   const usp_listener *listener, unspool_error *error)
{
    bare_watcher *watcher = USP_CONTAINER(base, bare_watcher, base);
    const bare_stream *silent = NULL;
    bool is_growing = false, has_news = false;
    for (size_t i = 0; i < watcher->count; i++) {
        bare_stream *stream = &watcher->streams[i];
        if (stream->has_ended || stream->feed.unwanted)
            continue;
        unspool_status status = ctf_live_feed_is_hungry(&stream->feed)
                                    ? receive(watcher, stream, listener, error)
                                    : UNSPOOL_OK;
        USP_TRY(status);
        has_news |= status == UNSPOOL_OK;
        silent = status == UNSPOOL_AGAIN ? stream : silent;
        is_growing |= !stream->has_ended;
    }
    if (silent && !has_news)
        usp_channel_wait(silent->channel, watcher->count > 1 ? timeout_ms / 10 : timeout_ms);
    return is_growing ? UNSPOOL_OK : UNSPOOL_END;
}

/* ---- Opening ---- */

static unspool_status open_channels(const usp_opening *opening, const ctf_schema *schema,
                                    const char *const *paths, size_t count)
{
    static const usp_source_ops ops = {close_watcher, poll_streams, restore_devices};
    unspool_error *error = opening->error;
    bare_watcher *watcher = calloc(1, sizeof *watcher + count * sizeof(bare_stream));
    if (!watcher)
        return usp_fail_memory(error);
    watcher->base.ops = &ops;
    watcher->count = count;
    usp_arena *arena = &watcher->home.store.arena;
    watcher->home.trace = opening->trace;
    watcher->home.url = watcher->base.info.path = usp_arena_string(arena, paths[0]);
    watcher->home.shift_ns = usp_opening_shift(opening, paths[0]);
    USP_TRY(usp_trace_add_watcher(opening->trace, &watcher->base, error));
    if (arena->failed)
        return usp_fail_memory(error);
    USP_TRY(ctf_live_source_add(&watcher->home, "", schema, &watcher->source, error));
    for (size_t i = 0; i < count; i++) {
        USP_TRY(usp_channel_open(paths[i], &watcher->streams[i].channel, error));
        watcher->streams[i].name = usp_channel_name(watcher->streams[i].channel);
    }
    return UNSPOOL_OK;
}

unspool_status ctf_open_bare(const usp_opening *opening, const char *const *paths, size_t count)
{
    const char *path = opening->options->metadata;
    bool is_live = false;
    for (size_t i = 0; i < count; i++) {
        is_live |= usp_needs_channel(paths[i]);
        if (usp_is_folder(paths[i]))
            return usp_fail(
                opening->error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(paths[i]),
                "--metadata describes streams, and this is a folder; name its stream files");
    }
    usp_buffer text = {0};
    ctf_schema *schema = NULL;
    unspool_status status = usp_file_load(path, CTF_MAX_METADATA_BYTES, &text, opening->error);
    if (status == UNSPOOL_OK)
        status = ctf_schema_parse(text.data, text.size, path, &opening->listener, &schema,
                                  opening->error);
    usp_buffer_free(&text);
    USP_TRY(status);
    if (!is_live)
        return ctf_open_files(opening, schema, paths, count);
    status = open_channels(opening, schema, paths, count);
    ctf_schema_free(schema);
    return status;
}
