/* The time and the delta at the start of a line. */
#ifndef USP_EXPORT_TEXT_STAMP_H
#define USP_EXPORT_TEXT_STAMP_H

#include "base/digits.h"
#include "export/text/template.h"

/* The most bytes that writing a stamp may overwrite, with its colours and names. */
#define USP_STAMP_ROOM 384

/* What a stamp needs to know about the earlier events. */
typedef struct usp_stamp_history {
    int64_t time; /* UNSPOOL_NO_TIME before the first */
    uint64_t cycles;
    bool has_shown_negative;
} usp_stamp_history;

typedef struct usp_stamper {
    const usp_style *style;
    usp_stamp_history history;
    /* The literals around the digits. `opening` ends with the whole seconds of `second`. */
    char opening[4 * USP_LITERAL_BLOCK], middle[2 * USP_LITERAL_BLOCK], closing[USP_LITERAL_BLOCK];
    size_t opening_size, before_seconds, middle_size, closing_size;
    int64_t second;      /* in nanoseconds */
    uint64_t quick_span; /* the length of `second`, once it is set; 0 if no delta is shown */
} usp_stamper;

void usp_stamper_init(usp_stamper *stamper, const usp_style *style);
char *usp_put_any_stamp(usp_stamper *stamper, char *out, const unspool_event *event);

/* Whether the event lies in the second of the one before, and a delta is shown. */
USP_INLINE bool usp_stamp_is_quick(const usp_stamper *stamper, int64_t time)
{
    return (uint64_t)time - (uint64_t)stamper->second < stamper->quick_span &&
           (uint64_t)time - (uint64_t)stamper->history.time < USP_NS_PER_SECOND;
}

USP_INLINE char *usp_put_quick_stamp(usp_stamper *stamper, char *out, int64_t time)
{
    uint32_t within = (uint32_t)(time - stamper->second);
    uint32_t delta = (uint32_t)(time - stamper->history.time);
    stamper->history.time = time;
    out = usp_put_literal(out, (usp_literal){stamper->opening, stamper->opening_size});
    out = usp_put_nanoseconds(out, within);
    out = usp_put_literal(out, (usp_literal){stamper->middle, stamper->middle_size});
    out = usp_put_nanoseconds(USP_PUT(out, "+0."), delta);
    memcpy(out, stamper->closing, 4);
    return out + stamper->closing_size;
}

#endif
