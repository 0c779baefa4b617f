/* Tells this build of the library from all others. */
#ifndef USP_BASE_BUILD_ID_H
#define USP_BASE_BUILD_ID_H

#include "base/buffer.h"

/* Appends the linker's ID of the program or shared library that holds this code. Gives false if it
 * has none. */
bool usp_append_build_id(usp_buffer *buffer);

#endif
