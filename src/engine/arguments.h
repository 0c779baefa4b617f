/* From a caller's options to checked arguments, by what the analyses declare. */
#ifndef USP_ENGINE_ARGUMENTS_H
#define USP_ENGINE_ARGUMENTS_H

#include "engine/analysis.h"

/* NULL if the analysis has none of this name. */
const unspool_parameter_info *usp_parameter_named(const unspool_analysis_info *analysis,
                                                  const char *name);

/* Whether the options, which are of this version's size, give the parameter a value. */
bool usp_has_argument(const unspool_analysis_options *options, const char *name);
/* Whether they give all that the analysis requires. */
bool usp_has_required_arguments(const unspool_analysis_info *analysis,
                                const unspool_analysis_options *options);

/* Checks the arguments, and adds them to `taken`. Each must be for one of the analyses, and none
 * may be a time after `end`. */
unspool_status usp_take_arguments(usp_arguments *taken, const usp_analysis *const *analyses,
                                  size_t count, const unspool_analysis_options *options,
                                  int64_t end, unspool_error *error);

#endif
