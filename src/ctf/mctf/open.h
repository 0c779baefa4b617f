/* A .mctf file as an input. */
#ifndef USP_CTF_MCTF_OPEN_H
#define USP_CTF_MCTF_OPEN_H

#include "model/feed.h"

usp_open_fn ctf_mctf_open;

#endif
