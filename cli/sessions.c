/* `unspool net://HOST[:PORT]`: one line for each session, as babeltrace2 writes it. */
#include <inttypes.h>
#include <stdio.h>
#include <unspool/live.h>

#include "framework.h"

static void print_session(void *context, const unspool_session_info *session)
{
    (void)context;
    /* A notice's text has its control characters escaped. */
    char url[16384];
    unspool_notice_text(&(unspool_notice){.message = session->url, .offset = -1}, url, sizeof url);
    printf("%s (timer = %" PRIu64 ", %" PRIu64 " stream(s), %" PRIu64 " client(s) connected)\n",
           url, session->timer_ns / 1000, session->streams, session->viewers);
}

bool cli_list_sessions(cli_job *job, const char *url, unspool_status *status)
{
    if (!unspool_is_relay_url(url))
        return false;
    cli_die_on_interrupt(); /* there are no results yet, and nothing to cancel */
    *status = unspool_list_sessions(url, print_session, NULL, &job->error);
    return true;
}
