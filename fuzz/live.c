/* Whatever a relay daemon replies, a session is printed up to an error with a message.
 *
 * The input is a row of replies: one byte for the command that it answers, a 16-bit size, and the
 * bytes. Each request gets the next reply for its command. When there is none the connection is
 * lost, but that a listing is then empty. */
#include <errno.h>
#include <stdlib.h>
#include <unspool/print.h>

#include "formats/ctf/live/relay.h"
#include "formats/ctf/live/viewer.h"

#define REQUEST_HEAD_BYTES 16
#define REPLY_HEAD_BYTES 3
#define MOST_EXCHANGES 2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct script {
    ctf_link link;
    const uint8_t *data;
    size_t size;
    size_t next[CTF_CREATE_VIEWER + 1];
    int64_t now_ms;
    size_t exchanges;
} script;

static bool answer(script *s, uint32_t command, usp_buffer *in)
{
    for (size_t *at = &s->next[command]; *at + REPLY_HEAD_BYTES <= s->size;) {
        const uint8_t *reply = s->data + *at;
        size_t size = USP_MIN(usp_load_be16(reply + 1), s->size - *at - REPLY_HEAD_BYTES);
        *at += REPLY_HEAD_BYTES + size;
        if (reply[0] == command) {
            usp_append(in, reply + REPLY_HEAD_BYTES, size);
            return true;
        }
    }
    if (command == CTF_LIST_SESSIONS)
        usp_append(in, "\0\0\0", 4);
    return command == CTF_LIST_SESSIONS;
}

static int exchange(ctf_link *link, usp_buffer *out, usp_buffer *in, int timeout_ms)
{
    script *s = USP_CONTAINER(link, script, link);
    if (++s->exchanges > MOST_EXCHANGES)
        return EPIPE;
    if (!out->size) {
        s->now_ms += timeout_ms;
        return 0;
    }
    size_t size = REQUEST_HEAD_BYTES + usp_load_be64(out->data);
    if (!answer(s, usp_load_be32(out->data + 8), in))
        return EPIPE;
    out->size -= size;
    memmove(out->data, out->data + size, out->size);
    return 0;
}

static int64_t now_ms(const ctf_link *link)
{
    return USP_CONTAINER(link, script, link)->now_ms;
}

static void close_link(ctf_link *link)
{
    (void)link;
}

static int discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    script relay = {.link = {exchange, now_ms, close_link}, .data = data, .size = size};
    unspool_error error = {0};
    unspool_open_options options = {.size = sizeof options};
    usp_opening opening = {.trace = usp_trace_create(1), .options = &options, .error = &error};
    ctf_url url;
    if (!opening.trace ||
        ctf_url_parse("net://relay/host/target/demo", &opening.trace->arena, &url, &error) < 0)
        abort();
    unspool_status status = ctf_viewer_add(&opening, &url, &relay.link);
    if (status == UNSPOOL_OK)
        status = unspool_print(opening.trace, NULL, NULL, discard, NULL, &error);
    if (status < 0 && (error.code != status || !*error.message))
        abort();
    unspool_close(opening.trace);
    return 0;
}
