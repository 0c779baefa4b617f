#include "formats/ctf/live/url.h"

#include <string.h>
#include <sys/socket.h>
#include <unspool/live.h>

#define DEFAULT_PORT "5344"
#define SESSION_PREFIX "/host/"

/* Gives what follows the scheme, or NULL. */
static const char *skip_scheme(const char *text, int *family)
{
    static const struct {
        const char *prefix;
        int family;
    } schemes[] = {{"net://", AF_UNSPEC}, {"net4://", AF_INET}, {"net6://", AF_INET6}};
    for (size_t i = 0; i < USP_COUNT(schemes); i++) {
        size_t size = strlen(schemes[i].prefix);
        if (strncmp(text, schemes[i].prefix, size) == 0) {
            *family = schemes[i].family;
            return text + size;
        }
    }
    return NULL;
}

bool ctf_is_url(const char *text)
{
    int family;
    return skip_scheme(text, &family) != NULL;
}

bool unspool_is_relay_url(const char *path)
{
    int family;
    const char *rest = skip_scheme(path, &family);
    if (!rest)
        return false;
    rest += strcspn(rest, "/");
    return !rest[strspn(rest, "/")];
}

static unspool_status refuse(const char *text, const char *cause, unspool_error *error)
{
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(text),
                    "%s; the form is net://HOST[:PORT]/host/TARGET/SESSION", cause);
}

unspool_status ctf_url_parse(const char *text, usp_arena *arena, ctf_url *url, unspool_error *error)
{
    *url = (ctf_url){.endpoint.port = DEFAULT_PORT};
    const char *at = skip_scheme(text, &url->endpoint.family), *end = text + strlen(text);
    if (!at)
        return refuse(text, "this is no relay daemon's URL", error);
    while (end > at && end[-1] == '/')
        end--;
    url->text = usp_arena_text(arena, text, (size_t)(end - text));

    const char *cause = usp_take_endpoint(&at, arena, &url->endpoint);
    if (cause)
        return refuse(text, cause, error);
    url->relay = usp_arena_text(arena, text, (size_t)(at - text));

    if (at < end) {
        if (strncmp(at, SESSION_PREFIX, strlen(SESSION_PREFIX)) != 0)
            return refuse(text, SESSION_PREFIX " does not follow the relay daemon", error);
        at += strlen(SESSION_PREFIX);
        size_t size = strcspn(at, "/");
        if (!size || at + size >= end)
            return refuse(text, "the traced host or the session is missing", error);
        url->target = usp_arena_text(arena, at, size);
        at += size + 1;
        url->session = usp_arena_text(arena, at, (size_t)(end - at));
    }
    return arena->failed ? usp_fail_memory(error) : UNSPOOL_OK;
}
