/* What a page is told of the trace, its analyses and its tracks. */
#include <stdlib.h>

#include "engine/list.h"
#include "export/report/commands.h"
#include "export/report/json.h"

#define EXACT_BITS 53 /* of a number in JavaScript */

void usp_json_time(usp_json *json, const char *key, int64_t time)
{
    if (time == UNSPOOL_NO_TIME)
        usp_json_null(json, key);
    else
        usp_json_digits(json, key, (uint64_t)time, true);
}

uint64_t usp_grain(int64_t origin, int64_t end)
{
    uint64_t grain = 1;
    while (origin != UNSPOOL_NO_TIME && usp_elapsed(origin, end) / grain >> EXACT_BITS)
        grain *= 2;
    return grain;
}

void usp_json_extent(usp_json *json, int64_t origin, int64_t end)
{
    uint64_t grain = usp_grain(origin, end);
    usp_json_time(json, "origin", origin);
    usp_json_unsigned(json, "duration",
                      origin == UNSPOOL_NO_TIME ? 0 : usp_elapsed(origin, end) & ~(grain - 1));
    usp_json_unsigned(json, "grain", grain);
}

/* ---- Tracks ---- */

static void put_categories(usp_json *json, const usp_track *track)
{
    usp_json_open(json, "categories", '[');
    for (size_t i = 0; i < track->category_count; i++) {
        const usp_category *category = &track->categories[i];
        usp_json_open(json, NULL, '{');
        usp_json_text(json, "name", category->name);
        usp_json_text(json, "title", category->title);
        usp_json_text(json, "colour", category->colour);
        usp_json_text(json, "valueName", category->value_name);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

static void put_track(usp_json *json, const usp_timeline *timeline, size_t index)
{
    static const char *const shapes[] = {
        [USP_NESTED] = "nested",   [USP_STATES] = "states", [USP_OVERLAPPING] = "overlapping",
        [USP_COUNTER] = "counter", [USP_ARROWS] = "arrows",
    };
    static const char *const colours[] = {
        [USP_COLOUR_BY_LABEL] = "label",
        [USP_COLOUR_BY_THREAD] = "thread",
        [USP_COLOUR_BY_RESULT] = "result",
        [USP_COLOUR_PLAIN] = "plain",
    };
    static const char *const roles[] = {
        [USP_SCHEDULER_RUNS] = "runs", [USP_SCHEDULER_STATES] = "states"};
    const usp_timeline_track *held = &timeline->tracks.items[index];
    const usp_track *track = held->declared;
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "name", track->name);
    usp_json_text(json, "title", track->title);
    usp_json_text(json, "noun", track->noun ? track->noun : "interval");
    usp_json_text(json, "analysis", held->analysis ? held->analysis->info.name : NULL);
    usp_json_text(json, "group", timeline->groups.items[held->group].name);
    usp_json_signed(json, "order", usp_track_order(track));
    usp_json_text(json, "shape", index <= USP_TRACK_OF_EVENTS ? "marks" : shapes[track->shape]);
    usp_json_text(json, "colour", colours[track->colour]);
    put_categories(json, track);
    size_t kept = usp_kept_value(track);
    if (kept < track->value_count && track->shape != USP_ARROWS)
        usp_json_column(json, "value", &track->values[kept]);
    else
        usp_json_null(json, "value");
    usp_json_text(json, "scheduler", roles[track->scheduler]);
    usp_json_close(json, '}');
}

static void put_tracks(usp_json *json, const usp_timeline *timeline)
{
    usp_json_open(json, "tracks", '[');
    for (int64_t order = INT64_MIN, next; order != INT64_MAX; order = next) {
        next = INT64_MAX;
        for (size_t i = 0; i < timeline->tracks.count; i++) {
            int own = usp_track_order(timeline->tracks.items[i].declared);
            if (own == order)
                put_track(json, timeline, i);
            else if (own > order)
                next = USP_MIN(next, own);
        }
    }
    usp_json_close(json, ']');
}

static void put_groups(usp_json *json, const usp_timeline *timeline)
{
    usp_json_open(json, "groups", '[');
    for (size_t i = 0; i < timeline->groups.count; i++) {
        size_t lanes = 0, hidden = 0;
        for (size_t k = 0; k < timeline->lanes.count; k++) {
            const usp_timeline_lane *lane = timeline->lanes.items[k];
            lanes += lane->group == i;
            hidden += lane->group == i && lane->dropped;
        }
        usp_json_open(json, NULL, '{');
        usp_json_text(json, "name", timeline->groups.items[i].name);
        usp_json_text(json, "heading", timeline->groups.items[i].heading);
        usp_json_unsigned(json, "lanes", lanes);
        usp_json_unsigned(json, "hidden", hidden);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

/* ---- Analyses ---- */

static void put_parameter(usp_json *json, const unspool_parameter_info *parameter)
{
    static const char *const kinds[] = {
        [UNSPOOL_PARAMETER_TEXT] = "text",
        [UNSPOOL_PARAMETER_NUMBER] = "number",
        [UNSPOOL_PARAMETER_TIME] = "time",
        [UNSPOOL_PARAMETER_BINARY] = "binary",
    };
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "name", parameter->name);
    usp_json_text(json, "kind", kinds[parameter->kind]);
    usp_json_text(json, "value", parameter->value);
    usp_json_text(json, "help", parameter->help);
    usp_json_boolean(json, "required", parameter->required);
    usp_json_boolean(json, "repeats", parameter->repeats);
    usp_json_close(json, '}');
}

static void put_analysis(usp_json *json, const usp_drawn *drawn, const usp_analysis *analysis)
{
    const unspool_analysis_info *info = &analysis->info;
    bool ran = false;
    for (size_t i = 0; i < drawn->analyses.count; i++)
        ran |= drawn->analyses.items[i] == analysis;
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "name", info->name);
    usp_json_text(json, "summary", info->summary);
    usp_json_boolean(json, "ran", ran);
    usp_json_boolean(json, "explainsThread", analysis->takes_threads);
    usp_buffer line = {0};
    usp_append_parameters(&line, info, &drawn->options);
    usp_json_line(json, "arguments", &line);
    usp_json_open(json, "parameters", '[');
    for (size_t i = 0; i < info->parameter_count; i++)
        put_parameter(json, info->parameters[i]);
    usp_json_close(json, ']');
    usp_json_open(json, "tables", '[');
    for (size_t i = 0; i < info->table_count; i++) {
        usp_json_open(json, NULL, '{');
        usp_json_table_info(json, info->tables[i]);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
    usp_json_close(json, '}');
}

/* ---- The whole ---- */

static bool counts_from_epoch(const unspool_trace *trace)
{
    const unspool_stream *stream;
    for (size_t i = 0; (stream = unspool_stream_at(trace, i)); i++)
        if (stream->clock && stream->clock->from_epoch)
            return true;
    return false;
}

/* What `info` says of times that are not exact; or NULL. */
static const char *rough_time(const unspool_trace *trace)
{
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(trace, i)); i++)
        if (usp_source_has(source, USP_HAS_ROUGH_TIME))
            return usp_source_text(source, "time");
    return NULL;
}

static void put_command(usp_json *json, const char *key, const usp_overview *overview,
                        const char *command, bool is_whole)
{
    usp_buffer line = {0};
    usp_append_string(&line, command);
    usp_append_parameters(&line, NULL, &overview->drawn.options);
    if (is_whole)
        usp_append_range(&line, &overview->selection);
    usp_append_inputs(&line, overview);
    usp_json_line(json, key, &line);
}

void usp_json_heading(usp_json *json, const usp_overview *overview, const char *command)
{
    const unspool_selection *selection = &overview->selection;
    const unspool_source *first = unspool_source_at(overview->trace, 0);
    const char *title = overview->options.title;
    title = title ? title : first ? first->info.name : "trace";
    usp_json_text(json, "version", unspool_version());
    usp_json_cut_text(json, "title", title, USP_MAX_NAME_BYTES);
    usp_buffer line = {0};
    usp_append_inputs(&line, overview);
    usp_json_line(json, "arguments", &line);
    put_command(json, "command", overview, command, true);
    put_command(json, "reportCommand", overview, "unspool report -o detail.html", false);
    put_command(json, "viewCommand", overview, "unspool view", false);
    /* SQL takes no limit on the events. */
    if (!selection->limit) {
        usp_append_string(&line, "unspool sql --format csv");
        usp_append_parameters(&line, NULL, &overview->drawn.options);
        usp_append_range(&line, selection);
    }
    usp_json_line(json, "sqlCommand", &line);
    usp_json_text(json, "roughTime", rough_time(overview->trace));
    usp_json_boolean(json, "fromEpoch", counts_from_epoch(overview->trace));
    usp_json_boolean(json, "live", overview->trace->live);
    usp_json_boolean(json, "narrowed",
                     selection->has_begin || selection->has_end || selection->event_count ||
                         selection->where || selection->limit || selection->stream_intersection ||
                         usp_names_threads(selection));
    put_tracks(json, &overview->timeline);
    put_groups(json, &overview->timeline);
    usp_json_open(json, "analyses", '[');
    for (const usp_analysis *const *each = usp_analyses; *each; each++)
        if (usp_can_analyze(*each, overview->trace, selection))
            put_analysis(json, &overview->drawn, *each);
    usp_json_close(json, ']');
}
