/* However a buffer is cut into jobs, its events are those of one decoder that reads from the start.
 * The traces are random packets between syncs, so that guessed states are often wrong. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#include <unspool/debug_info.h>
#include <unspool/print.h>

#include "formats/coresight/flow/decode.h"
#include "formats/coresight/flow/decoder.h"
#include "formats/coresight/input/scan.h"
#include "model/reels.h"
#include "random.h"
#include "reader/cursor.h"
#include "reader/tally.h"

#define CODE_WORDS 16384

typedef struct kind {
    unspool_protocol protocol;
    unspool_coresight_register setting;
    uint32_t sync_distance, bytes;
    bool is_plain; /* nearly all its packets are a few atoms or an address, as the sprint takes them
                    */
    bool fills_store; /* the recurring store has room for only a few ranges */
    unspool_profile profile;
} kind;

static void put_bytes(usp_buffer *trace, const char *bytes, size_t size)
{
    usp_append(trace, bytes, size);
}

#define PUT(trace, literal) put_bytes(trace, literal, sizeof(literal) - 1)

static void put_sync(usp_buffer *trace, unspool_protocol protocol)
{
    if (cs_is_etm4(protocol))
        PUT(trace, "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x85\0\0\0\0\0\0\0\0\x30");
    else if (protocol == UNSPOOL_PROTOCOL_STM)
        PUT(trace, "\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x0F\x0F\x30");
    else if (protocol == UNSPOOL_PROTOCOL_ITM)
        PUT(trace, "\0\0\0\0\0\x80");
    else
        PUT(trace, "\0\0\0\0\0\x80\x08\0\0\0\0\0");
}

/* Random bytes that parse, and whose addresses mostly stay in the code. */
static void make_trace(usp_buffer *trace, const kind *of, const cs_config *config, uint64_t *seed)
{
    cs_parser parser = {0};
    cs_packet packet;
    for (size_t parsed = 0, next_sync = 0; trace->size < of->bytes;) {
        uint8_t bytes[CS_MAX_PACKET];
        for (size_t i = 0; i < 16; i++)
            bytes[i] = (uint8_t)random_below(seed, 256);
        static const uint8_t plain[] = {0xF7, 0xF7, 0xF7, 0xF6, 0xF6, 0xD9, 0xDB, 0xFC, 0xF7, 0xF6,
                                        0xE9, 0x90, 0x91, 0x92, 0x95, 0x96, 0x9A, 0x9B, 0x9D, 0x9E};
        if (of->is_plain && random_below(seed, 200)) {
            bytes[0] = plain[random_below(seed, trace->size / 512 % 4 ? USP_COUNT(plain) : 11)];
            bytes[2] &= 0x83;
            memset(bytes + 3, 0, bytes[0] > 0x9B ? 6 : 2);
        }
        cs_parser trial = parser;
        if (trace->size >= next_sync) {
            put_sync(trace, of->protocol);
            next_sync = trace->size + random_below(seed, 2 * of->sync_distance);
        } else if (parsed < trace->size || !parser.synced) {
            usp_append(trace, bytes, 1);
        } else if (cs_parse(&trial, config, bytes, 16, &packet) &&
                   ((trial.synced && packet.address < 4 * CODE_WORDS) ||
                    !random_below(seed, 20000))) {
            usp_append(trace, bytes, USP_MAX(packet.size, 1));
        }
        assert_false(trace->failed);
        while (cs_parse(&parser, config, (uint8_t *)trace->data + parsed, trace->size - parsed,
                        &packet))
            parsed += packet.size;
    }
}

static int file_of(const void *bytes, size_t size, char path[32])
{
    int descriptor = memfd_create("unspool-test", MFD_CLOEXEC);
    assert_int_equal(write(descriptor, bytes, size), size);
    snprintf(path, 32, "/proc/self/fd/%d", descriptor);
    return descriptor;
}

static void mix_value(void *context, const char *name, const unspool_value *value)
{
    (void)name;
    uint64_t *digest = context;
    if (value->kind == UNSPOOL_STRING)
        *digest = usp_hash_number(*digest + usp_hash_bytes(value->as.bytes, value->size));
    else if (value->kind == UNSPOOL_UNSIGNED)
        *digest = usp_hash_number(*digest + value->as.u);
}

typedef struct outcome {
    uint64_t events, digest, reels;
} outcome;

static void mix_event(outcome *into, const unspool_event *event)
{
    unspool_visitor visitor = {
        .size = sizeof visitor, .value = mix_value, .context = &into->digest};
    into->digest = usp_hash_number(into->digest + event->class_index + 1);
    into->events++;
    unspool_visit_scope(event, UNSPOOL_SCOPE_PAYLOAD, &visitor);
}

static outcome read_by_cursor(unspool_trace *trace, size_t jobs, bool reels)
{
    outcome result = {0};
    unspool_selection selection = {.size = sizeof selection, .jobs = jobs};
    unspool_cursor *cursor;
    const unspool_batch *batch;
    assert_int_equal(
        usp_cursor_open(trace, &selection, &(usp_cursor_extras){.reels = reels}, &cursor, NULL),
        UNSPOOL_OK);
    unspool_status status;
    while ((status = unspool_cursor_next(cursor, -1, &batch, NULL)) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++) {
            const unspool_event *record = batch->events[i];
            bool is_reel = record->packet->form == USP_REELS;
            result.reels += is_reel;
            for (size_t at = 0; at < usp_events_in(record); at++) {
                unspool_event event = is_reel ? usp_reel_event(record, at) : *record;
                mix_event(&result, &event);
            }
        }
    }
    assert_int_equal(status, UNSPOOL_END);
    unspool_cursor_close(cursor);
    return result;
}

typedef struct reader {
    unspool_trace *trace;
    bool takes_reels;
    pthread_t thread;
    outcome found;
} reader;

static void *run_reader(void *context)
{
    reader *self = context;
    self->found = read_by_cursor(self->trace, 3, self->takes_reels);
    return NULL;
}

static int mix_text(void *context, const void *text, size_t size)
{
    uint64_t *digest = context;
    for (size_t i = 0; i < size; i++)
        *digest = *digest * 1099511628211u + ((const uint8_t *)text)[i];
    return 0;
}

/* A limit rules reels out, and debug information the keeping of text too. */
static uint64_t print(unspool_trace *trace, unspool_print_format format, bool is_plain)
{
    uint64_t digest = 0;
    unspool_selection selection = {
        .size = sizeof selection, .jobs = 3, .limit = is_plain ? UINT64_MAX : 0};
    unspool_print_options options = {
        .size = sizeof options,
        .format = format,
        .debug_info =
            is_plain ? &(unspool_debug_info_options){.size = sizeof(unspool_debug_info_options)}
                     : NULL};
    assert_int_equal(unspool_print(trace, &selection, &options, mix_text, &digest, NULL),
                     UNSPOOL_OK);
    return digest;
}

/* One state, steps too small for a sprint, no recurring store, and a cache that is emptied again
 * and again. */
static outcome read_in_one_go(unspool_trace *trace, const usp_buffer *bytes, uint64_t *seed)
{
    static cs_state state;
    static void *wanted[512];
    cs_capture *capture = USP_CONTAINER(unspool_source_at(trace, 0), cs_capture, source);
    const cs_unit *unit = capture->buffers.items[0]->units.items[0];
    cs_bytes all = {.data = (const uint8_t *)bytes->data, .end = bytes->size};
    cs_blocks *blocks = cs_blocks_create(&capture->image, CS_FOR_COUNTS, 1);
    usp_chunk *chunk = usp_chunk_create(4096, 256);
    assert_true(blocks && chunk);
    blocks->limit = blocks->capacity;
    for (size_t i = 0; i < USP_COUNT(wanted); i++)
        wanted[i] = wanted;
    cs_state_start(&state);
    outcome result = {0};
    for (uint64_t end = 0; end < all.end;) {
        end += random_below(seed, 64);
        end = USP_MIN(end, all.end);
        cs_output output = {chunk,         wanted,     &capture->classes,
                            &unit->stream, unit->head, .code.image = &capture->image};
        cs_decoder decoder = {&unit->setup, &all, &state, blocks, .output = &output};
        cs_output_start(&output);
        cs_decode(&decoder, end, false);
        if (end == all.end)
            cs_decode_end(&decoder);
        for (size_t i = 0; i < chunk->count; i++)
            if (usp_record_is_event(&chunk->records[i]))
                mix_event(&result, &chunk->records[i]);
        chunk->count = 0;
        usp_arena_free(&chunk->arena);
    }
    usp_chunk_destroy(chunk);
    cs_blocks_destroy(blocks);
    return result;
}

static void check_kind(const kind *of, uint64_t seed)
{
    /* Short blocks in A64 and in A32: a conditional branch, a call and a return of each. */
    static const uint32_t branches[] = {0x54000060, 0x94000010, 0xD65F03C0,
                                        0x1A000003, 0xEB000010, 0xE12FFF1E};
    static uint8_t code[4 * CODE_WORDS];
    for (size_t i = 0; i < CODE_WORDS; i++)
        usp_store_le32(code + 4 * i, random_below(&seed, 2) ? branches[random_below(&seed, 6)]
                                                            : random_below(&seed, UINT32_MAX));
    /* And in T32. */
    for (size_t i = 0; of->is_plain && i < CODE_WORDS / 4; i++)
        usp_store_le32(code + 4 * random_below(&seed, CODE_WORDS),
                       random_below(&seed, 2) ? 0x4770D103 : 0xD0F84770);
    cs_registers registers = {0};
    cs_set_register(&registers, cs_register_named(of->setting.name, strlen(of->setting.name)),
                    of->setting.value);
    cs_config config = cs_configure(of->protocol, of->profile, &registers);
    usp_buffer bytes = {0};
    make_trace(&bytes, of, &config, &seed);

    char trace_path[32], code_path[32];
    int descriptors[] = {file_of(bytes.data, bytes.size, trace_path),
                         file_of(code, sizeof code, code_path)};
    unspool_coresight_options coresight = {
        .size = sizeof coresight,
        .framing = UNSPOOL_FRAMING_NONE,
        .profile = of->profile,
        .protocols = &(unspool_coresight_protocol){UNSPOOL_EVERY_ID, of->protocol},
        .protocol_count = 1,
        .registers = &of->setting,
        .register_count = 1,
        .images = &(unspool_coresight_image){.path = code_path, .has_address = true},
        .image_count = 1};
    unspool_open_options options = {.size = sizeof options, .coresight = &coresight};
    unspool_trace *trace;
    assert_int_equal(unspool_open((const char *[]){trace_path}, 1, &options, &trace, NULL), 0);

    if (of->fills_store)
        trace->recurring->size = USP_RECURRING_BYTES - 50000;
    outcome expected = read_in_one_go(trace, &bytes, &seed);
    assert_true(expected.events > of->bytes / 20);
    /* The two cursors race to fill the trace's recurring store. */
    reader readers[] = {{trace, false}, {trace, true}};
    for (size_t i = 0; i < USP_COUNT(readers); i++)
        assert_int_equal(pthread_create(&readers[i].thread, NULL, run_reader, &readers[i]), 0);
    for (size_t i = 0; i < USP_COUNT(readers); i++)
        pthread_join(readers[i].thread, NULL);
    for (size_t i = 0; i < USP_COUNT(readers); i++) {
        outcome found = readers[i].found;
        bool reels = readers[i].takes_reels;
        assert_int_equal(found.events, expected.events);
        assert_int_equal(found.digest, expected.digest);
        assert_true(reels ? found.reels || !of->is_plain || of->fills_store : !found.reels);
    }
    assert_int_equal(trace->recurring->is_full, of->fills_store);
    for (unspool_print_format format = UNSPOOL_PRINT_TEXT;
         of->is_plain && format <= UNSPOOL_PRINT_JSONL; format++)
        assert_int_equal(print(trace, format, false), print(trace, format, true));
    usp_tally tally;
    assert_int_equal(usp_tally_events(trace, NULL, &tally, NULL), UNSPOOL_OK);
    assert_int_equal(tally.total.events, expected.events);

    usp_tally_free(&tally);
    unspool_close(trace);
    usp_buffer_free(&bytes);
    close(descriptors[0]);
    close(descriptors[1]);
}

static void jobs_give_what_one_decoder_gives(void **state)
{
    (void)state;
    static const kind kinds[] = {
        {UNSPOOL_PROTOCOL_ETM4, {0, "TRCCONFIGR", 1}, 2000, CS_WINDOW_BYTES + 50000},
        {UNSPOOL_PROTOCOL_ETM4, {0, "TRCCONFIGR", 1 << 12}, 150000, 600000},
        {UNSPOOL_PROTOCOL_ETM4, {0, "TRCCONFIGR", 1}, 4000, 150000, .is_plain = true},
        {UNSPOOL_PROTOCOL_ETM4, {0, "TRCCONFIGR", 1}, 4000, 100000, true, .fills_store = true},
        {UNSPOOL_PROTOCOL_ETM4,
         {0, "TRCCONFIGR", 1},
         4000,
         100000,
         true,
         .profile = UNSPOOL_PROFILE_M},
        {UNSPOOL_PROTOCOL_ETE, {0, "TRCIDR8", 40}, 2000, 200000},
        {UNSPOOL_PROTOCOL_PTM, {0, "ETMCR", 1 << 29}, 1000, 200000},
        {UNSPOOL_PROTOCOL_ETM3, {0, "ETMCR", 1 << 12}, 1000, 200000},
        {UNSPOOL_PROTOCOL_STM, {0, "STMTCSR", 0}, 100, 200000},
        {UNSPOOL_PROTOCOL_ITM, {0, "ITMTCR", 0}, 20000, 200000},
    };
    for (size_t i = 0; i < USP_COUNT(kinds); i++)
        check_kind(&kinds[i], i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(jobs_give_what_one_decoder_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
