#include "export/text/page.h"

#include "base/json.h"
#include "export/text/render.h"

/* This bounds the text of one page, and so the memory of all the pages that are pending. */
#define TEXT_BYTES_PER_EVENT 1024
#define LOOK_AHEAD 12
#define LEAST_TEXT_BYTES ((size_t)128 << 10)

void usp_press_init(usp_press *press, const unspool_trace *trace,
                    const unspool_print_options *options, bool annotated)
{
    *press = (usp_press){.trace = trace, .style = usp_style_of(options)};
    press->style.annotated = annotated;
    press->composer.style = &press->style;
    pthread_mutex_init(&press->lock, NULL);
}

void usp_press_free(usp_press *press)
{
    pthread_mutex_destroy(&press->lock);
    usp_composer_free(&press->composer);
    usp_map_free(&press->lines);
}

static const usp_line_template *find_line(usp_press *press, uint32_t class_index)
{
    pthread_mutex_lock(&press->lock);
    const usp_line_template *line = usp_map_get(&press->lines, class_index);
    if (!line) {
        line = usp_compose_line(&press->composer, usp_trace_class(press->trace, class_index));
        if (line && !usp_map_put(&press->lines, class_index, (void *)line))
            line = NULL;
    }
    pthread_mutex_unlock(&press->lock);
    return line;
}

void usp_page_begin(usp_page *page, usp_press *press, const unspool_event *const *events,
                    size_t count, usp_stamp_history history)
{
    page->events = events;
    page->count = count;
    page->done = 0;
    if (!page->stamper.style)
        usp_stamper_init(&page->stamper, &press->style);
    page->stamper.history = history;
}

void usp_page_free(usp_page *page)
{
    usp_buffer_free(&page->text);
    for (size_t i = 0; i < USP_COUNT(page->packets); i++)
        usp_buffer_free(&page->packets[i].text);
}

static bool write_packet(struct usp_packet_text *cached, usp_renderer *renderer,
                         const usp_line_template *line, const usp_packet *packet)
{
    usp_buffer *page_text = renderer->text, *text = &cached->text;
    text->size = 0;
    if (renderer->style->json) {
        usp_append_string(text, ",\"stream\":");
        usp_append_json(text, packet->stream->info.name, strlen(packet->stream->info.name));
    }
    renderer->text = text;
    usp_walk_packet(&renderer->walk, packet);
    if (line->packet)
        usp_render(renderer, line->packet);
    renderer->text = page_text;
    cached->packet = packet;
    return usp_buffer_reserve(text, USP_LITERAL_BLOCK) && !text->failed;
}

USP_INLINE struct usp_known_line *line_slot(usp_page *page, const unspool_event *event)
{
    return &page->lines[event->class_index % USP_COUNT(page->lines)];
}

USP_INLINE struct usp_packet_text *packet_slot(usp_page *page, const unspool_event *event)
{
    return &page->packets[event->packet->stream->info.index % USP_COUNT(page->packets)];
}

USP_INLINE size_t line_room(const usp_line_template *line, const struct usp_packet_text *cached)
{
    return USP_STAMP_ROOM + line->room + cached->text.size;
}

/* Fills the event's two slots, and makes room for its line. */
static USP_NOINLINE bool prepare_line(usp_page *page, usp_press *press, usp_renderer *renderer,
                                      const unspool_event *event)
{
    struct usp_known_line *known = line_slot(page, event);
    if (known->class_number != event->class_index + 1) {
        const usp_line_template *found = find_line(press, event->class_index);
        if (!found)
            return false;
        *known = (struct usp_known_line){.class_number = event->class_index + 1, .line = *found};
    }
    struct usp_packet_text *cached = packet_slot(page, event);
    if (cached->packet != event->packet &&
        !write_packet(cached, renderer, &known->line, event->packet))
        return false;
    return usp_buffer_reserve(&page->text, line_room(&known->line, cached));
}

static USP_NOINLINE char *put_any_start(usp_page *page, char *out, const unspool_event *event)
{
    usp_literal head = line_slot(page, event)->line.head;
    char *stamped = usp_put_any_stamp(&page->stamper, out, event);
    if (stamped == out && page->stamper.style->options.names & UNSPOOL_NAMES_HEADER)
        head = (usp_literal){head.bytes + 2, head.size - 2}; /* no ", " without a time */
    return usp_put_literal(stamped, head);
}

USP_INLINE bool write_line(usp_page *page, usp_press *press, usp_renderer *renderer,
                           const unspool_event *event)
{
    const struct usp_known_line *known = line_slot(page, event);
    const struct usp_packet_text *cached = packet_slot(page, event);
    const usp_line_template *line = &known->line;
    const usp_packet *packet = event->packet;
    if (USP_UNLIKELY(known->class_number != event->class_index + 1 || cached->packet != packet ||
                     page->text.size + line_room(line, cached) >= page->text.capacity) &&
        !prepare_line(page, press, renderer, event))
        return false;

    /* The events are already validated, so only these members of the walk need to be set. */
    renderer->walk.data = packet->data;
    renderer->walk.position = event->offset;
    renderer->walk.packet_keys = packet->keys;
    const usp_template *body = line->body;
    usp_literal head = line->head, context = {cached->text.data, cached->text.size};
    char *out = page->text.data + page->text.size;
    if (USP_LIKELY(usp_stamp_is_quick(&page->stamper, event->time)))
        out = usp_put_literal(usp_put_quick_stamp(&page->stamper, out, event->time), head);
    else
        out = put_any_start(page, out, event);
    usp_render_at(renderer, body, usp_put_literal(out, context));
    return true;
}

USP_HOT static bool write_lines(usp_page *page, usp_press *press, size_t enough)
{
    usp_renderer renderer;
    renderer.style = &press->style;
    renderer.text = &page->text;
    renderer.annotation = NULL;
    usp_walk_start(&renderer.walk, NULL, 0, USP_NO_LIMIT);
    const unspool_event *const *next = page->events + page->done;
    const unspool_event *const *end = page->events + page->count;
    for (; next < end && page->text.size < enough; next++) {
        /* The records are fetched ahead, since they may be in another core's cache. */
        if (USP_LIKELY(end - next > LOOK_AHEAD))
            __builtin_prefetch(next[LOOK_AHEAD]);
        if (USP_UNLIKELY(page->annotations))
            renderer.annotation = page->annotations[next - page->events];
        if (!write_line(page, press, &renderer, *next))
            return false;
        if (USP_UNLIKELY(press->disassembly))
            usp_append_disassembly(press->disassembly, *next, &page->text);
    }
    page->done = (size_t)(next - page->events);
    return !page->text.failed;
}

bool usp_page_write(usp_page *page, usp_press *press)
{
    size_t enough = USP_MAX(page->count * TEXT_BYTES_PER_EVENT, LEAST_TEXT_BYTES);
    if (page->text.capacity > 4 * enough + ((size_t)1 << 20))
        usp_buffer_free(&page->text);
    page->text.size = 0;
    /* The cache is keyed by packets' addresses, which may be reused once their batch is
     * released. */
    for (size_t i = 0; i < USP_COUNT(page->packets); i++)
        page->packets[i].packet = NULL;
    return !page->count || write_lines(page, press, enough);
}
