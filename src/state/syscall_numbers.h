/* The names of Linux's system calls, for tracers that record only their numbers. */
#ifndef USP_STATE_SYSCALL_NUMBERS_H
#define USP_STATE_SYSCALL_NUMBERS_H

#include "state/dialects/dialect.h"

/* Empty if the number is not known. */
usp_text usp_syscall_name(usp_numbering numbering, uint64_t number);

#endif
