/* What `why` found, in plain words. */
#ifndef USP_ANALYSES_WHY_SENTENCES_H
#define USP_ANALYSES_WHY_SENTENCES_H

#include "analyses/why/tally.h"

/* Adds a row for each sentence, after usp_sum_by_name(). `longest` is the longest stretch. */
void usp_add_sentences(unspool_table *table, usp_stretches *stretches, const usp_cause_tally *tally,
                       const usp_stretch *longest);

/* Such as "in fsync on /data/log, from flush"; nothing if all of it is unknown. */
void usp_append_site(usp_buffer *text, const usp_site *site);
/* Such as "backend (213)". Takes NULL. */
void usp_append_thread(usp_buffer *text, const usp_thread *thread);

#endif
