/* A timeline as the page reads it. */
#include <inttypes.h>

#include "base/digits.h"
#include "engine/analysis.h"
#include "export/report/json.h"

#define MAX_BYTES 6500000
#define MAX_NAME_BYTES 300
#define EXACT_BITS 53 /* of a number in JavaScript */

static const char *const lane_names[USP_LANE_KINDS] = {
    [USP_LANE_TRACE] = "trace",     [USP_LANE_CPU] = "cpu",   [USP_LANE_THREAD] = "thread",
    [USP_LANE_PROCESS] = "process", [USP_LANE_DISK] = "disk", [USP_LANE_EVENT] = "event",
};

typedef struct track_shape {
    const char *name;
    bool lasting, labelled, valued; /* which members its pieces have */
} track_shape;

static const track_shape shapes[USP_TRACK_KINDS] = {
    [USP_TRACK_RATE] = {"rate", false, false, false},
    [USP_TRACK_EVENT] = {"event", false, false, false},
    [USP_TRACK_MEMORY] = {"memory", false, false, true},
    [USP_TRACK_GAP] = {"gap", true, true, false},
    [USP_TRACK_RUN] = {"run", true, true, false},
    [USP_TRACK_IRQ] = {"irq", true, true, true},
    [USP_TRACK_STATE] = {"state", true, false, false},
    [USP_TRACK_SYSCALL] = {"syscall", true, true, true},
    [USP_TRACK_CALL] = {"call", true, true, false},
    [USP_TRACK_BLOCK] = {"block", true, false, true},
};

typedef struct encoder {
    usp_buffer *json;
    const usp_timeline *timeline;
    int64_t origin, end;
    uint64_t grain; /* offsets are multiples of it: 1 unless they are too large to be exact */
    usp_buffer labels;
    usp_map label_numbers; /* to numbers from 1 */
    usp_arena arena;
} encoder;

static void put_thread(usp_buffer *json, const usp_thread *thread)
{
    usp_append_string(json, "\"name\":");
    usp_report_text(json, thread->name, MAX_NAME_BYTES);
    usp_append_string(json, ",\"id\":");
    usp_report_integer(json, thread->tid);
    usp_append_format(json, ",\"thread\":%zu", thread->index);
}

/* 0 stands for no label. */
static size_t label_number(encoder *out, usp_track_kind kind, const void *label)
{
    size_t *number = usp_map_get(&out->label_numbers, (uintptr_t)label);
    if (number || !label)
        return number ? *number : 0;
    number = USP_NEW(&out->arena, size_t);
    if (!number || !usp_map_put(&out->label_numbers, (uintptr_t)label, number)) {
        out->labels.failed = true;
        return 0;
    }
    usp_append_string(&out->labels, ",{");
    if (kind == USP_TRACK_RUN) {
        put_thread(&out->labels, label);
    } else {
        usp_append_string(&out->labels, "\"name\":");
        usp_report_text(&out->labels, label, MAX_NAME_BYTES);
    }
    usp_append_char(&out->labels, '}');
    return *number = out->label_numbers.count;
}

static uint64_t offset_of(const encoder *out, int64_t time)
{
    return usp_elapsed(out->origin, time) & ~(out->grain - 1);
}

/* Each number of a track is followed by a comma. */
static void put_amount(usp_buffer *json, uint64_t amount)
{
    char *out = usp_buffer_reserve(json, USP_DIGITS_ROOM + 1);
    if (!out)
        return;
    out = usp_put_unsigned(out, amount);
    *out = ',';
    usp_buffer_commit(json, out + 1);
}

static void put_pieces(encoder *out, const usp_track *track)
{
    usp_buffer *json = out->json;
    const track_shape *shape = &shapes[track->kind];
    uint64_t previous = 0;
    for (const usp_piece *piece = track->pieces; piece < track->pieces + track->count; piece++) {
        uint64_t begin = offset_of(out, piece->begin);
        bool merged = piece->count > 1;
        if (merged) {
            usp_append_char(json, '-');
            put_amount(json, piece->count);
        }
        put_amount(json, begin - previous);
        previous = begin;
        if (merged || shape->lasting)
            put_amount(json, offset_of(out, piece->end) - begin);
        if (merged && shape->lasting)
            put_amount(json, piece->busy);
        if (merged && (shape->lasting || shape->valued))
            put_amount(json, piece->greatest);
        if (shape->labelled)
            put_amount(json, label_number(out, track->kind, piece->label));
        if (shape->valued) {
            usp_report_integer(json, piece->value);
            usp_append_char(json, ',');
        }
    }
    json->size -= !json->failed;
}

static void put_owner(usp_buffer *json, const usp_timeline_lane *lane)
{
    const usp_host *host = NULL;
    if (lane->kind == USP_LANE_THREAD) {
        const usp_thread *thread = lane->owner;
        host = thread->host;
        put_thread(json, thread);
    } else if (lane->kind == USP_LANE_PROCESS) {
        const usp_process *process = lane->owner;
        host = process->host;
        usp_append_string(json, "\"name\":");
        usp_report_text(json, process->leader ? process->leader->name : NULL, MAX_NAME_BYTES);
        usp_append_string(json, ",\"id\":");
        usp_report_integer(json, process->pid);
    } else if (lane->kind == USP_LANE_CPU) {
        const usp_cpu *cpu = lane->owner;
        host = cpu->host;
        usp_append_string(json, "\"name\":\"CPU\",\"id\":");
        usp_report_integer(json, cpu->number);
    } else {
        usp_append_string(json, "\"name\":");
        usp_report_text(json, lane->owner, MAX_NAME_BYTES);
    }
    usp_append_string(json, ",\"host\":");
    usp_report_text(json, host ? host->name : NULL, MAX_NAME_BYTES);
}

static void put_lane(encoder *out, const usp_timeline_lane *lane)
{
    usp_buffer *json = out->json;
    usp_report_separate(json);
    usp_append_format(json, "{\"kind\":\"%s\",", lane_names[lane->kind]);
    put_owner(json, lane);
    usp_append_string(json, ",\"tracks\":[");
    for (const usp_track *track = lane->tracks; track; track = track->next) {
        const track_shape *shape = &shapes[track->kind];
        usp_report_separate(json);
        usp_append_format(json, "{\"kind\":\"%s\",\"level\":%u,\"has\":\"%s%s%s\",\"pieces\":[",
                          shape->name, track->level, shape->lasting ? "d" : "",
                          shape->labelled ? "l" : "", shape->valued ? "v" : "");
        put_pieces(out, track);
        usp_append_string(json, "]}");
    }
    usp_append_string(json, "]}\n");
}

static void put_summarising(usp_buffer *json, const usp_timeline *timeline)
{
    usp_append_string(json, "\"resolutions\":{");
    for (size_t kind = 0; kind < USP_TRACK_KINDS; kind++) {
        usp_report_separate(json);
        usp_append_format(json, "\"%s\":%" PRIu64, shapes[kind].name, timeline->resolution[kind]);
    }
    usp_append_string(json, "},\"hiddenLanes\":{");
    for (size_t kind = 0; kind < USP_LANE_KINDS; kind++) {
        usp_report_separate(json);
        usp_append_format(json, "\"%s\":%zu", lane_names[kind], timeline->hidden_lanes[kind]);
    }
    usp_append_format(json, "},\"depthLimit\":%d", timeline->too_deep ? USP_TRACK_LEVELS : 0);
}

static void find_extent(encoder *out)
{
    out->origin = INT64_MAX;
    out->end = INT64_MIN;
    for (size_t i = 0; i < out->timeline->lanes.count; i++) {
        for (const usp_track *track = out->timeline->lanes.items[i]->tracks; track;
             track = track->next) {
            out->origin = USP_MIN(out->origin, track->pieces[0].begin);
            for (size_t piece = 0; piece < track->count; piece++)
                out->end = USP_MAX(out->end, track->pieces[piece].end);
        }
    }
    out->grain = 1;
    while (usp_elapsed(out->origin, out->end) / out->grain >> EXACT_BITS)
        out->grain *= 2;
}

static void put_timeline(usp_buffer *json, const usp_timeline *timeline)
{
    encoder out = {.json = json, .timeline = timeline};
    find_extent(&out);
    usp_append_format(json,
                      "{\"origin\":\"%" PRId64 "\",\"duration\":%" PRIu64 ",\"grain\":%" PRIu64 ",",
                      out.origin, offset_of(&out, out.end), out.grain);
    put_summarising(json, timeline);
    usp_append_string(json, ",\"lanes\":[");
    for (size_t i = 0; i < timeline->lanes.count; i++)
        put_lane(&out, timeline->lanes.items[i]);
    usp_append_string(json, "],\"labels\":[{\"name\":null}");
    usp_append(json, out.labels.data, out.labels.size);
    usp_append_string(json, "]}");
    json->failed |= out.labels.failed;
    usp_buffer_free(&out.labels);
    usp_map_free(&out.label_numbers);
    usp_arena_free(&out.arena);
}

void usp_report_timeline(usp_buffer *json, usp_timeline *timeline)
{
    if (!timeline->lanes.count) {
        usp_append_string(json, "null");
        return;
    }
    size_t start = json->size;
    for (;;) {
        put_timeline(json, timeline);
        if (json->size - start <= MAX_BYTES || !timeline->all_spare)
            return;
        json->size = start;
        usp_timeline_reduce(timeline, timeline->all_spare * 2 / 3);
    }
}
