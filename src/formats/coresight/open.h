/* CoreSight trace as a source for the reader: snapshot folders, perf.data files, raw buffers. */
#ifndef CS_OPEN_H
#define CS_OPEN_H

#include "model/feed.h"

usp_open_fn cs_open;
/* For a path that no format has taken. It fails, with advice, if the path is a raw buffer that
 * lacks a protocol. */
usp_open_fn cs_refuse_unnamed;

#endif
