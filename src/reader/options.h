/* Options of unspool_open() that do not fit the inputs. */
#ifndef USP_READER_OPTIONS_H
#define USP_READER_OPTIONS_H

#include "model/feed.h"

/* Once the sources are open, warns of each option that has no effect on them. One that would have
 * changed which bytes are read is refused. */
unspool_status usp_check_options_apply(const usp_opening *opening);

#endif
