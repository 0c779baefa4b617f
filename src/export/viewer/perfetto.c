/* Perfetto's track events. Its scheduler's events are in switches.c. */
#include <stdlib.h>

#include "export/viewer/protobuf.h"
#include "export/viewer/view.h"

#define PACKET_ROOM (12 * PB_FIELD_ROOM) /* for any packet here, but for its text and arguments */
#define YEAR_2001 1000000000000000000    /* no uptime is as long */

enum {
    STATE_CLEARED = 1,
    NEEDS_STATE = 2
};

enum {
    REALTIME_CLOCK = 1,
    BOOTTIME_CLOCK = 6
};

enum {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3,
    COUNTER = 4
};

static const unsigned counter_units[UNSPOOL_UNIT_ADDRESS + 1] = {
    [UNSPOOL_UNIT_DURATION] = 1, [UNSPOOL_UNIT_COUNT] = 2, [UNSPOOL_UNIT_BYTES] = 3};

/* A packet with one message, which is written from `at` on. */
typedef struct packet {
    usp_buffer *out;
    char *start, *message, *at;
} packet;

/* A negative time is none. Gives false when out of memory. */
USP_INLINE bool open_packet_on(unsigned sequence, packet *made, usp_buffer *out, size_t text_size,
                               int64_t time, unsigned flags, enum pb_field message)
{
    char *at = usp_buffer_reserve(out, PACKET_ROOM + text_size);
    if (!at)
        return false;
    made->out = out;
    made->start = at = pb_put_open(at, PB_TRACE_PACKET);
    if (time >= 0)
        at = pb_put_number(at, PB_PACKET_TIMESTAMP, (uint64_t)time);
    at = pb_put_number(at, PB_PACKET_SEQUENCE_ID, sequence);
    if (flags)
        at = pb_put_number(at, PB_PACKET_SEQUENCE_FLAGS, flags);
    if (flags == STATE_CLEARED)
        at = pb_put_number(at, PB_PACKET_FIRST_ON_SEQUENCE, true);
    made->message = made->at = pb_put_open(at, message);
    return true;
}

USP_INLINE bool open_packet(packet *made, usp_buffer *out, size_t text_size, int64_t time,
                            unsigned flags, enum pb_field message)
{
    return open_packet_on(PB_SEQUENCE, made, out, text_size, time, flags, message);
}

USP_INLINE void close_packet(const packet *made)
{
    usp_buffer_commit(made->out, pb_put_close(made->start, pb_put_close(made->message, made->at)));
}

static USP_NOINLINE void intern(usp_view *view, usp_view_name *name, enum pb_field table)
{
    packet made;
    if (!open_packet(&made, &view->out, name->text.size, -1, NEEDS_STATE, PB_PACKET_INTERNED_DATA))
        return;
    char *entry = pb_put_open(made.at, table);
    char *at = pb_put_number(entry, PB_NAME_IID, name->number);
    made.at = pb_put_close(entry, pb_put_text(at, PB_NAME_TEXT, name->text));
    close_packet(&made);
    name->sent |= 1u << table;
}

USP_INLINE void need_name(usp_view *view, usp_view_name *name, enum pb_field table)
{
    if (USP_LIKELY(name->sent & 1u << table))
        return;
    if (!view->started)
        usp_view_start(view, view->latest);
    intern(view, name, table);
}

/* Times are of Perfetto's default clock. Saying that the wall clock is the same gives dates. */
static void start(usp_view *view)
{
    packet made;
    if (open_packet(&made, &view->out, 0, -1, STATE_CLEARED, PB_PACKET_INTERNED_DATA))
        close_packet(&made);
    if (view->earliest < YEAR_2001 ||
        !open_packet(&made, &view->out, 0, -1, 0, PB_PACKET_CLOCK_SNAPSHOT))
        return;
    static const unsigned clocks[] = {BOOTTIME_CLOCK, REALTIME_CLOCK};
    for (size_t i = 0; i < USP_COUNT(clocks); i++) {
        char *clock = pb_put_open(made.at, PB_SNAPSHOT_CLOCK);
        char *at = pb_put_number(clock, PB_CLOCK_ID, clocks[i]);
        at = pb_put_number(at, PB_CLOCK_TIMESTAMP, (uint64_t)view->earliest);
        made.at = pb_put_close(clock, at);
    }
    close_packet(&made);
}

static void finish(usp_view *view)
{
    if (view->origin)
        usp_warn(view->pass, "Perfetto has no negative times, so %lld s were added to all",
                 -(long long)(view->origin / USP_NS_PER_SECOND));
}

/* ---- Tracks ---- */

static void add_row(usp_view *view, usp_row *row)
{
    const usp_view_owner *owner = row->owner;
    usp_text name = usp_view_row_name(view, row, !owner->id);
    packet made;
    if (row->uuid == owner->uuid ||
        !open_packet(&made, &view->out, name.size, -1, 0, PB_PACKET_TRACK_DESCRIPTOR))
        return;
    made.at = pb_put_text(pb_put_number(made.at, PB_TRACK_UUID, row->uuid), PB_TRACK_NAME, name);
    if (owner->id)
        made.at = pb_put_number(made.at, PB_TRACK_PARENT_UUID, owner->uuid);
    if (row->track && row->track->shape == USP_COUNTER) {
        char *counter = pb_put_open(made.at, PB_TRACK_COUNTER);
        unsigned unit = counter_units[row->track->values[0].unit];
        made.at =
            pb_put_close(counter, unit ? pb_put_number(counter, PB_COUNTER_UNIT, unit) : counter);
    }
    close_packet(&made);
}

/* A descriptor cannot be corrected, and a thread's process may be learnt late, so each comes when
 * its owner is gone. Their time sorts them before all that they own, which is how Perfetto tells
 * two threads with one ID apart. It takes the last thread that a sequence describes for the writer
 * of the sequence's events, so they have a sequence of their own. */
static void describe(usp_view *view, const usp_view_owner *owner)
{
    usp_text name = usp_view_owner_name(view, owner);
    packet made;
    if (!open_packet_on(PB_OWNER_SEQUENCE, &made, &view->out, name.size,
                        USP_MAX(owner->first_time - 1, 0), 0, PB_PACKET_TRACK_DESCRIPTOR))
        return;
    char *at = pb_put_number(made.at, PB_TRACK_UUID, owner->uuid);
    char *inner = at = pb_put_open(at, owner->thread ? PB_TRACK_THREAD : PB_TRACK_PROCESS);
    if (owner->thread)
        at = pb_put_number(at, PB_THREAD_PID, (uint64_t)owner->parent->id);
    at = pb_put_number(at, owner->thread ? PB_THREAD_TID : PB_PROCESS_PID, (uint64_t)owner->id);
    if (name.size)
        at = pb_put_text(at, owner->thread ? PB_THREAD_NAME : PB_PROCESS_NAME, name);
    made.at = pb_put_close(inner, at);
    close_packet(&made);
}

/* ---- Events ---- */

USP_INLINE char *put_event_head(char *at, unsigned type, const usp_row *row)
{
    return pb_put_number(pb_put_number(at, PB_EVENT_TYPE, type), PB_EVENT_TRACK_UUID, row->uuid);
}

USP_INLINE void add_named(usp_view *view, usp_buffer *out, unsigned type, const usp_slice *slice)
{
    need_name(view, slice->name, PB_INTERNED_EVENT_NAME);
    usp_text arguments = slice->arguments;
    packet made;
    if (!open_packet(&made, out, arguments.size, slice->begin, NEEDS_STATE, PB_PACKET_TRACK_EVENT))
        return;
    made.at = put_event_head(made.at, type, slice->row);
    made.at = pb_put_number(made.at, PB_EVENT_NAME_IID, slice->name->number);
    if (USP_UNLIKELY(slice->arrow)) {
        made.at =
            pb_put_tag(made.at, slice->arrow > 0 ? PB_EVENT_FLOW_ID : PB_EVENT_TERMINATING_FLOW_ID,
                       PB_FIXED64);
        usp_store_le64(made.at, (uint64_t)llabs(slice->arrow));
        made.at += sizeof(uint64_t);
    }
    if (arguments.size)
        made.at = mempcpy(made.at, arguments.bytes, arguments.size);
    close_packet(&made);
}

static void begin(usp_view *view, usp_buffer *out, const usp_slice *slice)
{
    add_named(view, out, SLICE_BEGIN, slice);
}

static void instant(usp_view *view, const usp_slice *slice)
{
    add_named(view, &view->out, INSTANT, slice);
}

static void end(usp_buffer *out, const usp_slice *slice)
{
    packet made;
    if (!open_packet(&made, out, 0, slice->end, 0, PB_PACKET_TRACK_EVENT))
        return;
    made.at = put_event_head(made.at, SLICE_END, slice->row);
    close_packet(&made);
}

static void level(usp_view *view, const usp_row *row, int64_t time, int64_t value)
{
    packet made;
    if (!open_packet(&made, &view->out, 0, time, 0, PB_PACKET_TRACK_EVENT))
        return;
    made.at = put_event_head(made.at, COUNTER, row);
    made.at = pb_put_number(made.at, PB_EVENT_COUNTER_VALUE, (uint64_t)value);
    close_packet(&made);
}

/* ---- Arguments ---- */

/* Gives where the value goes, with room for it, or NULL. */
USP_INLINE char *open_annotation(usp_view *view, usp_view_name *key, size_t text_size, char **start)
{
    if (key)
        need_name(view, key, PB_INTERNED_ANNOTATION_NAME);
    char *at = usp_buffer_reserve(&view->arguments, 3 * PB_FIELD_ROOM + text_size);
    if (!at)
        return NULL;
    enum pb_field field = key ? PB_ANNOTATION_ENTRY : PB_ANNOTATION_ELEMENT;
    *start = at = pb_put_open(at, view->argument_depth ? field : PB_EVENT_ANNOTATION);
    return key ? pb_put_number(at, PB_ANNOTATION_NAME_IID, key->number) : at;
}

static void add_value(usp_view *view, usp_view_name *key, const unspool_value *value)
{
    bool is_text = value->kind == UNSPOOL_STRING;
    char *start, *at = open_annotation(view, key, is_text ? value->size : 0, &start);
    if (!at)
        return;
    if (is_text) {
        at = pb_put_text(at, PB_ANNOTATION_STRING, (usp_text){value->as.bytes, value->size});
    } else if (value->kind == UNSPOOL_FLOAT) {
        at = pb_put_tag(at, PB_ANNOTATION_DOUBLE, PB_FIXED64);
        usp_store_le64(at, value->as.u);
        at += sizeof(uint64_t);
    } else if (value->kind == UNSPOOL_BOOLEAN) {
        at = pb_put_number(at, PB_ANNOTATION_BOOL, value->as.u != 0);
    } else if (value->kind == UNSPOOL_SIGNED) {
        at = pb_put_number(at, PB_ANNOTATION_INT, value->as.u);
    } else if (value->type->base == 16) {
        at = pb_put_number(at, PB_ANNOTATION_POINTER, value->as.u);
    } else {
        at = pb_put_number(at, PB_ANNOTATION_UINT, value->as.u);
    }
    usp_buffer_commit(&view->arguments, pb_put_close(start, at));
}

static size_t open_group(usp_view *view, usp_view_name *key, bool is_array)
{
    (void)is_array;
    char *start, *at = open_annotation(view, key, 0, &start);
    view->argument_depth++;
    if (!at)
        return 0;
    usp_buffer_commit(&view->arguments, at);
    return (size_t)(start - view->arguments.data);
}

static void close_group(usp_view *view, size_t opened, bool is_array)
{
    (void)is_array;
    usp_buffer *arguments = &view->arguments;
    char *at = usp_buffer_reserve(arguments, PB_FIELD_ROOM);
    view->argument_depth--;
    if (at && opened)
        usp_buffer_commit(arguments, pb_put_close(arguments->data + opened, at));
}

const usp_view_format usp_perfetto_format = {
    .has_scheduler = true,
    .start = start,
    .finish = finish,
    .add_row = add_row,
    .describe = describe,
    .begin = begin,
    .end = end,
    .instant = instant,
    .level = level,
    .value = add_value,
    .open = open_group,
    .close = close_group,
};
