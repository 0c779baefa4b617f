/* Finding the live sessions of an LTTng relay daemon. To follow one, give its URL to
 * unspool_open(). */
#ifndef UNSPOOL_LIVE_H
#define UNSPOOL_LIVE_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A session with all its tracing domains. The texts are the relay's, and may hold any bytes. */
typedef struct unspool_session_info {
    const char *url;
    const char *host; /* the traced machine */
    const char *name;
    uint64_t timer_ns; /* how often the tracer sends what it has; 0 if the session is not live */
    uint64_t streams;
    uint64_t viewers; /* the relay allows one */
} unspool_session_info;

/* `session` is valid during the call. */
typedef void unspool_session_fn(void *context, const unspool_session_info *session);

/* Whether `path` is "net://HOST[:PORT]", which names a relay daemon and no session. */
UNSPOOL_API bool unspool_is_relay_url(const char *path);
/* Calls `on_session` for each session of that relay daemon, by host and name. */
UNSPOOL_API unspool_status unspool_list_sessions(const char *url, unspool_session_fn *on_session,
                                                 void *context, unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
