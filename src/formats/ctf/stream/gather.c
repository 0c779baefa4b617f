/* Puts a stream's packets in order over split files, rotated folders and overlapping snapshots. */
#include <stdlib.h>

#include "formats/ctf/stream/interleave.h"
#include "formats/ctf/stream/stream.h"

static const ctf_span *first_timed(const ctf_data_file *data)
{
    for (size_t i = 0; i < data->spans.count; i++)
        if (data->spans.items[i].has_begin)
            return &data->spans.items[i];
    return NULL;
}

/* Of two packets that begin at one time, the one that ends first comes first. Their numbers may
 * have wrapped, so those decide only where the end times cannot. */
static bool goes_by_number(const ctf_span *a, const ctf_span *b)
{
    return a->has_sequence && b->has_sequence && (!a->has_end || !b->has_end || a->end == b->end);
}

static int compare_files(const void *left, const void *right)
{
    const ctf_data_file *a = *(ctf_data_file *const *)left, *b = *(ctf_data_file *const *)right;
    const ctf_span *first = first_timed(a), *second = first_timed(b);
    int order = first && second ? USP_COMPARE(first->begin, second->begin) : !first - !second;
    if (!order && first && goes_by_number(first, second))
        order = USP_COMPARE(first->sequence, second->sequence);
    else if (!order && first && first->has_sequence && second->has_sequence)
        order = USP_COMPARE(first->end, second->end);
    return order ? order : strverscmp(a->file.path, b->file.path);
}

static int compare_sequences(const void *left, const void *right)
{
    return USP_COMPARE(first_timed(*(ctf_data_file *const *)left)->sequence,
                       first_timed(*(ctf_data_file *const *)right)->sequence);
}

/* Sorts the files by their packets' numbers. Returns whether each file then continues the one
 * before, in both numbers and end times. Such an order is trusted over the begin times, one of
 * which may be wrong. */
static bool sort_as_numbered(ctf_data_file **files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ctf_span *first = first_timed(files[i]);
        if (!first || !first->has_sequence || !first->end)
            return false;
    }
    usp_sort(files, count, sizeof(ctf_data_file *), compare_sequences);
    for (size_t i = 1; i < count; i++) {
        const ctf_span *last = files[i - 1]->spans.items + files[i - 1]->spans.count - 1;
        while (!last->has_begin)
            last--;
        const ctf_span *first = first_timed(files[i]);
        if (first->sequence < last->sequence + last->packets || first->end <= last->end)
            return false;
    }
    return true;
}

static bool append_file(ctf_spans *spans, const ctf_data_file *data)
{
    bool pushed = true;
    for (size_t i = 0; pushed && i < data->spans.count; i++)
        pushed = USP_PUSH(spans, data->spans.items[i]);
    return pushed;
}

/* Overlapping files are compared packet by packet, so their packets cannot share spans. */
static void split_overlapping(const ctf_decoder *decoder, ctf_data_file **files, size_t count)
{
    bool overlaps = false, shares = false;
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        const ctf_span *first = first_timed(files[i]);
        overlaps |= i && first && first->begin < latest;
        for (const ctf_span *span = first;
             span && span < files[i]->spans.items + files[i]->spans.count; span++) {
            latest = USP_MAX(latest, span->has_end ? span->end : span->begin);
            shares |= span->packets > 1 || span->has_holes;
        }
    }
    for (size_t i = 0; overlaps && shares && i < count; i++) {
        if (files[i]->is_share)
            ctf_share_rebuild(decoder, files[i]);
        else
            ctf_table_build(decoder, files[i], 0);
    }
}

static bool is_same_packet(const ctf_span *a, const ctf_span *b)
{
    return a->has_begin && b->has_begin && a->begin == b->begin && a->end == b->end &&
           a->size == b->size &&
           (!a->has_sequence || !b->has_sequence || a->sequence == b->sequence);
}

/* Whether `kept`, of an earlier file, comes before `added`. */
static bool precedes(const ctf_span *kept, const ctf_span *added)
{
    if (!kept->has_begin || kept->begin != added->begin)
        return !kept->has_begin || kept->begin < added->begin;
    if (goes_by_number(kept, added))
        return kept->sequence < added->sequence;
    return kept->end < added->end;
}

static bool merge_file(ctf_spans *spans, const ctf_data_file *data)
{
    const ctf_span *first = first_timed(data);
    size_t from = spans->count;
    while (first && from &&
           (!spans->items[from - 1].has_begin || !precedes(&spans->items[from - 1], first)))
        from--;
    size_t tail_count = spans->count - from, taken = 0;
    ctf_span *tail = malloc((tail_count + 1) * sizeof *tail);
    if (!tail)
        return false;
    if (tail_count)
        memcpy(tail, spans->items + from, tail_count * sizeof *tail);
    spans->count = from;
    bool pushed = true;
    for (const ctf_span *added = data->spans.items; added < data->spans.items + data->spans.count;
         added++) {
        while (added->has_begin && taken < tail_count && precedes(&tail[taken], added))
            pushed &= USP_PUSH(spans, tail[taken++]);
        bool is_known = taken < tail_count && is_same_packet(&tail[taken], added);
        pushed &= USP_PUSH(spans, is_known ? tail[taken++] : *added);
    }
    while (taken < tail_count)
        pushed &= USP_PUSH(spans, tail[taken++]);
    free(tail);
    return pushed;
}

bool ctf_stream_gather(ctf_stream *stream, ctf_data_file **files, size_t count)
{
    bool follow_on = sort_as_numbered(files, count);
    if (!follow_on) {
        usp_sort(files, count, sizeof(ctf_data_file *), compare_files);
        split_overlapping(stream->decoder, files, count);
    }
    bool (*add_file)(ctf_spans *, const ctf_data_file *) = follow_on ? append_file : merge_file;
    stream->stream.info.name = files[0]->file.path;
    for (size_t i = 0; i < count; i++)
        if (files[i]->out_of_memory)
            return false;
    /* The files are merged in pairs. Adding each to all those before it would take quadratic time
     * if their packets alternate. */
    for (size_t step = 1; step < count; step *= 2) {
        for (size_t i = 0; i + step < count; i += 2 * step) {
            ctf_data_file *later = files[i + step];
            if (!add_file(&files[i]->spans, later))
                return false;
            free(later->spans.items);
            later->spans = (ctf_spans){0};
        }
    }
    stream->spans = files[0]->spans;
    ctf_renumber_shares(&stream->spans);
    files[0]->spans = (ctf_spans){0};
    return true;
}
