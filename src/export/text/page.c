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
    usp_bodies_free(&press->bodies);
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
    page->count = page->share = count;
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
    usp_buffer_free(&page->recurring_packet.text);
    usp_buffer_free(&page->untimed_start);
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
                                      struct usp_packet_text *cached, const unspool_event *event)
{
    struct usp_known_line *known = line_slot(page, event);
    if (known->class_number != event->class_index + 1) {
        const usp_line_template *found = find_line(press, event->class_index);
        if (!found)
            return false;
        *known = (struct usp_known_line){.class_number = event->class_index + 1, .line = *found};
    }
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

/* All that comes before the body. */
USP_INLINE char *put_start(usp_page *page, char *out, const usp_line_template *line,
                           const struct usp_packet_text *cached, const unspool_event *event)
{
    usp_literal head = line->head, context = {cached->text.data, cached->text.size};
    if (USP_LIKELY(usp_stamp_is_quick(&page->stamper, event->time)))
        out = usp_put_literal(usp_put_quick_stamp(&page->stamper, out, event->time), head);
    else
        out = put_any_start(page, out, event);
    return usp_put_literal(out, context);
}

USP_INLINE bool write_line(usp_page *page, usp_press *press, usp_renderer *renderer,
                           const unspool_event *event)
{
    const struct usp_known_line *known = line_slot(page, event);
    struct usp_packet_text *cached = packet_slot(page, event);
    const usp_line_template *line = &known->line;
    const usp_packet *packet = event->packet;
    if (USP_UNLIKELY(known->class_number != event->class_index + 1 || cached->packet != packet ||
                     page->text.size + line_room(line, cached) >= page->text.capacity) &&
        !prepare_line(page, press, renderer, cached, event))
        return false;

    /* The events are already validated, so only these members of the walk need to be set. */
    renderer->walk.data = packet->data;
    renderer->walk.position = event->offset;
    renderer->walk.packet_keys = packet->keys;
    const usp_template *body = line->body;
    usp_render_at(renderer, body,
                  put_start(page, page->text.data + page->text.size, line, cached, event));
    return true;
}

/* Prepares for the lines of a piece whose fields recur. */
static USP_NOINLINE bool prepare_recurring(usp_page *page, usp_press *press, usp_renderer *renderer,
                                           unspool_event event)
{
    const usp_line_template *line = &line_slot(page, &event)->line;
    struct usp_packet_text *cached = &page->recurring_packet;
    page->untimed_start.size = 0;
    char *out = prepare_line(page, press, renderer, cached, &event)
                    ? usp_buffer_reserve(&page->untimed_start, line_room(line, cached))
                    : NULL;
    event.time = UNSPOOL_NO_TIME;
    if (out)
        usp_buffer_commit(&page->untimed_start, put_start(page, out, line, cached, &event));
    return out;
}

/* Writes the line of one of a record's events, and keeps its body. */
static USP_NOINLINE bool write_and_keep(usp_page *page, usp_press *press, usp_renderer *renderer,
                                        const unspool_event *record, size_t index)
{
    unspool_event event =
        record->packet->form == USP_REELS ? usp_reel_event(record, index) : *record;
    const usp_line_template *line = &line_slot(page, &event)->line;
    struct usp_packet_text *cached = &page->recurring_packet;
    if (!prepare_line(page, press, renderer, cached, &event))
        return false;
    char *out = put_start(page, page->text.data + page->text.size, line, cached, &event);
    size_t start = (size_t)(out - page->text.data);
    usp_walk_event(&renderer->walk, &event);
    usp_render_at(renderer, line->body, out);
    if (!page->text.failed)
        usp_keep_body(&press->bodies, &event,
                      (usp_literal){page->text.data + start, page->text.size - start});
    return !page->text.failed;
}

/* Writes the lines of these offsets as far as their bodies are kept and the text has room, and
 * gives how many. The record tells their time. */
USP_INLINE size_t copy_lines(usp_page *page, const usp_bodies *bodies, const unspool_event *record,
                             const uint32_t *offsets, size_t count, size_t room)
{
    const _Atomic uint32_t *places = bodies->places;
    const char *text = bodies->text;
    const usp_literal start = {page->untimed_start.data, page->untimed_start.size};
    const bool has_time = record->time != UNSPOOL_NO_TIME;
    char *out = usp_buffer_reserve(&page->text, room);
    if (!out)
        return 0;
    const char *limit = page->text.data + page->text.capacity - room;
    size_t done = 0;
    for (uint32_t place;
         done < count && out <= limit && (place = usp_body_place(places, offsets[done])); done++) {
        out = has_time ? put_start(page, out, &line_slot(page, record)->line,
                                   &page->recurring_packet, record)
                       : usp_put_blocks(out, start);
        out = usp_put_body(out, text, place);
    }
    usp_buffer_commit(&page->text, out);
    return done;
}

/* Writes a record whose fields recur, and those of its piece and class that follow. Gives how many
 * that was, or 0 when out of memory. */
USP_HOT static size_t write_recurring(usp_page *page, usp_press *press, usp_renderer *renderer,
                                      const unspool_event *const *records, size_t count,
                                      size_t enough)
{
    const unspool_event first = **records;
    const bool are_reels = first.packet->form == USP_REELS;
    unspool_event sample = first;
    sample.packet = are_reels ? first.packet->unreeled : first.packet;
    if ((page->recurring_packet.packet != sample.packet ||
         line_slot(page, &first)->class_number != first.class_index + 1) &&
        !prepare_recurring(page, press, renderer, sample))
        return 0;
    size_t room =
        line_room(&line_slot(page, &first)->line, &page->recurring_packet) + USP_BODY_ROOM;
    size_t done = 0;
    do {
        const unspool_event *record = records[done];
        if (count - done > LOOK_AHEAD)
            __builtin_prefetch(records[done + LOOK_AHEAD]);
        if (are_reels) {
            const uint32_t *offsets = usp_reel_offsets(record);
            usp_prefetch_reels(record);
            for (size_t i = 0; (i += copy_lines(page, &press->bodies, record, offsets + i,
                                                record->cycles - i, room)) < record->cycles;
                 i++)
                if (!write_and_keep(page, press, renderer, record, i))
                    return 0;
        } else if (!copy_lines(page, &press->bodies, record, &record->offset, 1, room) &&
                   !write_and_keep(page, press, renderer, record, 0)) {
            return 0;
        }
    } while (++done < count && page->text.size < enough && records[done]->packet == first.packet &&
             records[done]->class_index == first.class_index);
    return done;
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
        if (USP_UNLIKELY((*next)->packet->form != USP_OWN_FIELDS) && press->bodies.text) {
            size_t done =
                write_recurring(page, press, &renderer, next, (size_t)(end - next), enough);
            if (!done)
                return false;
            next += done - 1;
            continue;
        }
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
    size_t enough = USP_MAX(page->share * TEXT_BYTES_PER_EVENT, LEAST_TEXT_BYTES);
    if (page->text.capacity > 4 * enough + ((size_t)1 << 20))
        usp_buffer_free(&page->text);
    page->text.size = 0;
    /* The cache is keyed by packets' addresses, which may be reused once their batch is
     * released. */
    for (size_t i = 0; i < USP_COUNT(page->packets); i++)
        page->packets[i].packet = NULL;
    page->recurring_packet.packet = NULL;
    return !page->count || write_lines(page, press, enough);
}
