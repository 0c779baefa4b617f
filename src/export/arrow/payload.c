#include "export/arrow/payload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "export/text/render.h"

struct usp_payload_writer {
    usp_style style;
    pthread_mutex_t lock; /* of the composer */
    usp_composer composer;
    _Atomic(const usp_template *) templates[]; /* by class index */
};

usp_payload_writer *usp_payload_writer_open(size_t class_count)
{
    usp_payload_writer *writer =
        calloc(1, sizeof *writer + class_count * sizeof *writer->templates);
    if (!writer)
        return NULL;
    writer->style = usp_style_of(&(unspool_print_options){.format = UNSPOOL_PRINT_JSONL});
    writer->composer.style = &writer->style;
    pthread_mutex_init(&writer->lock, NULL);
    return writer;
}

void usp_payload_writer_close(usp_payload_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_destroy(&writer->lock);
    usp_composer_free(&writer->composer);
    free(writer);
}

static const usp_template *template_of(usp_payload_writer *writer, const unspool_event *event)
{
    _Atomic(const usp_template *) *slot = &writer->templates[event->class_index];
    if (USP_UNLIKELY(!atomic_load(slot))) {
        pthread_mutex_lock(&writer->lock);
        if (!atomic_load(slot))
            atomic_store(slot, usp_compose_payload(&writer->composer, usp_event_class(event)));
        pthread_mutex_unlock(&writer->lock);
    }
    return atomic_load(slot);
}

void usp_append_payload(usp_buffer *buffer, usp_payload_writer *writer, const unspool_event *event)
{
    const usp_template *format = template_of(writer, event);
    if (!format) {
        buffer->failed = true;
        return;
    }
    usp_renderer renderer; /* not zeroed, since a walk is large */
    renderer.style = &writer->style;
    renderer.text = buffer;
    renderer.annotation = NULL;
    usp_walk_event(&renderer.walk, event);
    usp_render(&renderer, format);
}
