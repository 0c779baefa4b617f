/* From a caller's options to the arguments of a pass, by what the analyses declare. */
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

/* Checks the arguments, and copies them to the pass. Each must be for one of the analyses. */
unspool_status usp_take_arguments(usp_pass *pass, const usp_analysis *const *analyses, size_t count,
                                  const unspool_analysis_options *options);

/* What unspool_analysis_check() does once the arguments themselves were taken. */
unspool_status usp_check_effects(const usp_pass *pass, const unspool_analysis_info *analysis,
                                 const char *table);

#endif
