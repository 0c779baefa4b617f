/* A page: the lines of one batch of events, which any thread can write. */
#ifndef USP_EXPORT_TEXT_PAGE_H
#define USP_EXPORT_TEXT_PAGE_H

#include "export/text/bodies.h"
#include "export/text/disassembly.h"
#include "export/text/stamp.h"

/* The press holds what all the pages of one print share. It compiles a class when a page first
 * needs it. */
typedef struct usp_press {
    const unspool_trace *trace;
    usp_style style;
    usp_disassembly *disassembly; /* or NULL */
    usp_bodies bodies;            /* zeroed, unless its maker starts them; reels need them */
    pthread_mutex_t lock;         /* guards the two below */
    usp_composer composer;
    usp_map lines; /* by class index */
} usp_press;

void usp_press_init(usp_press *press, const unspool_trace *trace,
                    const unspool_print_options *options, bool annotated);
void usp_press_free(usp_press *press);

typedef struct usp_page {
    usp_buffer text;
    const unspool_event *const *events;
    const usp_annotation *const *annotations; /* one for each event, or NULL */
    size_t count, done;
    size_t share; /* for how many events its text may take memory */
    usp_stamper stamper;
    struct usp_known_line {
        uint32_t class_number; /* the index plus one */
        usp_line_template line;
    } lines[2048];
    struct usp_packet_text {
        const usp_packet *packet;
        usp_buffer text;
    } packets[64];
    struct usp_packet_text
        recurring_packet;     /* apart, since it alternates with its stream's other */
    usp_buffer untimed_start; /* what comes before the body in its lines without a time */
} usp_page;

/* Starts on new events. A zeroed page is ready for this. */
void usp_page_begin(usp_page *page, usp_press *press, const unspool_event *const *events,
                    size_t count, usp_stamp_history history);
/* Replaces the text with the next lines: all of them, unless that makes it very long. Gives false
 * when out of memory. */
bool usp_page_write(usp_page *page, usp_press *press);
void usp_page_free(usp_page *page);

#endif
