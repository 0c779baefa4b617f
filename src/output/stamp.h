/* The time and the delta at the start of a line. */
#ifndef USP_OUTPUT_STAMP_H
#define USP_OUTPUT_STAMP_H

#include "base/digits.h"
#include "output/template.h"

/* The most that a stamp takes, with its colours, names and scribbles. */
#define USP_STAMP_ROOM 384

/* What a stamp depends on of the events before it. */
typedef struct usp_stamp_history {
    int64_t time; /* UNSPOOL_NO_TIME before the first */
    uint64_t cycles;
    bool has_shown_negative;
} usp_stamp_history;

typedef struct usp_stamper {
    const usp_style *style;
    usp_stamp_history history;
    /* The literals around the digits. `opening` ends with the whole seconds of `second`. */
    char opening[4 * USP_LITERAL_BLOCK], middle[2 * USP_LITERAL_BLOCK], closing[USP_LITERAL_SLACK];
    size_t opening_size, before_seconds, middle_size, closing_size;
    int64_t second; /* in nanoseconds */
    bool is_quick;  /* the second is set, a delta is shown, and the literals fit a block */
} usp_stamper;

void usp_stamper_init(usp_stamper *stamper, const usp_style *style);
char *usp_put_any_stamp(usp_stamper *stamper, char *out, const unspool_event *event);

USP_INLINE char *usp_put_stamp(usp_stamper *stamper, char *out, const unspool_event *event)
{
    uint64_t within = (uint64_t)event->time - (uint64_t)stamper->second;
    uint64_t delta = (uint64_t)event->time - (uint64_t)stamper->history.time;
    if (USP_UNLIKELY(!stamper->is_quick || within >= USP_NS_PER_SECOND ||
                     delta >= USP_NS_PER_SECOND))
        return usp_put_any_stamp(stamper, out, event);
    stamper->history.time = event->time;
    usp_copy_block(out, stamper->opening);
    out = usp_put_nanoseconds(out + stamper->opening_size, (uint32_t)within);
    usp_copy_block(out, stamper->middle);
    out += stamper->middle_size;
    out = usp_put_nanoseconds(USP_PUT(out, "+0."), (uint32_t)delta);
    memcpy(out, stamper->closing, 4);
    return out + stamper->closing_size;
}

#endif
