#include "formats/ctf/live/relay.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "formats/ctf/metadata/schema.h"

#define MAJOR 2
#define OLDEST_MINOR 4
/* From this version on, sessions have names of any length, and those in CTF 2 are listed too. */
#define NEWEST_MINOR 15
#define COMMAND_CONNECTION 1
#define SEEK_BEGINNING 1
#define SEEK_LAST 2

#define MAX_SESSIONS 65536
#define MAX_NAME_BYTES 4096

enum {
    HOST_BYTES = 64,
    NAME_BYTES = 255,
    FOLDER_BYTES = 4096,
    SESSION_COMMON_BYTES = 20,
    OLD_SESSION_BYTES = SESSION_COMMON_BYTES + HOST_BYTES + NAME_BYTES,
    NEW_SESSION_HEAD_BYTES = SESSION_COMMON_BYTES + 12,
    STREAM_HEAD_BYTES = 20,
    STREAM_BYTES = STREAM_HEAD_BYTES + FOLDER_BYTES + NAME_BYTES
};

static const struct {
    const char *request;
    size_t reply_head_bytes;
} COMMANDS[] = {
    [CTF_CONNECT] = {"its version", 20},        [CTF_LIST_SESSIONS] = {"its sessions", 4},
    [CTF_ATTACH] = {"the session", 8},          [CTF_GET_INDEX] = {"the next index", 64},
    [CTF_GET_PACKET] = {"a packet", 12},        [CTF_GET_METADATA] = {"metadata", 12},
    [CTF_GET_NEW_STREAMS] = {"new streams", 8}, [CTF_CREATE_VIEWER] = {"a viewer session", 4},
};

/* ---- Requests ---- */

static void send_request(ctf_relay *relay, ctf_request request, const uint8_t *body, size_t size)
{
    if (ctf_relay_is_idle(relay)) {
        relay->requests.count = relay->answered = 0;
        relay->heard_ms = relay->link->now_ms(relay->link);
    }
    uint8_t head[16] = {0};
    usp_store_be64(head, size);
    usp_store_be32(head + 8, request.command);
    usp_append(&relay->out, head, sizeof head);
    usp_append(&relay->out, body, size);
    if (!USP_PUSH(&relay->requests, request))
        relay->out.failed = true;
}

void ctf_relay_open(ctf_relay *relay, ctf_link *link, const char *url)
{
    *relay = (ctf_relay){.link = link, .url = url};
    uint8_t body[20] = {0};
    usp_store_be32(body + 8, MAJOR);
    usp_store_be32(body + 12, NEWEST_MINOR);
    usp_store_be32(body + 16, COMMAND_CONNECTION);
    send_request(relay, (ctf_request){.command = CTF_CONNECT}, body, sizeof body);
}

void ctf_relay_close(ctf_relay *relay)
{
    if (relay->link)
        relay->link->close(relay->link);
    usp_buffer_free(&relay->out);
    usp_buffer_free(&relay->in);
    free(relay->requests.items);
    *relay = (ctf_relay){0};
}

void ctf_relay_ask(ctf_relay *relay, ctf_command command)
{
    send_request(relay, (ctf_request){.command = command}, NULL, 0);
}

void ctf_relay_ask_about(ctf_relay *relay, ctf_command command, uint64_t id, void *subject)
{
    uint8_t body[8];
    usp_store_be64(body, id);
    send_request(relay, (ctf_request){.command = command, .subject = subject}, body, sizeof body);
}

void ctf_relay_attach(ctf_relay *relay, uint64_t id, bool from_beginning, void *subject)
{
    uint8_t body[20] = {0};
    usp_store_be64(body, id);
    usp_store_be32(body + 16, from_beginning ? SEEK_BEGINNING : SEEK_LAST);
    send_request(relay, (ctf_request){.command = CTF_ATTACH, .subject = subject}, body,
                 sizeof body);
}

void ctf_relay_ask_for_packet(ctf_relay *relay, uint64_t id, const ctf_index *index, void *subject)
{
    uint8_t body[20];
    usp_store_be64(body, id);
    usp_store_be64(body + 8, index->offset);
    usp_store_be32(body + 16, (uint32_t)(index->total_bits / 8));
    send_request(relay, (ctf_request){CTF_GET_PACKET, subject, index->total_bits / 8}, body,
                 sizeof body);
}

/* ---- Lists ---- */

static ctf_relay_name name_at(const uint8_t *bytes, size_t most)
{
    return (ctf_relay_name){(const char *)bytes, (int)strnlen((const char *)bytes, most)};
}

static uint64_t session_size(const ctf_relay *relay, const uint8_t *session)
{
    if (relay->minor < NEWEST_MINOR)
        return OLD_SESSION_BYTES;
    const uint8_t *sizes = session + SESSION_COMMON_BYTES;
    return (uint64_t)NEW_SESSION_HEAD_BYTES + usp_load_be32(sizes) + usp_load_be32(sizes + 4);
}

/* Returns the size of a list of sessions, as far as its first `size` bytes show it, or UINT64_MAX
 * if it is too large. */
static uint64_t list_size(const ctf_relay *relay, const ctf_reply *reply, size_t size)
{
    if (reply->count > MAX_SESSIONS)
        return UINT64_MAX;
    uint64_t end = 0;
    for (uint32_t i = 0; i < reply->count; i++) {
        if (end + NEW_SESSION_HEAD_BYTES > size)
            return end + NEW_SESSION_HEAD_BYTES;
        uint64_t more = session_size(relay, reply->bytes + end);
        if (more > NEW_SESSION_HEAD_BYTES + 2 * MAX_NAME_BYTES)
            return UINT64_MAX;
        end += more;
    }
    return end;
}

bool ctf_reply_take_session(const ctf_relay *relay, ctf_reply *reply, ctf_listed_session *session)
{
    if (!reply->count)
        return false;
    const uint8_t *at = reply->bytes, *rest = at + SESSION_COMMON_BYTES;
    bool is_old = relay->minor < NEWEST_MINOR;
    const uint8_t *host = is_old ? rest : at + NEW_SESSION_HEAD_BYTES;
    size_t host_size = is_old ? HOST_BYTES : usp_load_be32(rest);
    *session = (ctf_listed_session){
        .id = usp_load_be64(at),
        .timer_us = usp_load_be32(at + 8),
        .viewers = usp_load_be32(at + 12),
        .streams = usp_load_be32(at + 16),
        .host = name_at(host, host_size),
        .name = name_at(host + host_size, is_old ? NAME_BYTES : usp_load_be32(rest + 4))};
    reply->bytes += session_size(relay, at);
    reply->count--;
    return true;
}

bool ctf_reply_take_stream(ctf_reply *reply, ctf_listed_stream *stream)
{
    if (!reply->count)
        return false;
    const uint8_t *at = reply->bytes, *folder = at + STREAM_HEAD_BYTES;
    *stream = (ctf_listed_stream){.id = usp_load_be64(at),
                                  .trace_id = usp_load_be64(at + 8),
                                  .is_metadata = usp_load_be32(at + 16) != 0,
                                  .folder = name_at(folder, FOLDER_BYTES),
                                  .name = name_at(folder + FOLDER_BYTES, NAME_BYTES)};
    reply->bytes += STREAM_BYTES;
    reply->count--;
    return true;
}

/* ---- Replies ---- */

static unspool_status check_version(ctf_relay *relay, const uint8_t *head, unspool_error *error)
{
    uint32_t major = usp_load_be32(head + 8), minor = usp_load_be32(head + 12);
    if (major != MAJOR || minor < OLDEST_MINOR)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(relay->url),
                        "this is no LTTng relay daemon of version %d.%d or later: it replies with "
                        "the version %" PRIu32 ".%" PRIu32,
                        MAJOR, OLDEST_MINOR, major, minor);
    relay->minor = USP_MIN(minor, NEWEST_MINOR);
    return UNSPOOL_OK;
}

/* Reads the head of a reply, after which `size` bytes have arrived. Returns the size of the reply's
 * body, or UINT64_MAX if that is past the limit. */
static uint64_t read_head(const ctf_relay *relay, const ctf_request *request, const uint8_t *head,
                          size_t size, ctf_reply *reply)
{
    uint64_t claimed = 0, most = 0;
    reply->status = usp_load_be32(head);
    switch (request->command) {
    case CTF_LIST_SESSIONS:
        reply->count = usp_load_be32(head);
        reply->status = CTF_REPLY_OK;
        return list_size(relay, reply, size);
    case CTF_ATTACH:
    case CTF_GET_NEW_STREAMS:
        reply->count = reply->status == CTF_REPLY_OK ? usp_load_be32(head + 4) : 0;
        claimed = (uint64_t)reply->count * STREAM_BYTES;
        most = (uint64_t)USP_MAX_STREAMS * STREAM_BYTES;
        break;
    case CTF_GET_INDEX:
        reply->index = (ctf_index){.offset = usp_load_be64(head),
                                   .total_bits = usp_load_be64(head + 8),
                                   .content_bits = usp_load_be64(head + 16),
                                   .end = usp_load_be64(head + 32),
                                   .stream_class_id = usp_load_be64(head + 48)};
        reply->status = usp_load_be32(head + 56);
        reply->flags = usp_load_be32(head + 60);
        break;
    case CTF_GET_PACKET:
        reply->flags = usp_load_be32(head + 8);
        claimed = reply->status == CTF_REPLY_OK ? usp_load_be32(head + 4) : 0;
        most = request->most_bytes;
        break;
    case CTF_GET_METADATA:
        reply->status = usp_load_be32(head + 8);
        claimed = reply->status == CTF_REPLY_OK ? usp_load_be64(head) : 0;
        most = CTF_MAX_METADATA_BYTES;
        break;
    case CTF_CONNECT:
    case CTF_CREATE_VIEWER:
        break;
    }
    return claimed <= most ? claimed : UINT64_MAX;
}

/* Gives UNSPOOL_AGAIN if the next reply is not all there. */
static unspool_status take_reply(ctf_relay *relay, ctf_reply *reply, unspool_error *error)
{
    size_t size = relay->in.size - relay->taken;
    if (!size)
        return UNSPOOL_AGAIN;
    if (ctf_relay_is_idle(relay))
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(relay->url),
                        "the relay daemon sent bytes that answer no request");
    const ctf_request *request = &relay->requests.items[relay->answered];
    const uint8_t *head = (const uint8_t *)relay->in.data + relay->taken;
    size_t head_size = COMMANDS[request->command].reply_head_bytes;
    if (size < head_size)
        return UNSPOOL_AGAIN;
    *reply = (ctf_reply){
        .command = request->command, .subject = request->subject, .bytes = head + head_size};
    uint64_t body_size = read_head(relay, request, head, size - head_size, reply);
    if (body_size == UINT64_MAX)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(relay->url),
                        "asked for %s, the relay daemon replies with an impossible size",
                        COMMANDS[request->command].request);
    if (body_size > size - head_size)
        return UNSPOOL_AGAIN;
    reply->size = body_size;
    relay->taken += head_size + body_size;
    relay->answered++;
    if (request->command != CTF_CONNECT)
        return UNSPOOL_OK;
    USP_TRY(check_version(relay, head, error));
    return take_reply(relay, reply, error);
}

static unspool_status exchange(ctf_relay *relay, int timeout_ms, unspool_error *error)
{
    if (relay->taken) {
        relay->in.size -= relay->taken;
        memmove(relay->in.data, relay->in.data + relay->taken, relay->in.size);
        relay->taken = 0;
    }
    size_t unsent = relay->out.size, received = relay->in.size;
    int trouble = relay->link->exchange(relay->link, &relay->out, &relay->in, timeout_ms);
    if (trouble == ENOMEM)
        return usp_fail_memory(error);
    if (trouble == EPIPE || trouble == ECONNRESET)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(relay->url),
                        relay->minor ? "the connection to the relay daemon is lost"
                                     : "the connection was closed with no reply; is this the live "
                                       "port of an LTTng relay daemon?");
    if (trouble)
        return usp_fail_system(error, trouble, relay->url, "read from the relay daemon");
    int64_t now = relay->link->now_ms(relay->link);
    if (relay->out.size != unsent || relay->in.size != received)
        relay->heard_ms = now;
    if (!ctf_relay_is_idle(relay) && now - relay->heard_ms >= CTF_RELAY_PATIENCE_MS)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(relay->url),
                        "asked for %s, the relay daemon has not replied for %d seconds",
                        COMMANDS[relay->requests.items[relay->answered].command].request,
                        CTF_RELAY_PATIENCE_MS / 1000);
    return UNSPOOL_OK;
}

unspool_status ctf_relay_receive(ctf_relay *relay, int timeout_ms, ctf_reply *reply,
                                 unspool_error *error)
{
    if (relay->out.failed)
        return usp_fail_memory(error);
    unspool_status status = take_reply(relay, reply, error);
    if (status != UNSPOOL_AGAIN)
        return status;
    USP_TRY(exchange(relay, timeout_ms, error));
    return take_reply(relay, reply, error);
}

unspool_status ctf_relay_refusal(const ctf_reply *reply, const char *name, unspool_error *error)
{
    return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(name),
                    "asked for %s, the relay daemon refuses with the status %" PRIu32,
                    COMMANDS[reply->command].request, reply->status);
}
