#include "formats/ctf/stream/table.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "formats/ctf/stream/splitter.h"
#include "io/file.h"

#define WALK_BYTES ((size_t)64 << 10)
#define SMALL_PACKET 4096

typedef struct builder {
    const ctf_decoder *decoder;
    ctf_data_file *data;
    ctf_reader reader;
    uint64_t grain;
    bool may_extend;         /* the last span ends where its last packet says that it does */
    const ctf_packet *known; /* the packet that names the file's stream */
    ctf_span entry;          /* the last one read from the index */
    uint64_t discarded;      /* likewise */
} builder;

void ctf_span_extend(ctf_span *span, const ctf_span *next)
{
    uint64_t distance = next->offset - span->offset;
    span->foreign += distance - span->size;
    span->last_offset = next->offset;
    span->used = distance + next->used;
    span->size = distance + next->size;
    span->has_holes |= !next->packets;
    if (!next->packets)
        return;
    span->begin = USP_MIN(span->begin, next->begin);
    span->end = USP_MAX(span->end, next->end);
    span->has_end &= next->has_end;
    span->packets++;
}

static void add_span(builder *table, ctf_span span, bool is_regular)
{
    ctf_spans *spans = &table->data->spans;
    ctf_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    span.file = &table->data->file;
    span.last_offset = span.offset;
    /* A small hole may stay inside a span, since the scan finds the next packet by its magic
     * number, as this walk did. */
    bool is_hole = !span.packets && table->decoder->has_magic && span.size < table->grain;
    if (!last || !table->may_extend || !(is_regular || is_hole) || last->size >= table->grain ||
        last->packets == UINT32_MAX) {
        table->data->out_of_memory |= !USP_PUSH(spans, span);
        table->may_extend = is_regular;
        return;
    }
    ctf_span_extend(last, &span);
}

static bool looks_like_a_note(builder *table)
{
    const char *name = usp_file_name(table->data->file.path);
    /* Without a magic number, a short stream could be printable by chance. */
    if (!table->decoder->has_magic && !strpbrk(name, ".~") && strcasecmp(name, "README") != 0)
        return false;
    size_t size;
    const uint8_t *bytes = ctf_reader_view(&table->reader, 0, 1024, &size);
    for (size_t at = 0, length; at < USP_MIN(size, 1020); at += length) {
        length = usp_utf8_length(bytes + at, size - at);
        if (!length || (bytes[at] < ' ' && (bytes[at] < '\t' || bytes[at] > '\r')))
            return false;
    }
    return size > 0;
}

/* Packetized metadata and CTF 2's are not plain text. A stream could start so by chance. */
static bool is_copy_of_metadata(builder *table)
{
    size_t size;
    const uint8_t *bytes = ctf_reader_view(&table->reader, 0, 4, &size);
    bool is_json = size >= 2 && bytes[0] == '\x1E' && bytes[1] == '{';
    return ctf_metadata_is_packetized(bytes, size) ||
           (is_json && (table->decoder->has_magic ||
                        strcasestr(usp_file_name(table->data->file.path), "metadata")));
}

static bool same_stream(const ctf_packet *a, const ctf_packet *b)
{
    return a->stream == b->stream && a->stream_id == b->stream_id;
}

static bool read_next(builder *table, const ctf_packet *packet, ctf_packet *next)
{
    return ctf_packet_read(table->decoder, NULL, &table->reader,
                           packet->offset + packet->total_bits / 8, next);
}

/* The first sound packet tells which stream the file holds, unless the next two agree on
 * another. */
static bool identify(builder *table, ctf_packet *first)
{
    ctf_data_file *data = table->data;
    if (!ctf_packet_read(table->decoder, NULL, &table->reader, 0, first)) {
        uint64_t at =
            ctf_packet_search(table->decoder, NULL, &table->reader, 0, data->file.size, 0);
        if (!ctf_packet_read(table->decoder, NULL, &table->reader, at, first))
            return false;
    }
    ctf_packet second, third;
    bool is_outvoted = read_next(table, first, &second) && !same_stream(first, &second) &&
                       read_next(table, &second, &third) && same_stream(&second, &third);
    if (is_outvoted)
        *first = second;
    data->stream = first->stream;
    data->has_stream_id = ctf_packet_has(first, USP_ROLE_STREAM_ID);
    data->stream_id = first->stream_id;
    return true;
}

static bool keys_vary(const ctf_data_file *data)
{
    return data->ids_vary || data->cpus_vary;
}

static void compare_with_known(builder *table, const ctf_packet *packet)
{
    table->data->ids_vary |= packet->stream_id != table->known->stream_id;
    table->data->cpus_vary |= packet->cpu != table->known->cpu;
}

/* An index does not tell the packets' CPUs. Where its times or counters do not run on, the heads
 * show whether the file may be interleaved. */
static void look_for_other_stream(builder *table, const ctf_span *span, uint64_t discarded)
{
    const ctf_span *before = &table->entry;
    bool runs_on = !span->offset ||
                   (span->has_end && span->begin >= before->end && discarded >= table->discarded &&
                    (!span->has_sequence || span->sequence == before->sequence + 1));
    const uint64_t offsets[] = {before->offset, span->offset};
    for (size_t i = 0; !runs_on && !keys_vary(table->data) && i < USP_COUNT(offsets); i++) {
        ctf_packet packet;
        if (ctf_packet_read(table->decoder, table->data->stream, &table->reader, offsets[i],
                            &packet))
            compare_with_known(table, &packet);
    }
    table->entry = *span;
    table->discarded = discarded;
}

/* Gives false for an entry that does not follow on, or that contradicts the `known` packet. */
static bool add_index_entry(builder *table, const uint8_t *entry, bool has_sequence,
                            const ctf_packet *known, uint64_t *offset)
{
    uint64_t total_bits = usp_load_be64(entry + 8), content_bits = usp_load_be64(entry + 16);
    ctf_span span = {.offset = usp_load_be64(entry),
                     .size = total_bits / 8,
                     .used = (content_bits + 7) / 8,
                     .begin = usp_load_be64(entry + 24),
                     .end = usp_load_be64(entry + 32),
                     .sequence = has_sequence ? usp_load_be64(entry + 64) : 0,
                     .packets = 1,
                     .has_begin = ctf_packet_has(known, USP_ROLE_CLOCK),
                     .has_end = ctf_packet_has(known, USP_ROLE_PACKET_END_CLOCK),
                     .has_sequence =
                         has_sequence && ctf_packet_has(known, USP_ROLE_SEQUENCE_NUMBER),
                     .indexed = true};
    bool is_stale =
        span.offset == known->offset && span.begin != known->begin && span.end != known->end;
    if (span.offset != *offset || total_bits % 8 || content_bits > total_bits || !content_bits ||
        span.size > table->data->file.size - *offset || span.end < span.begin || is_stale)
        return false;
    look_for_other_stream(table, &span, usp_load_be64(entry + 40));
    add_span(table, span, true);
    *offset += span.size;
    return true;
}

static bool read_index(builder *table, ctf_reader *index, const ctf_packet *known)
{
    size_t size;
    const uint8_t *header = ctf_reader_view(index, 0, CTF_INDEX_HEADER_BYTES, &size);
    if (size < CTF_INDEX_HEADER_BYTES || usp_load_be32(header) != CTF_INDEX_MAGIC ||
        usp_load_be32(header + 4) != 1)
        return false;
    uint32_t entry_size = usp_load_be32(header + 12);
    bool has_sequence = usp_load_be32(header + 8) >= 1 && entry_size >= CTF_INDEX_ENTRY_BYTES_1_1;
    if (entry_size < CTF_INDEX_ENTRY_BYTES_1_0 ||
        (index->file->size - CTF_INDEX_HEADER_BYTES) % entry_size)
        return false;
    uint64_t offset = 0;
    size_t wanted = USP_MIN(entry_size, CTF_INDEX_ENTRY_BYTES_1_1);
    for (uint64_t at = CTF_INDEX_HEADER_BYTES; at < index->file->size; at += entry_size) {
        const uint8_t *entry = ctf_reader_view(index, at, wanted, &size);
        if (size < wanted || !add_index_entry(table, entry, has_sequence, known, &offset))
            return false;
    }
    return offset == table->data->file.size;
}

static bool use_index(builder *table, const ctf_packet *known)
{
    ctf_data_file *data = table->data;
    if (!data->index.size || !ctf_packet_has_size(known))
        return false;
    ctf_reader index = {.read_ahead = WALK_BYTES};
    ctf_reader_use(&index, &data->index);
    data->index_is_sound = read_index(table, &index, known);
    ctf_reader_close(&index);
    if (data->index_is_sound && data->stream->stream_class->clock && !keys_vary(data))
        return true;
    data->spans.count = 0;
    return false;
}

/* Returns where the next packet starts. A size that is too large would hide the packets that
 * follow, so on any sign of that this searches for them inside the packet. */
static uint64_t find_next(const ctf_decoder *decoder, ctf_reader *reader, const ctf_packet *packet,
                          uint64_t usual_size)
{
    const ctf_stream_decoder *stream = packet->stream;
    uint64_t file_size = packet->file->size;
    uint64_t stated = usp_add_saturating(packet->offset, packet->total_bits / 8);
    uint64_t end = USP_MIN(stated, file_size);
    if (!ctf_packet_has_size(packet))
        return end;
    ctf_packet next;
    bool has_next = ctf_packet_read(decoder, stream, reader, stated, &next);
    bool is_cut_or_misplaced = !has_next && stated != file_size;
    bool skips = has_next && ctf_packet_has(packet, USP_ROLE_SEQUENCE_NUMBER) &&
                 ctf_counter_step(packet->sequence, next.sequence) != 1;
    bool is_oversized = usual_size && packet->total_bits / 8 > usual_size &&
                        (packet->total_bits - packet->content_bits) / 8 >= usual_size;
    if (!is_cut_or_misplaced && !skips && !is_oversized)
        return end;
    uint64_t from =
        packet->offset + (is_cut_or_misplaced ? packet->head_bits : packet->content_bits) / 8;
    return ctf_packet_search(decoder, stream, reader, USP_MAX(from, 1) - 1, end,
                             usual_size ? usual_size : packet->total_bits / 8);
}

bool ctf_walk_packets(const ctf_decoder *decoder, const ctf_data_file *data, ctf_span_fn *take,
                      void *context)
{
    ctf_reader reader = {0};
    ctf_reader_use(&reader, &data->file);
    uint64_t usual_size = 0;
    for (uint64_t offset = 0, next; offset < data->file.size; offset = next) {
        ctf_packet packet;
        ctf_span span = {.offset = offset};
        reader.read_ahead = usual_size && usual_size <= SMALL_PACKET ? WALK_BYTES : 0;
        if (ctf_packet_read(decoder, data->stream, &reader, offset, &packet)) {
            next = find_next(decoder, &reader, &packet, usual_size);
            span = (ctf_span){.offset = offset,
                              .used = USP_MIN((packet.content_bits + 7) / 8, next - offset),
                              .begin = packet.begin,
                              .end = packet.end,
                              .sequence = packet.sequence.value,
                              .packets = 1,
                              .has_begin = ctf_packet_has(&packet, USP_ROLE_CLOCK),
                              .has_end = ctf_packet_has_range(&packet),
                              .has_sequence = ctf_packet_has(&packet, USP_ROLE_SEQUENCE_NUMBER)};
        } else {
            next = ctf_packet_search(decoder, data->stream, &reader, offset, data->file.size,
                                     usual_size);
            span.used = next - offset;
        }
        span.size = next - offset;
        span.last_offset = offset;
        const ctf_packet *sound = span.packets ? &packet : NULL;
        usual_size = ctf_span_is_regular(&span, sound) ? span.size : usual_size;
        if (!take(context, span, sound))
            break;
    }
    bool has_memory = !reader.window.failed;
    ctf_reader_close(&reader);
    return has_memory;
}

static bool add_walked(void *context, ctf_span span, const ctf_packet *packet)
{
    builder *table = context;
    if (packet)
        compare_with_known(table, packet);
    add_span(table, span, ctf_span_is_regular(&span, packet));
    return !table->data->out_of_memory;
}

static void add_cut(builder *table, uint64_t offset, ctf_cut cut)
{
    ctf_spans *spans = &table->data->spans;
    ctf_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && last->is_stray == cut.is_stray)
        last->used = last->size += cut.size;
    else
        add_span(table,
                 (ctf_span){.offset = offset,
                            .size = cut.size,
                            .used = cut.size,
                            .packets = !cut.is_stray,
                            .is_run = !cut.is_stray,
                            .is_stray = cut.is_stray},
                 false);
}

/* Gives false if nothing sound follows any damage. The scan then says what is wrong, as it does
 * with whatever follows the last run. */
static bool split_into_runs(builder *table)
{
    ctf_data_file *data = table->data;
    ctf_splitter splitter = {.classes = data->stream};
    uint64_t offset = 0;
    table->reader.read_ahead = 4 * WALK_BYTES;
    for (size_t wanted = WALK_BYTES; !splitter.met_large_event && !data->out_of_memory;) {
        size_t size;
        const uint8_t *bytes = ctf_reader_view(&table->reader, offset, wanted, &size);
        bool is_last = size < wanted || offset + size >= data->file.size;
        ctf_cut cut = ctf_split(&splitter, bytes, (size_t)USP_MIN(size, data->file.size - offset),
                                is_last ? CTF_NO_MORE : CTF_MORE_FOLLOWS);
        if (!cut.size && (is_last || wanted >= CTF_SPLITTER_WINDOW))
            break;
        wanted = cut.size ? WALK_BYTES : 2 * wanted;
        if (cut.size && !splitter.met_large_event)
            add_cut(table, offset, cut);
        offset += cut.size;
    }
    ctf_spans *spans = &data->spans;
    spans->count -= spans->count && spans->items[spans->count - 1].is_stray;
    if (spans->count < 2) {
        spans->count = 0;
        return false;
    }
    ctf_span *last = &spans->items[spans->count - 1];
    last->used = last->size = data->file.size - last->offset;
    return true;
}

/* A trace may have very many files of a few packets each. */
static void trim_spans(ctf_spans *spans)
{
    ctf_span *fewer = spans->count ? realloc(spans->items, spans->count * sizeof *fewer) : NULL;
    if (fewer) {
        spans->items = fewer;
        spans->capacity = spans->count;
    }
}

void ctf_table_build(const ctf_decoder *decoder, ctf_data_file *data, uint64_t grain)
{
    ctf_packet first;
    builder table = {.decoder = decoder, .data = data, .grain = grain, .known = &first};
    ctf_reader_use(&table.reader, &data->file);
    data->spans.count = 0;
    if (is_copy_of_metadata(&table))
        data->stray_kind = "a copy of metadata";
    else if (!data->was_named && looks_like_a_note(&table))
        data->stray_kind = "text";
    else if (!identify(&table, &first))
        add_span(&table, (ctf_span){.size = data->file.size, .used = data->file.size}, false);
    else if (!(ctf_can_split(decoder, &first) && split_into_runs(&table)) &&
             !use_index(&table, &first) && !ctf_walk_packets(decoder, data, add_walked, &table))
        data->out_of_memory = true;
    data->out_of_memory |= table.reader.window.failed;
    ctf_reader_close(&table.reader);
    trim_spans(&data->spans);
}
