/* CoreSight trace as a source for the reader: snapshot folders, perf.data files, raw buffers. */
#ifndef CS_OPEN_H
#define CS_OPEN_H

#include "model/feed.h"

usp_open_fn cs_open;

#endif
