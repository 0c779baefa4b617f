#include <stdlib.h>
#include <unspool/live.h>

#include "formats/ctf/live/relay.h"

typedef USP_VECTOR(unspool_session_info) session_list;

static unspool_status fetch(const ctf_url *url, ctf_relay *relay, usp_arena *arena,
                            session_list *sessions, unspool_error *error)
{
    ctf_link *link;
    USP_TRY(ctf_link_connect(url, &link, error));
    ctf_relay_open(relay, link, url->relay);
    ctf_relay_ask(relay, CTF_LIST_SESSIONS);
    ctf_reply reply;
    unspool_status status;
    do
        status = ctf_relay_receive(relay, CTF_RELAY_PATIENCE_MS, &reply, error);
    while (status == UNSPOOL_AGAIN);
    USP_TRY(status);
    for (ctf_listed_session listed; ctf_reply_take_session(relay, &reply, &listed);) {
        unspool_session_info session = {
            .url = usp_arena_format(arena, "%s/host/%.*s/%.*s", url->relay, listed.host.size,
                                    listed.host.bytes, listed.name.size, listed.name.bytes),
            .host = usp_arena_text(arena, listed.host.bytes, (size_t)listed.host.size),
            .name = usp_arena_text(arena, listed.name.bytes, (size_t)listed.name.size),
            .timer_ns = (uint64_t)listed.timer_us * 1000,
            .streams = listed.streams,
            .viewers = listed.viewers};
        if (arena->failed || !USP_PUSH(sessions, session))
            return usp_fail_memory(error);
    }
    return UNSPOOL_OK;
}

static int compare_sessions(const void *left, const void *right)
{
    const unspool_session_info *a = left, *b = right;
    int order = strcmp(a->host, b->host);
    return order ? order : strcmp(a->name, b->name);
}

static void join_domains(session_list *sessions)
{
    usp_sort(sessions->items, sessions->count, sizeof *sessions->items, compare_sessions);
    size_t kept = 0;
    for (size_t i = 0; i < sessions->count; i++) {
        const unspool_session_info *domain = &sessions->items[i];
        if (!kept || compare_sessions(&sessions->items[kept - 1], domain)) {
            sessions->items[kept++] = *domain;
            continue;
        }
        unspool_session_info *whole = &sessions->items[kept - 1];
        whole->timer_ns = USP_MAX(whole->timer_ns, domain->timer_ns);
        whole->streams += domain->streams;
        whole->viewers = USP_MAX(whole->viewers, domain->viewers);
    }
    sessions->count = kept;
}

unspool_status unspool_list_sessions(const char *url, unspool_session_fn *on_session, void *context,
                                     unspool_error *error)
{
    usp_arena arena = {0};
    ctf_relay relay = {0};
    session_list sessions = {0};
    ctf_url parts;
    unspool_status status = ctf_url_parse(url, &arena, &parts, error);
    if (status == UNSPOOL_OK && parts.session)
        status = usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(url),
                          "this names a session; its relay daemon is %s", parts.relay);
    if (status == UNSPOOL_OK)
        status = fetch(&parts, &relay, &arena, &sessions, error);
    ctf_relay_close(&relay);
    join_domains(&sessions);
    for (size_t i = 0; status == UNSPOOL_OK && i < sessions.count; i++)
        on_session(context, &sessions.items[i]);
    free(sessions.items);
    usp_arena_free(&arena);
    return status;
}
