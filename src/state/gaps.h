/* Where each stream has lost its events. */
#ifndef USP_STATE_GAPS_H
#define USP_STATE_GAPS_H

#include "state/pass.h"

/* The counts wait for the lane's next gap, since a notice comes before the gap that it explains. */
void usp_note_loss(usp_lane *lane, const unspool_notice *notice);
void usp_open_gap(usp_pass *pass, usp_lane *lane, int64_t time);
/* Does nothing unless the lane is in a gap. */
void usp_close_gap(usp_pass *pass, usp_lane *lane, int64_t time);

#endif
