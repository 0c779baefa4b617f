/* Prints which thread each context switch of a kernel trace goes to.
 * cc switches.c $(pkg-config --cflags --libs unspool) -o switches && ./switches TRACE */
#include <inttypes.h>
#include <stdio.h>
#include <unspool/unspool.h>

int main(int argc, char **argv)
{
    const char *name = "sched_switch";
    unspool_selection selection = {.size = sizeof selection, .events = &name, .event_count = 1};
    unspool_trace *trace = NULL;
    unspool_cursor *cursor = NULL;
    unspool_error error;
    const unspool_batch *batch;
    const unspool_class *known = NULL;
    const unspool_field *next_tid = NULL;

    unspool_status status = unspool_open((const char **)argv + 1, argc - 1, NULL, &trace, &error);
    if (status == UNSPOOL_OK)
        status = unspool_cursor_open(trace, &selection, &cursor, &error);
    while (status == UNSPOOL_OK && !(status = unspool_cursor_next(cursor, -1, &batch, &error)))
        for (size_t i = 0; i < batch->count; i++) {
            const unspool_event *event = batch->events[i];
            if (unspool_event_class(event) != known) /* a handle serves one class */
                next_tid = unspool_class_field(known = unspool_event_class(event), "next_tid");
            unspool_value tid;
            if (unspool_read(event, next_tid, &tid))
                printf("%" PRId64 " %" PRId64 "\n", unspool_event_time(event), tid.as.i);
        }
    char text[1024];
    if (status < 0)
        fprintf(stderr, "%s\n", unspool_error_text(&error, text, sizeof text));
    unspool_cursor_close(cursor);
    unspool_close(trace);
    return status < 0;
}
