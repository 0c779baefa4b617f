/* Babeltrace's order among records of equal time. */
#ifndef USP_READER_RANK_H
#define USP_READER_RANK_H

#include "model/feed.h"

/* By trace identity, stream class ID and stream ID. Gives 0 for the streams of traces that cannot
 * be told apart; their records are then ordered by kind, by class, and last by usp_feed_order(). */
int usp_feed_rank(const usp_feed *a, const usp_feed *b);
/* A total order that extends the rank. */
int usp_feed_order(const usp_feed *a, const usp_feed *b);

/* Gives each class's place by ID, name, log level and EMF URI, to be freed; or NULL. */
uint32_t *usp_rank_classes(const unspool_trace *trace, size_t class_count);

#endif
