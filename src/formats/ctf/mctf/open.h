/* A .mctf file as an input. */
#ifndef USP_FORMATS_CTF_MCTF_OPEN_H
#define USP_FORMATS_CTF_MCTF_OPEN_H

#include "model/feed.h"

usp_open_fn ctf_mctf_open;

#endif
