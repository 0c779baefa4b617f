/* The analyses that this build has. src/analyses/meson.build lists them. */
#ifndef USP_ENGINE_LIST_H
#define USP_ENGINE_LIST_H

#include "engine/analysis.h"

/* Ends with NULL. */
extern const usp_analysis *const usp_analyses[];

/* NULL, with the error filled, if there is none of this name. */
const usp_analysis *usp_analysis_named(const char *name, unspool_error *error);
/* Whether the trace declares events that the analysis can use. */
bool usp_analysis_applies(const usp_analysis *analysis, const unspool_trace *trace);

#endif
