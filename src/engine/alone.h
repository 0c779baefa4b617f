/* Running one analysis by its name, as the public functions do. */
#ifndef USP_ENGINE_ALONE_H
#define USP_ENGINE_ALONE_H

#include "engine/engine.h"

/* Fails if the analysis does not apply. Close the engine, if there is one, whatever the result. */
unspool_status usp_open_alone(unspool_trace *trace, const char *name,
                              const unspool_selection *selection,
                              const unspool_analysis_options *options, usp_engine **engine,
                              unspool_error *error);
/* Takes the status of a step. A live session declares its classes as it goes, so only its end shows
 * whether the analysis applies. */
unspool_status usp_conclude_alone(usp_engine *engine, unspool_status status);

#endif
