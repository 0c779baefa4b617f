/* Bytes that are read once, as they come: from a file, standard input ("-"), a named pipe, a device
 * or tcp://HOST:PORT. A serial device is in raw mode while it is open, and keeps its speed. */
#ifndef USP_IO_CHANNEL_H
#define USP_IO_CHANNEL_H

#include "base/error.h"

typedef struct usp_channel usp_channel;

/* Whether the path can only be read as a channel: it is neither a file, a folder nor missing. */
bool usp_needs_channel(const char *path);

unspool_status usp_channel_open(const char *path, usp_channel **channel, unspool_error *error);
/* Takes NULL. */
void usp_channel_close(usp_channel *channel);
/* Gives a device its settings back, as closing does. Safe in a signal handler. */
void usp_channel_restore(const usp_channel *channel);

/* For messages: the path, or "standard input". */
const char *usp_channel_name(const usp_channel *channel);
/* Whether bytes, or the end, come within the time. */
bool usp_channel_wait(const usp_channel *channel, int timeout_ms);
/* Never waits. Gives UNSPOOL_OK with one byte or more, UNSPOOL_AGAIN or UNSPOOL_END. */
unspool_status usp_channel_read(usp_channel *channel, void *bytes, size_t size, size_t *got,
                                unspool_error *error);

#endif
