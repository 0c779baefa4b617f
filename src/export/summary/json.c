/* A census for programs. Each item of a list has a line to itself. */
#include "base/json.h"
#include "base/text.h"
#include "export/summary/census.h"

/* Twice, as in JSON Lines, since jq and JavaScript round so large a number. */
static void put_time(usp_json *json, const char *number_key, const char *text_key, int64_t time)
{
    if (time == UNSPOOL_NO_TIME) {
        usp_json_null(json, number_key);
        usp_json_null(json, text_key);
        return;
    }
    usp_json_signed(json, number_key, time);
    usp_append_char(usp_json_raw(json, text_key), '"');
    usp_append_seconds(json->out, time);
    usp_append_char(json->out, '"');
}

static void put_figures(usp_json *json, const usp_figures *figures)
{
    const usp_stream_tally *tally = &figures->tally;
    usp_json_unsigned(json, "events", tally->events);
    usp_json_unsigned(json, "packets", figures->packets);
    usp_json_unsigned(json, "bytes", figures->bytes);
    usp_json_unsigned(json, "lost_events", tally->lost_events);
    usp_json_unsigned(json, "lost_packets", tally->lost_packets);
    usp_json_unsigned(json, "overflows", tally->overflows);
    usp_json_unsigned(json, "faults", tally->faults);
    put_time(json, "begin_ts", "begin_time", tally->first);
    put_time(json, "end_ts", "end_time", tally->last);
}

static void open_list(usp_json *json, const char *key)
{
    usp_json_new_line(json);
    usp_json_open(json, key, '[');
}

static void open_item(usp_json *json, const char *name)
{
    usp_json_new_line(json);
    usp_append_string(json->out, "  ");
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "name", name);
}

static void put_streams(const usp_census *census, usp_json *json)
{
    open_list(json, "streams");
    for (size_t i = 0; i < census->streams.count; i++) {
        const usp_counted_stream *stream = &census->streams.items[i];
        open_item(json, stream->info->name);
        usp_json_text(json, "description", stream->info->description);
        usp_json_unsigned(json, "trace", stream->info->source->index);
        usp_json_unsigned(json, "class_id", stream->info->class_id);
        usp_json_unsigned(json, "id", stream->info->id);
        if (stream->has_cpu)
            usp_json_unsigned(json, "cpu", stream->cpu);
        else if (census->detailed)
            usp_json_null(json, "cpu");
        put_figures(json, &stream->figures);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

static void put_environment(usp_json *json, const unspool_source_info *info)
{
    usp_json_open(json, "env", '{');
    for (size_t i = 0; i < info->env_count; i++) {
        if (info->env[i].text)
            usp_json_text(json, info->env[i].name, info->env[i].text);
        else
            usp_json_signed(json, info->env[i].name, info->env[i].number);
    }
    usp_json_close(json, '}');
}

static void put_sources(const usp_census *census, usp_json *json)
{
    open_list(json, "traces");
    for (size_t i = 0; i < census->sources.count; i++) {
        const unspool_source *source = unspool_source_at(census->trace, i);
        usp_buffer tracer = {0};
        usp_append_tracer(&tracer, source);
        open_item(json, source->info.name);
        usp_json_text(json, "path", source->info.path);
        usp_json_text(json, "format", source->info.format);
        usp_json_text(json, "uid", source->info.uid);
        usp_json_text(json, "tracer", tracer.size ? usp_buffer_string(&tracer) : NULL);
        put_figures(json, &census->sources.items[i]);
        put_environment(json, &source->info);
        usp_json_close(json, '}');
        json->out->failed |= tracer.failed;
        usp_buffer_free(&tracer);
    }
    usp_json_close(json, ']');
}

static void put_names(const usp_census *census, usp_json *json)
{
    open_list(json, "event_names");
    for (size_t i = 0; i < census->names.count; i++) {
        const usp_counted_name *entry = &census->names.items[i];
        open_item(json, entry->event_class->info.name);
        usp_json_unsigned(json, "events", entry->events);
        usp_json_open(json, "fields", '[');
        const unspool_type *payload =
            unspool_class_scope(entry->event_class, UNSPOOL_SCOPE_PAYLOAD);
        const char *name;
        for (size_t field = 0; payload && unspool_type_child(payload, field, &name); field++)
            usp_json_text(json, NULL, name);
        usp_json_close(json, ']');
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

void usp_census_as_json(const usp_census *census, usp_buffer *out)
{
    usp_json json = {.out = out};
    usp_json_open(&json, NULL, '{');
    put_figures(&json, &census->total);
    if (census->detailed) {
        open_list(&json, "cpus");
        for (size_t i = 0; i < census->cpus.count; i++)
            usp_json_unsigned(&json, NULL, census->cpus.items[i]);
        usp_json_close(&json, ']');
        open_list(&json, "analyses");
        for (size_t i = 0; i < census->analyses.count; i++)
            usp_json_text(&json, NULL, census->analyses.items[i]);
        usp_json_close(&json, ']');
        put_sources(census, &json);
        put_names(census, &json);
    }
    put_streams(census, &json);
    usp_json_close(&json, '}');
    usp_append_char(out, '\n');
}
