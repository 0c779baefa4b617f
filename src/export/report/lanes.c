/* A timeline as the page reads it. */
#include <stdlib.h>

#include "base/bytes.h"
#include "export/report/json.h"

#define COARSE_PIXELS 4
#define ESCAPE_WORD INT32_MIN /* the part is the next one in the row's JSON */
#define MERGED_WORD (INT32_MIN + 1)
#define PIECE_ROOM ((size_t)9 * (USP_DIGITS_ROOM + 3)) /* for each of its parts, with a comma */

static void put_number(usp_json *json, const char *key, int64_t number)
{
    if (number == USP_NO_VALUE)
        usp_json_null(json, key);
    else
        usp_json_safe_integer(json, key, number);
}

void usp_json_owner_members(usp_json *json, const usp_timeline_owner *owner)
{
    usp_json_text(json, "owner", owner->id);
    usp_json_cut_text(json, "name", owner->name, USP_MAX_NAME_BYTES);
    put_number(json, "number", owner->number);
}

void usp_json_owner(usp_json *json, const char *key, const usp_timeline_owner *owner)
{
    if (!owner) {
        usp_json_null(json, key);
        return;
    }
    usp_json_open(json, key, '{');
    usp_json_owner_members(json, owner);
    usp_json_close(json, '}');
}

static void put_lane_id(usp_json *json, const usp_timeline *timeline, const usp_timeline_lane *lane)
{
    /* Neither part has a character that needs escaping. */
    usp_append_format(usp_json_raw(json, "id"), "\"%s/%s\"",
                      timeline->groups.items[lane->group].name, lane->owner->id);
}

void usp_json_lane(usp_json *json, const usp_timeline *timeline, const usp_timeline_lane *lane)
{
    static const char *const kinds[] = {
        [USP_OF_THE_TRACE] = "trace",   [USP_OF_A_CPU] = "cpu",     [USP_OF_A_THREAD] = "thread",
        [USP_OF_A_PROCESS] = "process", [USP_OF_A_PLACE] = "place", [USP_OF_A_STREAM] = "stream",
    };
    const usp_timeline_owner *owner = lane->owner;
    usp_json_open(json, NULL, '{');
    put_lane_id(json, timeline, lane);
    usp_json_text(json, "group", timeline->groups.items[lane->group].name);
    usp_json_text(json, "kind", kinds[owner->kind]);
    usp_json_owner_members(json, owner);
    put_number(json, "pid", owner->pid);
    usp_json_cut_text(json, "process", owner->process, USP_MAX_NAME_BYTES);
    usp_json_cut_text(json, "host", owner->host, USP_MAX_NAME_BYTES);
    usp_json_unsigned(json, "weight", lane->weight);
    usp_json_open(json, "rows", '[');
    for (size_t track = 0; track < timeline->tracks.count; track++) {
        uint32_t depths = 0;
        for (const usp_timeline_row *row = lane->rows; row; row = row->next)
            if (row->track == track)
                depths = USP_MAX(depths, row->depth + 1);
        if (!depths)
            continue;
        usp_json_open(json, NULL, '{');
        usp_json_text(json, "track", timeline->tracks.items[track].declared->name);
        usp_json_unsigned(json, "depths", depths);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
    usp_json_close(json, '}');
}

/* ---- Drawings ---- */

typedef struct painter {
    usp_json *json;
    const usp_timeline *timeline;
    const usp_window *window;
    usp_map numbers; /* from the timeline's labels to their places in the drawing */
    USP_VECTOR(uint32_t) labels;
    usp_arena arena;

    /* Of the row that is being written. */
    bool lasts, has_value, has_target, of_counter;
    int64_t previous;
} painter;

/* 0 stands for no label. */
static size_t label_number(painter *out, uint32_t label)
{
    size_t *number = usp_map_get(&out->numbers, label);
    if (number || !label)
        return number ? *number : 0;
    number = USP_NEW(&out->arena, size_t);
    if (!number || !usp_map_put(&out->numbers, label, number) || !USP_PUSH(&out->labels, label)) {
        out->json->out->failed = true;
        return 0;
    }
    return *number = out->labels.count;
}

/* Rounded down to the grain. Times that lie centuries apart are drawn closer. */
static int64_t offset_of(const painter *out, int64_t time)
{
    const usp_window *window = out->window;
    uint64_t far = INT64_MAX / 2;
    int64_t offset = time >= window->origin
                         ? (int64_t)USP_MIN(usp_elapsed(window->origin, time), far)
                         : -(int64_t)USP_MIN(usp_elapsed(time, window->origin), far);
    return (int64_t)((uint64_t)offset & ~(window->grain - 1));
}

/* These write one part of a piece, as a word or as JSON and a comma, and give its end. */

USP_INLINE char *put_word(char *at, int32_t word)
{
    usp_store_le32(at, (uint32_t)word);
    return at + sizeof word;
}

USP_INLINE char *put_part(painter *out, char *at, uint64_t number, bool is_signed, uint64_t limit)
{
    if (!out->window->words)
        return USP_PUT(usp_put_json_integer(at, number, is_signed, limit), ",");
    bool fits = is_signed ? (int64_t)number > MERGED_WORD && (int64_t)number <= INT32_MAX
                          : number <= INT32_MAX;
    if (USP_LIKELY(fits))
        return put_word(at, (int32_t)number);
    char digits[USP_DIGITS_ROOM + 2];
    char *end = usp_put_json_integer(digits, number, is_signed, limit);
    usp_append(usp_json_raw(out->json, NULL), digits, (size_t)(end - digits));
    return put_word(at, ESCAPE_WORD);
}

USP_INLINE char *put_amount(painter *out, char *at, uint64_t amount)
{
    return put_part(out, at, amount, false, UINT64_MAX);
}

USP_INLINE char *put_difference(painter *out, char *at, int64_t difference)
{
    return put_part(out, at, (uint64_t)difference, true, UINT64_MAX);
}

static char *put_value(painter *out, char *at, int64_t value)
{
    if (value != USP_NO_VALUE)
        return put_part(out, at, (uint64_t)value, true, USP_JSON_SAFE_INTEGER);
    if (!out->window->words)
        return USP_PUT(at, "null,");
    usp_json_null(out->json, NULL);
    return put_word(at, ESCAPE_WORD);
}

static void put_piece(painter *out, const usp_piece *piece)
{
    usp_buffer *words = out->window->words, *to = words ? words : usp_json_raw(out->json, NULL);
    char *at = usp_buffer_reserve(to, PIECE_ROOM);
    if (!at)
        return;
    int64_t begin = offset_of(out, piece->begin);
    bool merged = piece->count > 1;
    if (merged)
        at = put_amount(out, words ? put_word(at, MERGED_WORD) : USP_PUT(at, "\"*\","),
                        piece->count);
    at = put_difference(out, at, begin - out->previous);
    out->previous = begin;
    if (merged || out->lasts)
        at = put_difference(out, at, offset_of(out, piece->end) - begin);
    if (merged && out->lasts)
        at = put_amount(out, put_amount(out, at, piece->busy), piece->greatest);
    else if (merged && out->of_counter)
        at = put_value(out, at, (int64_t)piece->greatest);
    if (out->lasts)
        at = put_amount(out, at, label_number(out, piece->label));
    if (out->has_value)
        at = put_value(out, at, piece->value);
    if (out->has_target)
        at = put_amount(out, at, label_number(out, (uint32_t)piece->value));
    usp_buffer_commit(to, words ? at : at - strlen(","));
}

static void put_pieces(painter *out, const usp_timeline_row *row, size_t first)
{
    const usp_window *window = out->window;
    usp_piece held = row->pieces[first];
    out->previous = 0;
    for (size_t i = first + 1; i < row->count && row->pieces[i].begin <= window->end; i++) {
        const usp_piece *piece = &row->pieces[i];
        if (piece->end < window->begin ||
            usp_piece_absorb(&held, piece, window->pixel, row->of_counter))
            continue;
        put_piece(out, &held);
        held = *piece;
    }
    put_piece(out, &held);
}

static void put_row(painter *out, usp_timeline_row *row)
{
    size_t first = usp_timeline_seek(out->timeline, row, out->window->begin);
    if (first == row->count || row->pieces[first].begin > out->window->end)
        return;
    usp_json *json = out->json;
    const usp_track *track = out->timeline->tracks.items[row->track].declared;
    out->of_counter = row->of_counter;
    out->lasts = row->track > USP_TRACK_OF_EVENTS && !row->of_counter;
    out->has_target = track->shape == USP_ARROWS;
    out->has_value = !out->has_target && usp_kept_value(track) < track->value_count;
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "track", track->name);
    usp_json_unsigned(json, "depth", row->depth);
    usp_json_unsigned(json, "category", row->category);
    usp_append_format(usp_json_raw(json, "has"), "\"%s%s%s\"", out->lasts ? "dl" : "",
                      out->has_value ? "v" : "", out->has_target ? "t" : "");
    usp_json_open(json, "pieces", '[');
    const usp_buffer *words = out->window->words;
    size_t start = words ? words->size : 0;
    put_pieces(out, row, first);
    usp_json_close(json, ']');
    if (words) {
        usp_json_unsigned(json, "firstWord", start / sizeof(int32_t));
        usp_json_unsigned(json, "wordCount", (words->size - start) / sizeof(int32_t));
    }
    usp_json_close(json, '}');
}

static void put_labels(painter *out)
{
    usp_json *json = out->json;
    usp_json_open(json, "labels", '[');
    for (size_t i = 0; i <= out->labels.count; i++) {
        const usp_timeline_label *label =
            &out->timeline->labels.items[i ? out->labels.items[i - 1] : 0];
        usp_json_open(json, NULL, '{');
        if (label->owner)
            usp_json_owner_members(json, label->owner);
        else
            usp_json_cut_text(json, "name", label->text, USP_MAX_NAME_BYTES);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

bool usp_is_coarse(const usp_timeline *timeline, usp_timeline_lane *const *lanes, size_t count,
                   const usp_window *window)
{
    uint64_t wide = usp_multiply_saturating(USP_MAX(window->pixel, 1), COARSE_PIXELS);
    for (size_t i = 0; i < count; i++) {
        for (usp_timeline_row *row = lanes[i]->rows; row; row = row->next) {
            const usp_timeline_track *track = &timeline->tracks.items[row->track];
            if (track->resolution <= wide || track->is_late)
                continue;
            for (size_t k = usp_timeline_seek(timeline, row, window->begin);
                 k < row->count && row->pieces[k].begin <= window->end; k++) {
                const usp_piece *piece = &row->pieces[k];
                if (piece->count > 1 && piece->end >= window->begin &&
                    usp_elapsed(piece->begin, piece->end) > wide)
                    return true;
            }
        }
    }
    return false;
}

void usp_json_drawing(usp_json *json, const char *key, const usp_timeline *timeline,
                      usp_timeline_lane *const *lanes, size_t count, const usp_window *window)
{
    painter out = {json, timeline, window};
    usp_json_open(json, key, '{');
    usp_json_boolean(json, "coarse", window->is_coarse);
    usp_json_open(json, "resolutions", '{');
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const usp_timeline_track *track = &timeline->tracks.items[i];
        usp_json_unsigned(json, track->declared->name, USP_MAX(track->resolution, window->pixel));
    }
    usp_json_close(json, '}');
    usp_json_unsigned(json, "depthLimit", timeline->too_deep ? timeline->limits.depth : 0);
    usp_json_open(json, "lanes", '[');
    for (size_t i = 0; i < count; i++) {
        usp_json_open(json, NULL, '{');
        put_lane_id(json, timeline, lanes[i]);
        usp_json_open(json, "rows", '[');
        for (usp_timeline_row *row = lanes[i]->rows; row; row = row->next)
            put_row(&out, row);
        usp_json_close(json, ']');
        usp_json_close(json, '}');
        usp_append_char(json->out, '\n');
    }
    usp_json_close(json, ']');
    put_labels(&out);
    usp_json_close(json, '}');
    usp_map_free(&out.numbers);
    free(out.labels.items);
    usp_arena_free(&out.arena);
}
