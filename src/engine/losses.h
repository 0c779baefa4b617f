/* Telling the user of the gaps in a trace: in a table, in warnings, and on the timeline. */
#ifndef USP_ENGINE_LOSSES_H
#define USP_ENGINE_LOSSES_H

#include "engine/answers.h"

void usp_add_gaps(const usp_engine *engine, const usp_answer *answer, unspool_table *table);
/* A NULL answer stands for all of them, in one warning. */
void usp_warn_of_losses(usp_engine *engine, const usp_answer *answer);

/* Emits each gap on usp_gap_track. */
extern const usp_part usp_gap_drawing_part;

#endif
