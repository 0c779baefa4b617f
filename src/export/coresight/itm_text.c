/* An ITM stimulus port as text, the way firmware uses it for printf. */
#include <unspool/coresight_text.h>

#include "base/text.h"
#include "model/field.h"
#include "model/trace.h"
#include "reader/cursor.h"
#include "table/writer.h"

#define PORT_COUNT 256
#define MOST_HELD_BYTES 65536 /* of a line that has not ended */

typedef struct printing {
    unspool_itm_text_options options;
    uint64_t writes_left;
    bool port_wanted[PORT_COUNT], port_seen[PORT_COUNT];
    bool by_lines;               /* several ports are wanted */
    usp_buffer held[PORT_COUNT]; /* then, the line that each has begun */
    usp_buffer text, escaped;
    usp_listener listener;
    const unspool_stream *writer; /* the first source that wrote to a wanted port */
    bool is_mixed;

    const unspool_class *bound; /* the class of these fields */
    const unspool_field *port, *value;
} printing;

static bool is_port_write(void *context, const unspool_class *event_class)
{
    (void)context;
    return strcmp(event_class->info.name, "cs:itm_data") == 0;
}

static void note_writer(printing *work, const unspool_stream *stream)
{
    if (!work->writer)
        work->writer = stream;
    if (stream == work->writer || work->is_mixed)
        return;
    work->is_mixed = true;
    usp_notify(&work->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
               "the text of sources %s and %s runs together; --where 'source == %s' picks one",
               work->writer->info.name, stream->info.name, work->writer->info.name);
}

static void release_line(printing *work, usp_buffer *line)
{
    work->text.failed |= line->failed;
    if (!line->size)
        return;
    usp_append(&work->text, line->data, line->size);
    if (line->data[line->size - 1] != '\n')
        usp_append_char(&work->text, '\n');
    line->size = 0;
}

static void take_byte(printing *work, usp_buffer *line, char byte)
{
    usp_append_char(work->by_lines ? line : &work->text, byte);
    if (work->by_lines && (byte == '\n' || line->size == MOST_HELD_BYTES))
        release_line(work, line);
}

static void take_write(printing *work, const unspool_event *event)
{
    const unspool_class *event_class = unspool_event_class(event);
    if (event_class != work->bound) {
        work->bound = event_class;
        work->port = unspool_class_field(event_class, "port");
        work->value = unspool_class_field(event_class, "value");
    }
    if (!work->port || !work->value)
        return;
    uint64_t port = usp_read_integer(event, work->port);
    if (port < PORT_COUNT)
        work->port_seen[port] = true;
    if (port >= PORT_COUNT || !work->port_wanted[port])
        return;
    note_writer(work, unspool_event_stream(event));
    work->writes_left--;
    for (uint64_t value = usp_read_integer(event, work->value); value; value >>= 8)
        if (value & 0xFF)
            take_byte(work, &work->held[port], (char)value);
}

/* The size of the text without a last character whose other bytes may still come. */
static size_t settled_size(const usp_buffer *text)
{
    for (size_t back = 1; back <= 3 && back <= text->size; back++) {
        unsigned char byte = (unsigned char)text->data[text->size - back];
        if (byte >= 0xC0)
            return usp_utf8_length(text->data + text->size - back, back) ? text->size
                                                                         : text->size - back;
        if (byte < 0x80)
            break;
    }
    return text->size;
}

static usp_buffer *escape(printing *work, bool is_last)
{
    usp_buffer *text = &work->text;
    size_t size = is_last ? text->size : settled_size(text);
    work->escaped.failed |= text->failed;
    if (!size)
        return &work->escaped;
    usp_append_printable_lines(&work->escaped, text->data, size);
    text->size -= size;
    memmove(text->data, text->data + size, text->size);
    return &work->escaped;
}

static void explain_silence(const printing *work, unsigned silent)
{
    usp_buffer ports = {0};
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (work->port_seen[port])
            usp_append_format(&ports, "%s%u",
                              ports.size ? ", " : "; these ports have data: ", port);
    usp_notify(&work->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
               "nothing was written to ITM port %u%s", silent, usp_buffer_string(&ports));
    usp_buffer_free(&ports);
}

static unspool_status print_writes(printing *work, unspool_cursor *cursor, unspool_write_fn *write,
                                   void *context, unspool_error *error)
{
    for (;;) {
        const unspool_batch *batch;
        unspool_status status = unspool_cursor_next(cursor, -1, &batch, error);
        USP_TRY(status);
        for (size_t i = 0; status == UNSPOOL_OK && i < batch->count && work->writes_left; i++)
            take_write(work, batch->events[i]);
        bool is_last = (status != UNSPOOL_OK && status != UNSPOOL_AGAIN) || !work->writes_left;
        for (size_t port = 0; is_last && port < PORT_COUNT; port++)
            release_line(work, &work->held[port]);
        usp_buffer *ready = work->options.for_terminal ? escape(work, is_last) : &work->text;
        USP_TRY(usp_write_buffer(ready, write, context, error));
        if (is_last)
            return status == UNSPOOL_END ? UNSPOOL_OK : status;
    }
}

static unspool_status choose_ports(printing *work, unspool_error *error)
{
    const unspool_itm_text_options *options = &work->options;
    const unsigned *ports = options->port_count ? options->ports : &options->port;
    for (size_t i = 0; i < USP_MAX(options->port_count, 1); i++) {
        if (ports[i] >= PORT_COUNT)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "an ITM port is 0 to %d",
                            PORT_COUNT - 1);
        work->port_wanted[ports[i]] = true;
        work->by_lines |= ports[i] != ports[0];
    }
    return UNSPOOL_OK;
}

unspool_status unspool_print_itm_text(unspool_trace *trace, const unspool_selection *given,
                                      const unspool_itm_text_options *options,
                                      unspool_write_fn *write, void *context, unspool_error *error)
{
    printing work = {0};
    unspool_selection selection;
    USP_TRY(usp_copy_options(&work.options, sizeof work.options, options, error));
    USP_TRY(usp_copy_options(&selection, sizeof selection, given, error));
    USP_TRY(choose_ports(&work, error));
    work.listener = (usp_listener){selection.on_notice, selection.context};
    work.writes_left = selection.limit ? selection.limit : UINT64_MAX;
    selection.size = sizeof selection;
    selection.limit = 0;

    unspool_cursor *cursor;
    usp_cursor_extras extras = {.takes = is_port_write};
    USP_TRY(usp_cursor_open(trace, &selection, &extras, &cursor, error));
    unspool_status status = print_writes(&work, cursor, write, context, error);
    unspool_cursor_close(cursor);
    for (unsigned port = 0; port < PORT_COUNT; port++) {
        if (status == UNSPOOL_OK && work.port_wanted[port] && !work.port_seen[port])
            explain_silence(&work, port);
        usp_buffer_free(&work.held[port]);
    }
    usp_buffer_free(&work.text);
    usp_buffer_free(&work.escaped);
    return status;
}
