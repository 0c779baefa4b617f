/* What a checkpoint holds of a pass: the tracker, the bindings that change, and each part. */
#ifndef USP_STATE_KEPT_PASS_H
#define USP_STATE_KEPT_PASS_H

#include "state/keeper.h"

/* Saves or restores keeper->pass. A pass that is restored has bound its classes, and had no event.
 * Gives false if some of it cannot be kept. */
bool usp_keep_pass(usp_keeper *keeper, bool restoring, int64_t time);

/* Of the bindings that are not kept, and so must not change. It takes in their padding, which
 * Valgrind may call uninitialized. */
uint64_t usp_hash_bindings(const usp_pass *pass);

#endif
