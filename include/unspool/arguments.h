/* Reading what a user typed, in the way that the library and its command do. */
#ifndef UNSPOOL_ARGUMENTS_H
#define UNSPOOL_ARGUMENTS_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Splits "FILE[@ADDRESS]", and gives the length of FILE. The address is a decimal or 0x hexadecimal
 * number of 64 bits at most, after the last @. With no such number, the whole text is FILE and
 * `*address` is left alone. */
UNSPOOL_API size_t unspool_split_address(const char *text, uint64_t *address);

/* For "did you mean": how many bytes must be dropped, added, changed or swapped with a neighbour to
 * turn `typed` into `name`. Only the first 127 bytes of `name` count. */
UNSPOOL_API size_t unspool_edit_distance(const char *typed, const char *name);

#ifdef __cplusplus
}
#endif

#endif
