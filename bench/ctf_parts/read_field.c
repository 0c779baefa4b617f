/* Reads the first field of every event, in time order, through the public API.
 * usage: read_field TRACE [--jobs N] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unspool/unspool.h>

static unspool_status read_all(unspool_trace *trace, const unspool_field **fields,
                               unspool_error *error)
{
    for (size_t i = 0; i < unspool_class_count(trace); i++)
        fields[i] = unspool_class_member(unspool_class_at(trace, i), UNSPOOL_SCOPE_PAYLOAD, 0);
    unspool_cursor *cursor;
    const unspool_batch *batch;
    uint64_t events = 0, sum = 0;
    unspool_status status = unspool_cursor_open(trace, NULL, &cursor, error);
    while (status == UNSPOOL_OK && !(status = unspool_cursor_next(cursor, -1, &batch, error))) {
        for (size_t i = 0; i < batch->count; i++) {
            const unspool_event *event = batch->events[i];
            size_t index = unspool_class_describe(unspool_event_class(event))->index;
            unspool_value value;
            if (unspool_read(event, fields[index], &value))
                sum += value.kind < UNSPOOL_FLOAT ? value.as.u : value.size;
        }
        events += batch->count;
    }
    unspool_cursor_close(cursor);
    printf("%" PRIu64 " events, with the sum %" PRIu64 "\n", events, sum);
    return status;
}

int main(int argc, char **argv)
{
    unspool_open_options options = {.size = sizeof options,
                                    .jobs = argc > 3 ? strtoul(argv[3], NULL, 10) : 0};
    unspool_trace *trace = NULL;
    unspool_error error;
    const unspool_field **fields = NULL;
    unspool_status status =
        unspool_open((const char **)argv + 1, argc > 1, &options, &trace, &error);
    if (status == UNSPOOL_OK)
        fields = calloc(unspool_class_count(trace) + 1, sizeof(const unspool_field *));
    if (fields)
        status = read_all(trace, fields, &error);
    char text[1024];
    if (status < 0)
        fprintf(stderr, "%s\n", unspool_error_text(&error, text, sizeof text));
    bool failed = status < 0 || !fields;
    free(fields);
    unspool_close(trace);
    return failed;
}
