/* The second half of the engine's work: closing what is open, and filling the tables. */
#ifndef USP_ENGINE_FINISHING_H
#define USP_ENGINE_FINISHING_H

#include "engine/answers.h"

/* Gives UNSPOOL_AGAIN if an analysis has more intervals to emit, and else UNSPOOL_OK. */
unspool_status usp_finish_some(usp_engine *engine);

#endif
