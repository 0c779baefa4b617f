/* Room for a large table that fills from its start, and costs memory only as far as it is used. */
#ifndef USP_BASE_ZEROS_H
#define USP_BASE_ZEROS_H

#include <stddef.h>

/* The pages are huge where the system allows. NULL when out of memory. */
void *usp_reserve_zeros(size_t size);
/* Takes NULL. */
void usp_release_zeros(void *zeros, size_t size);

#endif
