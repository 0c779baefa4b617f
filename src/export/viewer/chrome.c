/* The Trace Event format: JSON, one event a line. It has rows only for threads, so CPUs, streams
 * and a thread's further rows get threads with made-up IDs. */
#include <stdlib.h>

#include "base/json.h"
#include "export/viewer/view.h"

#define EVENT_ROOM (256 + USP_DIGITS_ROOM) /* but for its name and arguments */

/* To a viewer, one thread ID in two processes is two threads. So while a thread's process is
 * unknown, its events have a blank for it: a byte that JSON never holds, and the thread's address.
 */
#define BLANK '\1'
#define BLANK_SIZE 10 /* the digits of the largest ID */

static void add_name_to(usp_json *events, const char *what, int32_t pid, int32_t tid, usp_text name)
{
    usp_json_new_line(events);
    usp_json_open(events, NULL, '{');
    usp_json_text(events, "ph", "M");
    usp_json_text(events, "name", what);
    usp_json_signed(events, "pid", pid);
    usp_json_signed(events, "tid", tid);
    usp_json_open(events, "args", '{');
    usp_json_string(events, "name", name.bytes, name.size);
    usp_json_close(events, '}');
    usp_json_close(events, '}');
}

static void add_name(usp_buffer *out, const char *what, int32_t pid, int32_t tid, usp_text name)
{
    if (name.size)
        add_name_to(&(usp_json){.out = out, .follows = true}, what, pid, tid, name);
}

/* Writes a first event, so that every other one can begin with a comma. */
static void start(usp_view *view)
{
    static const char name[] = "CPUs and streams";
    usp_json json = {.out = &view->out};
    usp_json_open(&json, NULL, '{');
    usp_json_open(&json, "traceEvents", '[');
    add_name_to(&json, "process_name", USP_VIEW_OTHER_ID, USP_VIEW_OTHER_ID,
                (usp_text){name, sizeof name - 1});
}

static void finish(usp_view *view)
{
    usp_json json = {.out = &view->out};
    usp_json_new_line(&json);
    usp_json_close(&json, ']');
    usp_json_text(&json, "displayTimeUnit", "ns");
    usp_json_open(&json, "otherData", '{');
    usp_json_digits(&json, "origin_ns", (uint64_t)view->origin, true);
    usp_json_close(&json, '}');
    usp_json_close(&json, '}');
    usp_append_char(&view->out, '\n');
}

static void add_row(usp_view *view, usp_row *row)
{
    const usp_view_owner *owner = row->owner;
    const usp_track *track = row->track;
    bool apart = !owner->id || (track && track != view->syscall_track && track != &usp_pair_track &&
                                track->shape != USP_COUNTER);
    row->id = apart ? USP_VIEW_OTHER_ID - ++view->made_up_ids : owner->id;
    if (!owner->thread && apart)
        add_name(&view->out, "thread_name", owner->id ? owner->id : USP_VIEW_OTHER_ID, row->id,
                 usp_view_row_name(view, row, true));
}

static void name_thread_in(usp_view *view, const usp_view_owner *thread,
                           const usp_view_owner *process)
{
    add_name(&view->out, "thread_name", process->id, thread->id, usp_view_owner_name(view, thread));
    for (const usp_row *row = thread->rows; row; row = row->next) {
        if (row->id != thread->id)
            add_name(&view->out, "thread_name", process->id, row->id,
                     usp_view_row_name(view, row, true));
    }
}

static void describe(usp_view *view, const usp_view_owner *owner)
{
    if (!owner->thread) {
        add_name(&view->out, "process_name", owner->id, owner->id,
                 usp_view_owner_name(view, owner));
        return;
    }
    if (owner->former_parent)
        name_thread_in(view, owner, owner->former_parent);
    name_thread_in(view, owner, owner->parent);
}

/* ---- Processes ---- */

USP_INLINE char *put_process(usp_view *view, char *out, usp_view_owner *owner)
{
    usp_view_owner *process = owner->thread ? usp_view_parent(view, owner) : owner;
    if (!process || !process->id)
        return usp_put_signed(out, USP_VIEW_OTHER_ID);
    usp_view_touch(process, owner->first_time);
    return usp_put_signed(out, process->id);
}

USP_INLINE bool awaits_process(const usp_view_owner *owner)
{
    return !owner->parent && owner->thread && !owner->thread->process;
}

static char *put_blank(usp_view *view, char *out, void *thread)
{
    memset(out, BLANK, BLANK_SIZE);
    memcpy(out + 1, (const void *)&thread, sizeof thread);
    ((usp_view_owner *)thread)->is_awaited = true;
    view->blanks++;
    return out + BLANK_SIZE;
}

static size_t settle(usp_view *view, size_t may_keep)
{
    char *start = view->out.data;
    size_t size = view->out.size;
    for (size_t done = 0; view->blanks && done < size; view->blanks--) {
        char *blank = memchr(start + done, BLANK, size - done);
        if (!blank)
            break;
        done = (size_t)(blank - start);
        void *thread;
        memcpy((void *)&thread, blank + 1, sizeof thread);
        if (awaits_process(thread) && size - done <= may_keep)
            return done;
        char digits[USP_DIGITS_ROOM];
        size_t count = (size_t)(put_process(view, digits, thread) - digits);
        memset(mempcpy(blank, digits, count), ' ', BLANK_SIZE - count);
        done += BLANK_SIZE;
    }
    return size;
}

/* ---- Events. There are millions, so their keys are literals and their names come quoted. ---- */

USP_INLINE char *put_microseconds(char *out, int64_t ns)
{
    out = USP_PUT(usp_put_unsigned(out, (uint64_t)ns / 1000), ".");
    return usp_put_three_digits(out, (uint32_t)((uint64_t)ns % 1000));
}

USP_INLINE char *put_place(usp_view *view, char *out, const usp_row *row, int64_t time)
{
    out = USP_PUT(out, ",\"pid\":");
    out = awaits_process(row->owner) ? put_blank(view, out, row->owner)
                                     : put_process(view, out, row->owner);
    out = usp_put_signed(USP_PUT(out, ",\"tid\":"), row->id);
    return put_microseconds(USP_PUT(out, ",\"ts\":"), time);
}

USP_INLINE void add_event(usp_view *view, usp_buffer *buffer, const usp_slice *slice,
                          bool is_instant)
{
    usp_text name = slice->name->quoted, arguments = slice->arguments;
    char *out = usp_buffer_reserve(buffer, EVENT_ROOM + name.size + arguments.size);
    if (!out)
        return;
    out = is_instant ? USP_PUT(out, ",\n{\"ph\":\"i\",\"s\":\"t\",\"name\":")
                     : USP_PUT(out, ",\n{\"ph\":\"X\",\"name\":");
    out = put_place(view, mempcpy(out, name.bytes, name.size), slice->row, slice->begin);
    if (!is_instant)
        out = put_microseconds(USP_PUT(out, ",\"dur\":"), slice->end - slice->begin);
    if (USP_UNLIKELY(slice->arrow)) {
        out = usp_put_hexadecimal(USP_PUT(out, ",\"bind_id\":\"0x"), (uint64_t)llabs(slice->arrow));
        out = slice->arrow > 0 ? USP_PUT(out, "\",\"flow_out\":true")
                               : USP_PUT(out, "\",\"flow_in\":true");
    }
    if (arguments.size) {
        out = mempcpy(USP_PUT(out, ",\"args\":{"), arguments.bytes, arguments.size - 1);
        *out++ = '}';
    }
    *out++ = '}';
    usp_buffer_commit(buffer, out);
}

/* The slices of a thread must nest, and those of two kinds need not: a pair may outlast the
 * function that begins it, and the clocks of the kernel's tracer and of a program's differ a
 * little. */
USP_INLINE bool may_overlap(const usp_view *view, const usp_row *row)
{
    return (row->track && row->track == view->syscall_track && view->has_calls) ||
           (row->track == &usp_pair_track && (view->has_calls || view->has_syscalls));
}

static void begin(usp_view *view, usp_buffer *out, const usp_slice *slice)
{
    usp_row *row = slice->row;
    if (row->id == row->owner->id && may_overlap(view, row))
        row->id = USP_VIEW_OTHER_ID - ++view->made_up_ids;
    add_event(view, out, slice, false);
}

/* Only slices take arrows. */
static void instant(usp_view *view, const usp_slice *slice)
{
    add_event(view, &view->out, slice, !slice->arrow);
}

/* Counters belong to a process, so any other's is told apart by an ID. */
static void level(usp_view *view, const usp_row *row, int64_t time, int64_t value)
{
    const usp_view_owner *owner = row->owner;
    const usp_view_name *name = usp_view_name_of(view, row->track->title);
    const usp_view_name *key = usp_view_name_of(view, row->track->values[0].name);
    const usp_view_name *place =
        owner->id || !owner->name ? NULL : usp_view_name_of(view, owner->name);
    char *out = name && key ? usp_buffer_reserve(&view->out, EVENT_ROOM + name->quoted.size +
                                                                 key->quoted.size +
                                                                 (place ? place->quoted.size : 0))
                            : NULL;
    if (!out)
        return;
    out =
        mempcpy(USP_PUT(out, ",\n{\"ph\":\"C\",\"name\":"), name->quoted.bytes, name->quoted.size);
    out = put_place(view, out, row, time);
    if (place)
        out = mempcpy(USP_PUT(out, ",\"id\":"), place->quoted.bytes, place->quoted.size);
    else if (owner->thread)
        out = USP_PUT(usp_put_signed(USP_PUT(out, ",\"id\":\""), row->id), "\"");
    out = mempcpy(USP_PUT(out, ",\"args\":{"), key->quoted.bytes, key->quoted.size);
    usp_buffer_commit(&view->out, USP_PUT(usp_put_signed(USP_PUT(out, ":"), value), "}}"));
}

/* ---- Arguments, each with a comma after it ---- */

USP_INLINE char *put_key(usp_view *view, const usp_view_name *key, size_t room)
{
    char *out = usp_buffer_reserve(&view->arguments, (key ? key->quoted.size + 1 : 0) + room);
    return out && key ? USP_PUT(mempcpy(out, key->quoted.bytes, key->quoted.size), ":") : out;
}

static char *put_integer(char *out, const unspool_value *value)
{
    bool is_signed = value->kind == UNSPOOL_SIGNED;
    if (!is_signed && value->type->base == 16)
        return USP_PUT(usp_put_hexadecimal(USP_PUT(out, "\"0x"), value->as.u), "\"");
    return usp_put_json_integer(out, value->as.u, is_signed, USP_JSON_SAFE_INTEGER);
}

static void add_value(usp_view *view, usp_view_name *key, const unspool_value *value)
{
    bool is_text = value->kind == UNSPOOL_STRING;
    char *out = put_key(view, key, 8 + (is_text ? 6 * value->size : USP_DIGITS_ROOM));
    if (!out)
        return;
    if (is_text)
        out = usp_put_json(out, value->as.bytes, value->size);
    else if (value->kind == UNSPOOL_FLOAT)
        out = usp_put_json_float(out, value->as.f, value->type->bits);
    else if (value->kind == UNSPOOL_BOOLEAN)
        out = stpcpy(out, value->as.u ? "true" : "false");
    else
        out = put_integer(out, value);
    usp_buffer_commit(&view->arguments, USP_PUT(out, ","));
}

static size_t open_group(usp_view *view, usp_view_name *key, bool is_array)
{
    char *out = put_key(view, key, 1);
    if (out) {
        *out++ = is_array ? '[' : '{';
        usp_buffer_commit(&view->arguments, out);
    }
    return view->arguments.size;
}

static void close_group(usp_view *view, size_t opened, bool is_array)
{
    view->arguments.size -= view->arguments.size > opened;
    usp_append_string(&view->arguments, is_array ? "]," : "},");
}

const usp_view_format usp_chrome_format = {
    .counts_from_start = true,
    .start = start,
    .finish = finish,
    .add_row = add_row,
    .describe = describe,
    .settle = settle,
    .begin = begin,
    .instant = instant,
    .level = level,
    .value = add_value,
    .open = open_group,
    .close = close_group,
};
