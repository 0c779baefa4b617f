#include "export/text/stamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

static uint64_t magnitude(int64_t time)
{
    return time < 0 ? -(uint64_t)time : (uint64_t)time;
}

static char *put_seconds(char *out, char sign, uint64_t ns)
{
    *out = sign;
    out = usp_put_unsigned(out + (sign != 0), ns / USP_NS_PER_SECOND);
    *out++ = '.';
    return usp_put_nanoseconds(out, (uint32_t)(ns % USP_NS_PER_SECOND));
}

/* Writes the part of a time that comes before its nanoseconds. */
static char *put_whole_seconds(char *out, const unspool_print_options *options, uint64_t seconds)
{
    time_t time = (time_t)seconds;
    struct tm parts;
    if (options->clock_seconds || !(options->clock_gmt ? gmtime_r : localtime_r)(&time, &parts))
        return stpcpy(usp_put_unsigned(out, seconds), ".");
    return out + strftime(out, USP_LITERAL_BLOCK,
                          options->clock_date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.", &parts);
}

void usp_stamper_init(usp_stamper *stamper, const usp_style *style)
{
    const usp_palette *colors = &style->colors;
    *stamper = (usp_stamper){.style = style, .second = -1};
    bool has_delta = !style->options.no_delta;
    if (style->options.names & UNSPOOL_NAMES_HEADER) {
        snprintf(stamper->opening, sizeof stamper->opening, "%stimestamp%s = %s", colors->name,
                 colors->reset, colors->time);
        snprintf(stamper->middle, sizeof stamper->middle, has_delta ? "%s, %sdelta%s = " : "%s",
                 colors->reset, colors->name, colors->reset);
    } else {
        snprintf(stamper->opening, sizeof stamper->opening, "[%s", colors->time);
        snprintf(stamper->middle, sizeof stamper->middle, "%s] %s", colors->reset,
                 has_delta ? "(" : "");
        snprintf(stamper->closing, sizeof stamper->closing, "%s", has_delta ? ") " : "");
    }
    stamper->before_seconds = strlen(stamper->opening);
    stamper->middle_size = strlen(stamper->middle);
    stamper->closing_size = strlen(stamper->closing);
}

static char *put_time(usp_stamper *stamper, char *out, const unspool_event *event)
{
    const unspool_print_options *options = &stamper->style->options;
    usp_literal bare = {stamper->opening, stamper->before_seconds};
    if (options->clock_cycles)
        return usp_put_padded(usp_put_literal(out, bare), event->cycles, 10, 20);
    uint64_t ns = magnitude(event->time);
    /* Babeltrace shows only the first negative time as such, unless it is asked for seconds. */
    if (event->time < 0 && (options->clock_seconds || !stamper->history.has_shown_negative)) {
        stamper->history.has_shown_negative = true;
        return put_seconds(usp_put_literal(out, bare), '-', ns);
    }
    int64_t second = (int64_t)(ns - ns % USP_NS_PER_SECOND);
    if (second != stamper->second) {
        char *end = put_whole_seconds(stamper->opening + stamper->before_seconds, options,
                                      ns / USP_NS_PER_SECOND);
        stamper->opening_size = (size_t)(end - stamper->opening);
        stamper->second = second;
    }
    /* The last possible second is shortened, so that UNSPOOL_NO_TIME, which follows it as an
     * unsigned number, is not taken to lie in it. */
    uint64_t span = USP_MIN((uint64_t)(INT64_MAX - second), (uint64_t)USP_NS_PER_SECOND);
    stamper->quick_span = options->no_delta ? 0 : span;
    out = usp_put_literal(out, (usp_literal){stamper->opening, stamper->opening_size});
    return usp_put_nanoseconds(out, (uint32_t)(ns % USP_NS_PER_SECOND));
}

static char *put_delta(const usp_stamper *stamper, char *out, const unspool_event *event)
{
    const usp_stamp_history *before = &stamper->history;
    bool in_cycles = stamper->style->options.clock_cycles;
    if (before->time == UNSPOOL_NO_TIME)
        return stpcpy(out, in_cycles ? "+????????????" : "+?.?????????");
    bool goes_back = in_cycles ? event->cycles < before->cycles : event->time < before->time;
    uint64_t step =
        in_cycles ? event->cycles - before->cycles : (uint64_t)event->time - (uint64_t)before->time;
    char sign = goes_back ? '-' : '+';
    *out = sign;
    step = goes_back ? -step : step;
    return in_cycles ? usp_put_padded(out + 1, step, 10, 12) : put_seconds(out, sign, step);
}

static char *put_json_time(char *out, int64_t time)
{
    if (time == UNSPOOL_NO_TIME)
        return USP_PUT(out, "{\"ts\":null,\"time\":null");
    out = usp_put_signed(USP_PUT(out, "{\"ts\":"), time);
    out = USP_PUT(out, ",\"time\":\"");
    out = put_seconds(out, time < 0 ? '-' : 0, magnitude(time));
    return USP_PUT(out, "\"");
}

char *usp_put_any_stamp(usp_stamper *stamper, char *out, const unspool_event *event)
{
    if (stamper->style->json)
        return put_json_time(out, event->time);
    if (event->time == UNSPOOL_NO_TIME)
        return out;
    out = put_time(stamper, out, event);
    out = usp_put_literal(out, (usp_literal){stamper->middle, stamper->middle_size});
    if (!stamper->style->options.no_delta)
        out = put_delta(stamper, out, event);
    stamper->history.time = event->time;
    stamper->history.cycles = event->cycles;
    return usp_put_literal(out, (usp_literal){stamper->closing, stamper->closing_size});
}

static void append_loss_time(usp_buffer *text, const unspool_print_options *options, int64_t time)
{
    char *out = usp_buffer_reserve(text, USP_STAMP_ROOM);
    uint64_t ns = magnitude(time);
    if (out && time < 0)
        usp_buffer_commit(text, put_seconds(out, '-', ns));
    else if (out)
        usp_buffer_commit(
            text, usp_put_nanoseconds(put_whole_seconds(out, options, ns / USP_NS_PER_SECOND),
                                      (uint32_t)(ns % USP_NS_PER_SECOND)));
}

static void append_loss_place(usp_buffer *line, const unspool_stream_info *stream)
{
    const unspool_source_info *trace = &stream->source->info;
    usp_append_format(line, " in trace \"%s\" ", trace->name);
    if (trace->uid)
        usp_append_format(line, "(UID: %s)", trace->uid);
    else
        usp_append_string(line, "(no UID)");
    usp_append_format(
        line, " within stream \"%s\" (stream class ID: %" PRIu64 ", stream ID: %" PRIu64 ")",
        stream->name, stream->class_id, stream->id);
}

char *unspool_loss_text(const unspool_notice *loss, const unspool_print_options *options,
                        char *text, size_t size)
{
    unspool_print_options own;
    usp_copy_options(&own, sizeof own, options, NULL);
    tzset();
    usp_buffer line = {0}, shown = {0};
    const char *noun = loss->kind == UNSPOOL_NOTICE_LOST_PACKETS ? "packet" : "event";
    if (loss->count)
        usp_append_format(&line, "WARNING: Tracer discarded %" PRIu64 " %s%s ", loss->count, noun,
                          loss->count == 1 ? "" : "s");
    else
        usp_append_format(&line, "WARNING: Tracer discarded an unknown number of %ss ", noun);
    if (loss->begin == UNSPOOL_NO_TIME) {
        usp_append_string(&line, "(unknown time range)");
    } else {
        usp_append_string(&line, "between [");
        append_loss_time(&line, &own, loss->begin);
        usp_append_string(&line, "] and [");
        append_loss_time(&line, &own, loss->end);
        usp_append_char(&line, ']');
    }
    if (loss->stream)
        append_loss_place(&line, &loss->stream->info);
    usp_append_char(&line, '.');
    usp_append_printable(&shown, line.data, line.size);
    usp_buffer_free(&line);
    return usp_buffer_move_to(&shown, text, size);
}
