#include "formats/ctf/live/open.h"

#include "formats/ctf/live/viewer.h"

unspool_status ctf_live_open(const usp_opening *opening, const char *path)
{
    if (!ctf_is_url(path))
        return UNSPOOL_END;
    ctf_url url;
    USP_TRY(ctf_url_parse(path, &opening->trace->arena, &url, opening->error));
    if (!url.session)
        return usp_fail(opening->error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(path),
                        "this names a relay daemon; add /host/TARGET/SESSION to follow a session");
    ctf_link *link;
    USP_TRY(ctf_link_connect(&url, &link, opening->error));
    return ctf_viewer_add(opening, &url, link);
}
