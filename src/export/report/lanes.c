/* A timeline as the page reads it. */
#include <stdio.h>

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
    usp_json *json;
    const usp_timeline *timeline;
    int64_t origin, end;
    uint64_t grain;  /* offsets are multiples of it: 1 unless they are too large to be exact */
    usp_json labels; /* all but the first, apart from the rest until the lanes are written */
    usp_map label_numbers; /* to numbers from 1 */
    usp_arena arena;
} encoder;

static void put_thread(usp_json *json, const usp_thread *thread)
{
    usp_json_cut_text(json, "name", thread->name, MAX_NAME_BYTES);
    usp_json_safe_integer(json, "id", thread->tid);
    usp_json_unsigned(json, "thread", thread->index);
}

/* 0 stands for no label. */
static size_t label_number(encoder *out, usp_track_kind kind, const void *label)
{
    size_t *number = usp_map_get(&out->label_numbers, (uintptr_t)label);
    if (number || !label)
        return number ? *number : 0;
    number = USP_NEW(&out->arena, size_t);
    if (!number || !usp_map_put(&out->label_numbers, (uintptr_t)label, number)) {
        out->labels.out->failed = true;
        return 0;
    }
    usp_json_open(&out->labels, NULL, '{');
    if (kind == USP_TRACK_RUN)
        put_thread(&out->labels, label);
    else
        usp_json_cut_text(&out->labels, "name", label, MAX_NAME_BYTES);
    usp_json_close(&out->labels, '}');
    return *number = out->label_numbers.count;
}

static uint64_t offset_of(const encoder *out, int64_t time)
{
    return usp_elapsed(out->origin, time) & ~(out->grain - 1);
}

static void put_pieces(encoder *out, const usp_report_track *track)
{
    usp_json *json = out->json;
    const track_shape *shape = &shapes[track->kind];
    uint64_t previous = 0;
    for (const usp_piece *piece = track->pieces; piece < track->pieces + track->count; piece++) {
        uint64_t begin = offset_of(out, piece->begin);
        bool merged = piece->count > 1;
        if (merged)
            usp_json_signed(json, NULL, -(int64_t)piece->count);
        usp_json_unsigned(json, NULL, begin - previous);
        previous = begin;
        if (merged || shape->lasting)
            usp_json_unsigned(json, NULL, offset_of(out, piece->end) - begin);
        if (merged && shape->lasting)
            usp_json_unsigned(json, NULL, piece->busy);
        if (merged && (shape->lasting || shape->valued))
            usp_json_unsigned(json, NULL, piece->greatest);
        if (shape->labelled)
            usp_json_unsigned(json, NULL, label_number(out, track->kind, piece->label));
        if (shape->valued)
            usp_json_safe_integer(json, NULL, piece->value);
    }
}

static void put_owner(usp_json *json, const usp_timeline_lane *lane)
{
    const usp_host *host = NULL;
    if (lane->kind == USP_LANE_THREAD) {
        const usp_thread *thread = lane->owner;
        host = thread->host;
        put_thread(json, thread);
    } else if (lane->kind == USP_LANE_PROCESS) {
        const usp_process *process = lane->owner;
        host = process->host;
        usp_json_cut_text(json, "name", process->leader ? process->leader->name : NULL,
                          MAX_NAME_BYTES);
        usp_json_safe_integer(json, "id", process->pid);
    } else if (lane->kind == USP_LANE_CPU) {
        const usp_cpu *cpu = lane->owner;
        host = cpu->host;
        usp_json_text(json, "name", "CPU");
        usp_json_safe_integer(json, "id", cpu->number);
    } else {
        usp_json_cut_text(json, "name", lane->owner, MAX_NAME_BYTES);
    }
    usp_json_cut_text(json, "host", host ? host->name : NULL, MAX_NAME_BYTES);
}

static void put_track(encoder *out, const usp_report_track *track)
{
    usp_json *json = out->json;
    const track_shape *shape = &shapes[track->kind];
    char has[sizeof "dlv"];
    snprintf(has, sizeof has, "%s%s%s", shape->lasting ? "d" : "", shape->labelled ? "l" : "",
             shape->valued ? "v" : "");
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "kind", shape->name);
    usp_json_unsigned(json, "level", track->level);
    usp_json_text(json, "has", has);
    usp_json_open(json, "pieces", '[');
    put_pieces(out, track);
    usp_json_close(json, ']');
    usp_json_close(json, '}');
}

static void put_lane(encoder *out, const usp_timeline_lane *lane)
{
    usp_json *json = out->json;
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "kind", lane_names[lane->kind]);
    put_owner(json, lane);
    usp_json_open(json, "tracks", '[');
    for (const usp_report_track *track = lane->tracks; track; track = track->next)
        put_track(out, track);
    usp_json_close(json, ']');
    usp_json_close(json, '}');
    usp_append_char(json->out, '\n');
}

static void put_summarising(usp_json *json, const usp_timeline *timeline)
{
    usp_json_open(json, "resolutions", '{');
    for (size_t kind = 0; kind < USP_TRACK_KINDS; kind++)
        usp_json_unsigned(json, shapes[kind].name, timeline->resolution[kind]);
    usp_json_close(json, '}');
    usp_json_open(json, "hiddenLanes", '{');
    for (size_t kind = 0; kind < USP_LANE_KINDS; kind++)
        usp_json_unsigned(json, lane_names[kind], timeline->hidden_lanes[kind]);
    usp_json_close(json, '}');
    usp_json_unsigned(json, "depthLimit", timeline->too_deep ? USP_TRACK_LEVELS : 0);
}

static void find_extent(encoder *out)
{
    out->origin = INT64_MAX;
    out->end = INT64_MIN;
    for (size_t i = 0; i < out->timeline->lanes.count; i++) {
        for (const usp_report_track *track = out->timeline->lanes.items[i]->tracks; track;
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

static void put_timeline(usp_json *json, const usp_timeline *timeline)
{
    usp_buffer labels = {0};
    encoder out = {.json = json,
                   .timeline = timeline,
                   .labels = {.out = &labels, .in_script = true, .follows = true}};
    find_extent(&out);
    usp_json_open(json, NULL, '{');
    usp_json_digits(json, "origin", (uint64_t)out.origin, true);
    usp_json_unsigned(json, "duration", offset_of(&out, out.end));
    usp_json_unsigned(json, "grain", out.grain);
    put_summarising(json, timeline);
    usp_json_open(json, "lanes", '[');
    for (size_t i = 0; i < timeline->lanes.count; i++)
        put_lane(&out, timeline->lanes.items[i]);
    usp_json_close(json, ']');
    usp_json_open(json, "labels", '[');
    usp_json_open(json, NULL, '{');
    usp_json_null(json, "name");
    usp_json_close(json, '}');
    usp_append(json->out, labels.data, labels.size);
    usp_json_close(json, ']');
    usp_json_close(json, '}');
    json->out->failed |= labels.failed;
    usp_buffer_free(&labels);
    usp_map_free(&out.label_numbers);
    usp_arena_free(&out.arena);
}

void usp_report_timeline(usp_json *json, usp_timeline *timeline)
{
    if (!timeline->lanes.count) {
        usp_json_null(json, NULL);
        return;
    }
    size_t start = json->out->size;
    const usp_json before = *json;
    for (;;) {
        put_timeline(json, timeline);
        if (json->out->size - start <= MAX_BYTES || !timeline->all_spare)
            return;
        json->out->size = start;
        *json = before;
        usp_timeline_reduce(timeline, timeline->all_spare * 2 / 3);
    }
}
