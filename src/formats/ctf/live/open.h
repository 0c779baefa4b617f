/* A live LTTng session as an input. */
#ifndef USP_FORMATS_CTF_LIVE_OPEN_H
#define USP_FORMATS_CTF_LIVE_OPEN_H

#include "model/feed.h"

usp_open_fn ctf_live_open;

#endif
