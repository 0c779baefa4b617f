/* Text from a trace, kept plain text wherever it goes, and times as text. */
#ifndef USP_BASE_TEXT_H
#define USP_BASE_TEXT_H

#include "base/buffer.h"

#define USP_REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* The length of the valid UTF-8 character at `bytes`, or 0. `size` is 1 or more. */
size_t usp_utf8_length(const void *bytes, size_t size);
/* Invalid UTF-8 becomes U+FFFD. */
void usp_append_utf8(usp_buffer *buffer, const void *bytes, size_t size);
/* Like usp_utf8_length(), but 0 for a control character too. */
size_t usp_printable_length(const void *bytes, size_t size);
/* For a terminal: control characters and invalid UTF-8 become \xNN. */
void usp_append_printable(usp_buffer *buffer, const void *bytes, size_t size);
/* The same, but tabs and line ends stay. */
void usp_append_printable_lines(usp_buffer *buffer, const char *text, size_t size);

/* Nanoseconds as "[-]SECONDS.NANOSECONDS". */
void usp_append_seconds(usp_buffer *buffer, int64_t time);

#endif
