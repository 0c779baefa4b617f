/* The splitter against a plain reading of the frame format, and the vector path against the
 * portable one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "formats/coresight/frames/splitter.h"
#include "random.h"

#define FRAMES 600
#define MOST_BYTES (FRAMES * 64)

/* What the splitter should find: each data byte with its owner and its place. */
typedef struct sample {
    uint8_t bytes[MOST_BYTES];
    size_t size;
    struct {
        uint8_t id, value;
        size_t offset;
    } data[FRAMES * CS_FRAME_DATA];
    size_t count;
    unspool_framing framing;
} sample;

static size_t put(sample *to, uint8_t byte)
{
    if (to->framing == UNSPOOL_FRAMING_DSTREAM && to->size % 512 == 504)
        for (int i = 0; i < 8; i++)
            to->bytes[to->size++] = 0xFF;
    to->bytes[to->size] = byte;
    return to->size++;
}

static void put_sync(sample *to, unsigned ones)
{
    while (ones--)
        put(to, 0xFF);
    put(to, 0x7F);
}

static void make_sample(sample *made, unspool_framing framing, uint64_t *seed)
{
    made->size = made->count = 0;
    made->framing = framing;
    bool has_syncs = framing != UNSPOOL_FRAMING_ALIGNED;
    for (uint32_t junk = has_syncs ? random_below(seed, 9) : 0; junk; junk--)
        put(made, (uint8_t)(random_below(seed, 2) ? 0xFF : 0x21));
    uint32_t rarity = 2 + random_below(seed, 60);
    uint8_t id = 0;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        while (has_syncs && (!made->count || !random_below(seed, 8))) {
            put_sync(made, 3);
            if (!made->count)
                break;
        }
        uint8_t flags = (uint8_t)random_below(seed, 256);
        for (unsigned pair = 0; pair < 8; pair++) {
            if (has_syncs && !random_below(seed, 40))
                put_sync(made, 1);
            bool is_id = !random_below(seed, rarity), flag = flags >> pair & 1;
            uint8_t even = (uint8_t)(2 * random_below(seed, is_id ? 5 : 128) + is_id);
            uint8_t odd = pair == 7 ? flags : (uint8_t)random_below(seed, 256), before = id;
            size_t even_offset = put(made, even), odd_offset = put(made, odd);
            if (is_id) {
                id = even >> 1;
            } else {
                made->data[made->count].id = id;
                made->data[made->count].value = even | flag;
                made->data[made->count++].offset = even_offset;
            }
            if (pair < 7) {
                made->data[made->count].id = is_id && flag ? before : id;
                made->data[made->count].value = odd;
                made->data[made->count++].offset = odd_offset;
            }
        }
    }
}

static void check_split(const sample *given, cs_unpack_fn *unpack, uint32_t most, uint64_t *seed)
{
    cs_splitter *splitter = calloc(1, sizeof *splitter);
    assert_non_null(splitter);
    cs_splitter_start(splitter, given->framing, 0, 0);
    splitter->unpack = unpack;
    for (size_t id = 0; id < CS_ID_COUNT; id++)
        splitter->lanes[id].keep = id != 4;
    for (size_t at = 0; at < given->size;) {
        cs_split_stop stop;
        size_t piece = 1 + random_below(seed, most);
        at += cs_split(splitter, given->bytes + at, USP_MIN(piece, given->size - at), &stop);
        assert_int_equal(stop, CS_SPLIT_DONE);
    }
    size_t totals[CS_ID_COUNT] = {0}, dropped[CS_ID_COUNT] = {0};
    for (size_t i = 0; i < given->count; i++) {
        uint8_t id = given->data[i].id;
        cs_lane *lane = &splitter->lanes[id];
        size_t position = totals[id]++ - dropped[id];
        if (id == 0 || id == 4) {
            assert_int_equal(lane->bytes.size, 0);
            continue;
        }
        assert_true(position < lane->bytes.size);
        assert_int_equal((uint8_t)lane->bytes.data[position], given->data[i].value);
        size_t mark = cs_mark_at(lane->marks.items, lane->marks.count, position);
        assert_int_equal(cs_mark_offset(&lane->marks.items[mark], position), given->data[i].offset);
        if (!random_below(seed, 300)) {
            cs_lane_drop(lane, position);
            cs_lane_shrink(lane);
            dropped[id] += position;
        }
    }
    for (size_t id = 0; id < CS_ID_COUNT; id++)
        assert_int_equal(splitter->lanes[id].total, totals[id]);
    cs_splitter_free(splitter);
    free(splitter);
}

static void every_byte_reaches_its_source_with_its_offset(void **state)
{
    (void)state;
    static sample given;
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        make_sample(&given, UNSPOOL_FRAMING_ALIGNED + round % 3, &seed);
        check_split(&given, cs_choose_unpack(), MOST_BYTES, &seed);
        check_split(&given, cs_unpack_portable, MOST_BYTES, &seed);
        check_split(&given, cs_choose_unpack(), 40, &seed);
    }
}

static void the_vector_path_is_chosen_and_agrees(void **state)
{
    (void)state;
#if defined(__aarch64__)
    assert_true(cs_choose_unpack() != cs_unpack_portable);
#elif defined(__x86_64__)
    assert_int_equal(cs_choose_unpack() != cs_unpack_portable, !!__builtin_cpu_supports("ssse3"));
#endif
    uint64_t seed = 1;
    uint8_t frames[257 * CS_FRAME_SIZE], plain[sizeof frames], vector[sizeof frames];
    for (size_t id_slot = 0; id_slot < CS_FRAME_SIZE; id_slot += 2) {
        for (size_t i = 0; i < sizeof frames; i++)
            frames[i] = (uint8_t)(i % CS_FRAME_SIZE == CS_FRAME_DATA
                                      ? i / CS_FRAME_SIZE
                                      : random_below(&seed, 256) & (0xFE | i % 2));
        frames[sizeof frames - CS_FRAME_SIZE + id_slot] |= 1;
        assert_int_equal(cs_unpack_portable(frames, 257, plain), 256);
        assert_int_equal(cs_choose_unpack()(frames, 257, vector), 256);
        assert_memory_equal(plain, vector, (size_t)256 * CS_FRAME_DATA);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_reaches_its_source_with_its_offset),
        cmocka_unit_test(the_vector_path_is_chosen_and_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
