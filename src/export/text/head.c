#include "export/text/head.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "model/trace.h"

typedef struct head {
    usp_buffer *text;
    const usp_style *style;
    bool shows_names;
    bool has_item;
} head;

static void add_item(head *line, unsigned field, const char *name, const char *value)
{
    if (!(line->style->options.fields & field) || !value)
        return;
    if (line->shows_names) {
        usp_append_string(line->text, ", ");
        usp_append_name(line->text, line->style, line->style->colors.name, name);
    } else if (line->has_item) {
        usp_append_char(line->text, ':');
    }
    usp_append_word(line->text, line->style, value);
    /* Babeltrace prints either two commas after the trace's name or none, and this matches it. */
    if (field == UNSPOOL_FIELDS_TRACE)
        usp_append_string(line->text, line->shows_names ? ", " : "");
    else
        line->has_item = true;
}

static void add_items(head *line, const unspool_class_info *info)
{
    static const char *const levels[] = {
        "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
        "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
        "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG"};
    const unspool_source *source = info->source;
    add_item(line, UNSPOOL_FIELDS_TRACE, "trace", source->info.name);
    add_item(line, UNSPOOL_FIELDS_HOSTNAME, "trace:hostname", usp_source_text(source, "hostname"));
    add_item(line, UNSPOOL_FIELDS_DOMAIN, "trace:domain", usp_source_text(source, "domain"));
    add_item(line, UNSPOOL_FIELDS_PROCNAME, "trace:procname", usp_source_text(source, "procname"));
    char value[48];
    const unspool_env_entry *vpid = unspool_source_env(source, "vpid");
    if (vpid && !vpid->text) {
        snprintf(value, sizeof value, "(%" PRId64 ")", vpid->number);
        add_item(line, UNSPOOL_FIELDS_VPID, "trace:vpid", value);
    }
    if (info->log_level >= 0 && (size_t)info->log_level < USP_COUNT(levels)) {
        snprintf(value, sizeof value, "TRACE_%s (%d)", levels[info->log_level], info->log_level);
        add_item(line, UNSPOOL_FIELDS_LOG_LEVEL, "loglevel", value);
    }
    add_item(line, UNSPOOL_FIELDS_EMF, "model.emf.uri", info->emf_uri);
}

void usp_append_head(usp_buffer *text, const usp_style *style, const unspool_class *event_class)
{
    const unspool_class_info *info = &event_class->info;
    if (style->json) {
        const char *trace = info->source->info.name ? info->source->info.name : "";
        usp_append_string(text, ",\"name\":");
        usp_append_json(text, info->name, strlen(info->name));
        usp_append_string(text, ",\"trace\":");
        usp_append_json(text, trace, strlen(trace));
        return;
    }
    head line = {text, style, style->options.names & UNSPOOL_NAMES_HEADER, false};
    add_items(&line, info);
    if (line.shows_names) {
        usp_append_string(text, ", ");
        usp_append_name(text, style, style->colors.name, "name");
    } else if (line.has_item) {
        usp_append_char(text, ' ');
    }
    usp_append_string(text, event_class->unnamed ? style->colors.unknown : style->colors.event);
    usp_append_word(text, style, info->name);
    usp_append_string(text, style->colors.reset);
    usp_append_string(text, line.shows_names ? ", " : ": ");
}
