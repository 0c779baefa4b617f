/* A survey for programs. Each item of a list has a line to itself. */
#include <inttypes.h>

#include "base/text.h"
#include "export/summary/survey.h"

static void put_text(usp_buffer *json, const char *text)
{
    if (text)
        usp_append_json(json, text, strlen(text));
    else
        usp_append_string(json, "null");
}

static void put_member(usp_buffer *json, const char *key, const char *text)
{
    usp_append_format(json, "\"%s\":", key);
    put_text(json, text);
    usp_append_char(json, ',');
}

/* Twice, as in JSON Lines, since jq and JavaScript round so large a number. */
static void put_time(usp_buffer *json, const char *key, int64_t time)
{
    if (time == UNSPOOL_NO_TIME) {
        usp_append_format(json, ",\"%s_ts\":null,\"%s_time\":null", key, key);
        return;
    }
    usp_append_format(json, ",\"%s_ts\":%" PRId64 ",\"%s_time\":\"", key, time, key);
    usp_append_seconds(json, time);
    usp_append_char(json, '"');
}

static void put_figures(usp_buffer *json, const usp_figures *figures)
{
    const usp_stream_tally *tally = &figures->tally;
    usp_append_format(json,
                      "\"events\":%" PRIu64 ",\"packets\":%" PRIu64 ",\"bytes\":%" PRIu64
                      ",\"lost_events\":%" PRIu64 ",\"lost_packets\":%" PRIu64
                      ",\"faults\":%" PRIu64,
                      tally->events, figures->packets, figures->bytes, tally->lost_events,
                      tally->lost_packets, tally->faults);
    put_time(json, "begin", tally->first);
    put_time(json, "end", tally->last);
}

static void start_item(usp_buffer *json, size_t index)
{
    usp_append_string(json, index ? ",\n  {" : "\n  {");
}

static void put_streams(const usp_survey *survey, usp_buffer *json)
{
    usp_append_string(json, ",\n\"streams\":[");
    for (size_t i = 0; i < survey->streams.count; i++) {
        const usp_surveyed_stream *stream = &survey->streams.items[i];
        start_item(json, i);
        put_member(json, "name", stream->info->name);
        put_member(json, "description", stream->info->description);
        usp_append_format(json, "\"trace\":%zu,\"class_id\":%" PRIu64 ",\"id\":%" PRIu64 ",",
                          stream->info->source->index, stream->info->class_id, stream->info->id);
        if (stream->has_cpu)
            usp_append_format(json, "\"cpu\":%" PRIu64 ",", stream->cpu);
        else if (survey->detailed)
            put_member(json, "cpu", NULL);
        put_figures(json, &stream->figures);
        usp_append_char(json, '}');
    }
    usp_append_char(json, ']');
}

static void put_environment(usp_buffer *json, const unspool_source_info *info)
{
    usp_append_string(json, ",\"env\":{");
    for (size_t i = 0; i < info->env_count; i++) {
        usp_append_string(json, i ? "," : "");
        put_text(json, info->env[i].name);
        usp_append_char(json, ':');
        if (info->env[i].text)
            put_text(json, info->env[i].text);
        else
            usp_append_format(json, "%" PRId64, info->env[i].number);
    }
    usp_append_char(json, '}');
}

static void put_sources(const usp_survey *survey, usp_buffer *json)
{
    usp_append_string(json, ",\n\"traces\":[");
    for (size_t i = 0; i < survey->sources.count; i++) {
        const unspool_source *source = unspool_source_at(survey->trace, i);
        usp_buffer tracer = {0};
        usp_append_tracer(&tracer, source);
        start_item(json, i);
        put_member(json, "name", source->info.name);
        put_member(json, "path", source->info.path);
        put_member(json, "format", source->info.format);
        put_member(json, "uid", source->info.uid);
        put_member(json, "tracer", tracer.size ? usp_buffer_string(&tracer) : NULL);
        put_figures(json, &survey->sources.items[i]);
        put_environment(json, &source->info);
        usp_append_char(json, '}');
        json->failed |= tracer.failed;
        usp_buffer_free(&tracer);
    }
    usp_append_char(json, ']');
}

static void put_names(const usp_survey *survey, usp_buffer *json)
{
    usp_append_string(json, ",\n\"event_names\":[");
    for (size_t i = 0; i < survey->names.count; i++) {
        const usp_surveyed_name *entry = &survey->names.items[i];
        start_item(json, i);
        put_member(json, "name", entry->event_class->info.name);
        usp_append_format(json, "\"events\":%" PRIu64 ",\"fields\":[", entry->events);
        const unspool_type *payload =
            unspool_class_scope(entry->event_class, UNSPOOL_SCOPE_PAYLOAD);
        const char *name;
        for (size_t field = 0; payload && unspool_type_child(payload, field, &name); field++) {
            usp_append_string(json, field ? "," : "");
            put_text(json, name);
        }
        usp_append_string(json, "]}");
    }
    usp_append_char(json, ']');
}

void usp_survey_as_json(const usp_survey *survey, usp_buffer *json)
{
    usp_append_char(json, '{');
    put_figures(json, &survey->total);
    if (survey->detailed) {
        usp_append_string(json, ",\n\"cpus\":[");
        for (size_t i = 0; i < survey->cpus.count; i++)
            usp_append_format(json, "%s%" PRIu64, i ? "," : "", survey->cpus.items[i]);
        usp_append_string(json, "],\n\"analyses\":[");
        for (size_t i = 0; i < survey->analyses.count; i++)
            usp_append_format(json, "%s\"%s\"", i ? "," : "", survey->analyses.items[i]);
        usp_append_char(json, ']');
        put_sources(survey, json);
        put_names(survey, json);
    }
    put_streams(survey, json);
    usp_append_string(json, "}\n");
}
