/* The part that pairs the events that the arguments "from", "to" and "key" describe. The first two
 * must be given, and "by" names the field that gives a span its value. It fails the pass if the
 * trace lacks those events, or a clock for them. */
#ifndef USP_STATE_SPAN_PAIRING_H
#define USP_STATE_SPAN_PAIRING_H

#include "state/open_spans.h"

/* For the declaration of an analysis. */
extern const unspool_parameter_info usp_span_key_parameter;

typedef struct usp_span_pairing usp_span_pairing;

/* Embedded in the listener's state. It hears of each selected span that ends in the time range and
 * reaches into no gap. `event` ends it, on the thread `ender`, which may be NULL. */
typedef struct usp_span_listener {
    void (*ended)(struct usp_span_listener *listener, const usp_open_span *span, usp_thread *ender,
                  const unspool_event *event);
    struct usp_span_listener *next;
} usp_span_listener;

/* For start(). Gives NULL if that failed, and has failed the pass. */
usp_span_pairing *usp_follow_spans(usp_pass *pass, usp_span_listener *listener);

/* For ended(): the span's key as `print` would show it, with '/' between several fields, or NULL.
 * Valid until the next call. */
const char *usp_ending_key(usp_span_pairing *self);
/* NULL past the last. Their counts are complete in fill(). */
const usp_span_kind *usp_span_kind_at(const usp_span_pairing *self, size_t index);
const usp_span_value *usp_span_value_at(const usp_span_pairing *self, size_t index);

#endif
