/* Random traces read back as they were written. `test_property FIRST COUNT` tries other seeds.
 * A failure leaves its trace in the folder that it names. */
#include <json_object.h>
#include <json_tokener.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>
#include <unspool/print.h>

#include "sample.h"

#include <cmocka.h>

static unsigned first_seed = 1, seed_count = 250;

/* A sample on disk. */
typedef struct trial {
    sample sample;
    unsigned seed;
    char folder[PATH_MAX];
    size_t jobs;
} trial;

static const char *const stream_names[MAX_STREAMS] = {"stream_0", "stream_1", "stream_2"};

static void same(const trial *t, size_t event, const char *what, const char *got,
                 const char *wanted)
{
    if (strcmp(got, wanted) != 0) {
        fprintf(stderr, "     got: %s\n  wanted: %s\n", got, wanted);
        fail_msg("seed %u in %s with %zu jobs, event %zu: %s", t->seed, t->folder, t->jobs, event,
                 what);
    }
}

static void same_count(const trial *t, const char *what, size_t got, size_t wanted)
{
    if (got != wanted)
        fail_msg("seed %u in %s with %zu jobs: %zu %s, not %zu", t->seed, t->folder, t->jobs, got,
                 what, wanted);
}

static void succeed(const trial *t, unspool_status status, const unspool_error *error)
{
    char text[2048];
    if (status < 0)
        fail_msg("seed %u in %s: %s", t->seed, t->folder,
                 unspool_error_text(error, text, sizeof text));
}

static const char *path_of(trial *t, const char *name)
{
    return usp_arena_format(&t->sample.arena, "%s/%s", t->folder, name);
}

static void save(trial *t, const char *name, const usp_buffer *content)
{
    FILE *file = fopen(path_of(t, name), "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content->data, 1, content->size, file), content->size);
    assert_int_equal(fclose(file), 0);
}

static void save_metadata(trial *t, void (*describe)(const sample *, usp_buffer *))
{
    usp_buffer text = {0};
    describe(&t->sample, &text);
    save(t, "metadata", &text);
    usp_buffer_free(&text);
}

static void begin_trial(trial *t, unsigned seed, size_t fewest_streams)
{
    *t = (trial){.seed = seed, .sample = {.random = seed, .fits_tsdl = seed % 2}};
    sample *s = &t->sample;
    const char *scratch = getenv("TMPDIR");
    snprintf(t->folder, sizeof t->folder, "%s/unspool-XXXXXX", scratch ? scratch : "/tmp");
    assert_non_null(mkdtemp(t->folder));
    make_layout(s);
    s->stream_count = fewest_streams + random_below(s, MAX_STREAMS + 1 - fewest_streams);
    /* A few are long enough to be shared out among threads. */
    encode_streams(s, seed % 49 ? 1 + random_below(s, 30) : 3000);
    for (size_t i = 0; i < s->stream_count; i++)
        save(t, stream_names[i], &s->streams[i]);
}

static void end_trial(trial *t)
{
    for (size_t i = 0; i < t->sample.stream_count; i++)
        unlink(path_of(t, stream_names[i]));
    unlink(path_of(t, "metadata"));
    rmdir(t->folder);
    free_sample(&t->sample);
}

static void refuse_notice(void *context, const unspool_notice *notice)
{
    const trial *t = context;
    fail_msg("seed %u in %s: %s", t->seed, t->folder, notice->message);
}

static unspool_trace *open_trial(trial *t, unspool_notice_fn *on_notice)
{
    unspool_open_options options = {
        .size = sizeof options, .jobs = t->jobs, .on_notice = on_notice, .context = t};
    unspool_trace *trace;
    unspool_error error;
    succeed(t, unspool_open(&(const char *){t->folder}, 1, &options, &trace, &error), &error);
    return trace;
}

static void append_value(usp_buffer *out, const unspool_value *value)
{
    char text[256];
    if (value->kind == UNSPOOL_SIGNED) {
        usp_append_format(out, "%" PRId64, value->as.i);
    } else if (value->kind == UNSPOOL_BOOLEAN) {
        usp_append_string(out, value->as.u ? "true" : "false");
    } else if (value->kind == UNSPOOL_FLOAT) {
        usp_append_format(out, "%a", value->as.f);
    } else if (value->kind == UNSPOOL_STRING) {
        unspool_value_text(value, text, sizeof text);
        usp_append_format(out, "'%s'", text);
    } else if (value->kind == UNSPOOL_BLOB) {
        for (size_t i = 0; i < value->size; i++)
            usp_append_format(out, "%02x", ((const uint8_t *)value->as.bytes)[i]);
    } else {
        usp_append_format(out, "%" PRIu64, value->kind == UNSPOOL_STRUCT ? 0 : value->as.u);
    }
    for (size_t i = 0; value->kind < UNSPOOL_FLOAT && unspool_value_label(value, i); i++)
        usp_append_format(out, "|%s", unspool_value_label(value, i));
}

static void visit_value(void *out, const char *name, const unspool_value *value)
{
    if (name)
        usp_append_format(out, "%s=", name);
    append_value(out, value);
    usp_append_string(out, value->kind >= UNSPOOL_STRUCT ? "( " : " ");
}

static void visit_leave(void *out, const unspool_type *type)
{
    (void)type;
    usp_append_string(out, ") ");
}

static void check_event(const trial *t, size_t index, const unspool_event *event)
{
    const expected_event *wanted = &t->sample.events.items[index];
    const unspool_class *event_class = unspool_event_class(event);
    same_count(t, "as the class ID", unspool_class_describe(event_class)->id,
               t->sample.ids[wanted->class_index]);
    same_count(t, "as the time", (size_t)unspool_event_time(event),
               t->sample.has_clock ? wanted->time : (size_t)UNSPOOL_NO_TIME);

    usp_buffer got = {0};
    unspool_visitor visitor = {sizeof visitor, visit_value, visit_leave, &got};
    for (unspool_scope scope = UNSPOOL_SCOPE_PACKET; scope <= UNSPOOL_SCOPE_PAYLOAD; scope++) {
        unspool_visit_scope(event, scope, &visitor);
        if (scope == UNSPOOL_SCOPE_PACKET && got.size == strlen("0( ) "))
            got.size = 0;
    }
    same(t, index, "the visits", usp_buffer_string(&got), wanted->visits);

    for (const probe *p = wanted->probes; p < wanted->probes + wanted->probe_count; p++) {
        unspool_value value;
        got.size = 0;
        if (unspool_read(event, unspool_class_field(event_class, p->path), &value))
            append_value(&got, &value);
        else
            usp_append_string(&got, "absent");
        same(t, index, p->path, usp_buffer_string(&got), p->value ? p->value : "absent");
    }
    usp_buffer_free(&got);
}

static size_t next_outside(const sample *s, size_t index, size_t stream)
{
    while (index < s->events.count && s->events.items[index].stream == stream)
        index++;
    return index;
}

/* Checks every event but those of the stream `damaged`, which is MAX_STREAMS for none. */
static void check_cursor(trial *t, unspool_trace *trace, size_t damaged)
{
    const sample *s = &t->sample;
    unspool_selection selection = {.size = sizeof selection,
                                   .on_notice = damaged < MAX_STREAMS ? NULL : refuse_notice,
                                   .context = t};
    unspool_cursor *cursor;
    unspool_error error;
    succeed(t, unspool_cursor_open(trace, &selection, &cursor, &error), &error);
    const unspool_batch *batch;
    unspool_status status;
    size_t next = next_outside(s, 0, damaged);
    while ((status = unspool_cursor_next(cursor, -1, &batch, &error)) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++) {
            const char *path =
                unspool_stream_describe(unspool_event_stream(batch->events[i]))->name;
            const char *name = strrchr(path, '/') + 1;
            if (damaged < MAX_STREAMS && strcmp(name, stream_names[damaged]) == 0)
                continue;
            same(t, next, "the stream", name,
                 next < s->events.count ? stream_names[s->events.items[next].stream] : "the end");
            check_event(t, next, batch->events[i]);
            next = next_outside(s, next + 1, damaged);
        }
    }
    succeed(t, status, &error);
    same_count(t, "events", next, s->events.count);
    unspool_cursor_close(cursor);
}

static int collect(void *out, const void *bytes, size_t size)
{
    usp_append(out, bytes, size);
    return 0;
}

static void check_json_line(const trial *t, size_t index, const char *line)
{
    const expected_event *event = &t->sample.events.items[index];
    json_object *got = json_tokener_parse(line), *wanted = json_tokener_parse(event->json);
    assert_non_null(wanted);
    json_object_object_add(
        wanted, "ts", t->sample.has_clock ? json_object_new_int64((int64_t)event->time) : NULL);
    static const char *const unchecked[] = {"time", "trace", "stream"};
    for (size_t i = 0; got && i < USP_COUNT(unchecked); i++)
        json_object_object_del(got, unchecked[i]);
    if (!json_object_equal(got, wanted))
        same(t, index, "the JSON", line, json_object_to_json_string_ext(wanted, 0));
    json_object_put(got);
    json_object_put(wanted);
}

static void check_print(trial *t, unspool_trace *trace, unspool_print_format format)
{
    unspool_print_options options = {
        .size = sizeof options, .format = format, .clock_cycles = true, .no_delta = true};
    usp_buffer out = {0};
    unspool_error error;
    succeed(t, unspool_print(trace, NULL, &options, collect, &out, &error), &error);
    usp_buffer_string(&out);
    size_t count = 0;
    for (char *line = out.data, *end; (end = strchr(line, '\n')); line = end + 1, count++) {
        *end = '\0';
        if (count < t->sample.events.count && format == UNSPOOL_PRINT_TEXT)
            same(t, count, "the text", line, t->sample.events.items[count].text);
        else if (count < t->sample.events.count)
            check_json_line(t, count, line);
    }
    same_count(t, "lines", count, t->sample.events.count);
    usp_buffer_free(&out);
}

static void check_reading(trial *t, void (*describe)(const sample *, usp_buffer *), size_t jobs)
{
    t->jobs = jobs;
    save_metadata(t, describe);
    unspool_trace *trace = open_trial(t, refuse_notice);
    check_cursor(t, trace, MAX_STREAMS);
    check_print(t, trace, UNSPOOL_PRINT_TEXT);
    check_print(t, trace, UNSPOOL_PRINT_JSONL);
    unspool_close(trace);
}

static void values_come_back_equal(void **state)
{
    (void)state;
    for (unsigned seed = first_seed; seed < first_seed + seed_count; seed++) {
        trial t;
        begin_trial(&t, seed, 1);
        check_reading(&t, describe_as_json, 1);
        check_reading(&t, t.sample.fits_tsdl ? describe_as_tsdl : describe_as_json, 2 + seed % 3);
        end_trial(&t);
    }
}

static void damage(sample *s, usp_buffer *stream)
{
    for (unsigned blows = 1 + random_below(s, 3); blows && stream->size; blows--) {
        size_t at = random_below(s, one_in(s, 4) ? USP_MIN(stream->size, 48) : stream->size);
        size_t size = 1 + random_below(s, USP_MIN(stream->size - at, 64));
        uint8_t *bytes = (uint8_t *)stream->data + at;
        switch (random_below(s, 5)) {
        case 0:
            *bytes ^= (uint8_t)(1u << random_below(s, 8));
            break;
        case 1:
            memset(bytes, one_in(s, 2) ? 0 : 0xFF, size);
            break;
        case 2:
            for (size_t i = 0; i < size; i++)
                bytes[i] = (uint8_t)random_bits(s);
            break;
        case 3:
            stream->size -= size;
            memmove(bytes, bytes + size, stream->size - at);
            break;
        default:
            stream->size = at;
        }
    }
}

static void damage_stays_in_its_stream(void **state)
{
    (void)state;
    for (unsigned seed = first_seed; seed < first_seed + seed_count; seed++) {
        trial t;
        begin_trial(&t, seed, 2);
        sample *s = &t.sample;
        size_t damaged = random_below(s, s->stream_count);
        damage(s, &s->streams[damaged]);
        save(&t, stream_names[damaged], &s->streams[damaged]);
        save_metadata(&t, s->fits_tsdl ? describe_as_tsdl : describe_as_json);
        t.jobs = 1 + seed % 3;
        unspool_trace *trace = open_trial(&t, NULL);
        check_cursor(&t, trace, damaged);
        unspool_close(trace);
        end_trial(&t);
    }
}

int main(int argument_count, char **arguments)
{
    if (argument_count == 3) {
        first_seed = (unsigned)strtoul(arguments[1], NULL, 10);
        seed_count = (unsigned)strtoul(arguments[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_come_back_equal),
                                       cmocka_unit_test(damage_stays_in_its_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
