#include "formats/ctf/metadata/names.h"

#include <stdio.h>

const char *const ctf2_scope_origins[] = {
    "packet-header",
    "packet-context",
    "event-record-header",
    "event-record-common-context",
    "event-record-specific-context",
    "event-record-payload",
};

const char *const ctf2_scope_properties[] = {
    "packet-header-field-class",       "packet-context-field-class",
    "event-record-header-field-class", "event-record-common-context-field-class",
    "specific-context-field-class",    "payload-field-class",
};

const char *const ctf2_role_names[] = {
    [USP_ROLE_MAGIC] = "packet-magic-number",
    [USP_ROLE_METADATA_UUID] = "metadata-stream-uuid",
    [USP_ROLE_STREAM_CLASS_ID] = "data-stream-class-id",
    [USP_ROLE_STREAM_ID] = "data-stream-id",
    [USP_ROLE_TOTAL_LENGTH] = "packet-total-length",
    [USP_ROLE_CONTENT_LENGTH] = "packet-content-length",
    [USP_ROLE_CLOCK] = "default-clock-timestamp",
    [USP_ROLE_PACKET_END_CLOCK] = "packet-end-default-clock-timestamp",
    [USP_ROLE_DISCARDED_EVENTS] = "discarded-event-record-counter-snapshot",
    [USP_ROLE_SEQUENCE_NUMBER] = "packet-sequence-number",
    [USP_ROLE_EVENT_CLASS_ID] = "event-record-class-id",
};

const char *const ctf2_encodings[] = {
    [USP_UTF8] = "utf-8",       [USP_UTF16LE] = "utf-16le", [USP_UTF16BE] = "utf-16be",
    [USP_UTF32LE] = "utf-32le", [USP_UTF32BE] = "utf-32be",
};

const char *const ctf2_log_levels[] = {
    "emergency",    "alert",      "critical",       "error",         "warning",
    "notice",       "info",       "debug:system",   "debug:program", "debug:process",
    "debug:module", "debug:unit", "debug:function", "debug:line",    "debug",
};

const char *const tsdl_scope_paths[] = {
    "trace.packet.header",  "stream.packet.context", "stream.event.header",
    "stream.event.context", "event.context",         "event.fields",
};

const tsdl_special_name tsdl_special_names[] = {
    {"magic", CTF_PACKET_HEADER, USP_ROLE_MAGIC},
    {"uuid", CTF_PACKET_HEADER, USP_ROLE_METADATA_UUID},
    {"stream_id", CTF_PACKET_HEADER, USP_ROLE_STREAM_CLASS_ID},
    {"stream_instance_id", CTF_PACKET_HEADER, USP_ROLE_STREAM_ID},
    {"packet_size", CTF_PACKET_CONTEXT, USP_ROLE_TOTAL_LENGTH},
    {"content_size", CTF_PACKET_CONTEXT, USP_ROLE_CONTENT_LENGTH},
    {"timestamp_begin", CTF_PACKET_CONTEXT, USP_ROLE_CLOCK},
    {"timestamp_end", CTF_PACKET_CONTEXT, USP_ROLE_PACKET_END_CLOCK},
    {"events_discarded", CTF_PACKET_CONTEXT, USP_ROLE_DISCARDED_EVENTS},
    {"packet_seq_num", CTF_PACKET_CONTEXT, USP_ROLE_SEQUENCE_NUMBER},
    {"id", CTF_EVENT_HEADER, USP_ROLE_EVENT_CLASS_ID},
    {"timestamp", CTF_EVENT_HEADER, USP_ROLE_CLOCK},
    {0},
};

const char *ctf_scope_name(ctf_scope scope)
{
    static const char *const names[] = {"packet header",  "packet context",   "event header",
                                        "common context", "specific context", "payload"};
    return names[scope];
}

void ctf_format_uuid(char text[CTF_UUID_TEXT_ROOM], const uint8_t uuid[16])
{
    size_t size = 0;
    for (size_t i = 0; i < 16; i++) {
        bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
        size += (size_t)snprintf(text + size, CTF_UUID_TEXT_ROOM - size, "%s%02x",
                                 starts_group ? "-" : "", uuid[i]);
    }
}
