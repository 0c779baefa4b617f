#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/pool.h"
#include "io/file.h"
#include "symbols/elf.h"

enum {
    INLINED_BODY = 8,
    TWICE_START = 12,
    TWICE_BODY = 13,
    UNUSED_BODY = 25,
    ENTRY_BODY = 30
};

static const usp_debug_search in_root = {.sysroot = "root"};

static usp_elf *open_elf(const char *path, const usp_debug_search *search)
{
    usp_elf *elf;
    assert_int_equal(usp_elf_open(path, search, &elf, NULL), UNSPOOL_OK);
    return elf;
}

static const usp_function *named(usp_elf *elf, const char *name)
{
    size_t count;
    const usp_function *functions = usp_elf_functions(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(usp_elf_function_name(elf, &functions[i]), name) == 0)
            return &functions[i];
    return NULL;
}

static const usp_code_line *row_of(usp_elf *elf, uint32_t line)
{
    size_t count;
    const usp_code_line *rows = usp_elf_lines(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (rows[i].line == line)
            return &rows[i];
    return NULL;
}

static void expect_sample(usp_elf *elf)
{
    const usp_function *twice = named(elf, "twice");
    assert_non_null(twice);
    assert_non_null(named(elf, "f"));
    assert_null(named(elf, "twice_alias"));
    assert_ptr_equal(usp_elf_function_at(elf, twice->address), twice);
    assert_ptr_equal(usp_elf_function_at(elf, twice->address + twice->size - 1), twice);
    assert_ptr_not_equal(usp_elf_function_at(elf, twice->address + twice->size), twice);
    assert_null(usp_elf_function_at(elf, UINT64_MAX));

    const usp_code_line *line = usp_elf_line_at(elf, twice->address);
    assert_non_null(line);
    assert_int_equal(line->line, TWICE_START);
    assert_string_equal(usp_file_name(line->file), "sample.c");
    assert_true(usp_is_file(line->file));
    assert_non_null(row_of(elf, ENTRY_BODY));
    assert_int_equal(usp_elf_status(elf, NULL), UNSPOOL_OK);
}

static void reads_a_shared_object(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("plain.so", NULL);
    const usp_elf_info *info = usp_elf_describe(elf);
    char text[2 * USP_MAX_BUILD_ID + 1];
    assert_true(info->position_independent);
    assert_string_equal(usp_build_id_text(&info->build_id, text), "0123456789abcdef");
    expect_sample(elf);
    assert_non_null(row_of(elf, UNUSED_BODY));
    usp_elf_close(elf);
}

static void reads_thumb_code(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("thumb.elf", NULL);
    const usp_elf_info *info = usp_elf_describe(elf);
    assert_int_equal(info->machine, EM_ARM);
    assert_false(info->is_64_bit);
    expect_sample(elf);
    const usp_function *twice = named(elf, "twice");
    assert_true(twice->thumb);
    assert_int_equal(named(elf, "entry")->address + 1, info->entry);

    const usp_segment *code = info->segments;
    while (!code->executable)
        code++;
    usp_buffer file = {0};
    assert_int_equal(usp_file_load("thumb.elf", SIZE_MAX / 2, &file, NULL), UNSPOOL_OK);
    uint64_t last = twice->address + twice->size - 2 - code->address, address;
    assert_memory_equal(file.data + code->offset + last, "\x70\x47", 2); /* bx lr */
    usp_buffer_free(&file);
    assert_true(usp_elf_address_of_offset(elf, code->offset + last, &address));
    assert_int_equal(address, code->address + last);
    assert_false(usp_elf_address_of_offset(elf, UINT32_MAX, &address));
    usp_elf_close(elf);
}

static void leaves_out_discarded_code_of_a_big_endian_file(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("big-endian.elf", NULL);
    assert_true(usp_elf_describe(elf)->big_endian);
    expect_sample(elf);
    assert_null(row_of(elf, UNUSED_BODY));
    assert_null(usp_elf_line_at(elf, 4));
    usp_elf_close(elf);
}

static void demangles(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("cxx.so", NULL);
    const usp_function *price = named(elf, "shop::price(char const*, unsigned int)");
    assert_non_null(price);
    assert_string_equal(usp_elf_written_at(elf, price->address).function, "price");
    usp_elf_close(elf);
}

static void inlined_code_counts_as_its_call(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("plain.so", NULL);
    usp_written_at place = usp_elf_written_at(elf, row_of(elf, INLINED_BODY)->address);
    assert_string_equal(place.function, "twice");
    assert_int_equal(place.function_address, named(elf, "twice")->address);
    assert_int_equal(place.line, TWICE_BODY);
    usp_elf_close(elf);
}

static void finds_separate_debug_files(void **state)
{
    (void)state;
    const char *paths[] = {"root/lib/by-id.so", "root/lib/beside.so", "root/lib/hidden.so",
                           "root/lib/global.so"};
    for (size_t i = 0; i < USP_COUNT(paths); i++) {
        usp_elf *elf = open_elf(paths[i], &in_root);
        expect_sample(elf);
        usp_elf_close(elf);
    }
    usp_elf *elf = open_elf(paths[0], &(usp_debug_search){.debug_folder = "root/usr/lib/debug"});
    expect_sample(elf);
    atomic_bool failed = false;
    usp_elf *alone = usp_elf_open_by_build_id(&usp_elf_describe(elf)->build_id, &in_root, &failed);
    assert_non_null(alone);
    expect_sample(alone);
    usp_elf_close(alone);
    usp_elf_close(elf);
}

static void finds_names_that_dwz_moved_out(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("root/lib/shared-one.so", &in_root);
    usp_written_at place = usp_elf_written_at(elf, named(elf, "twice")->address);
    assert_non_null(place.function);
    assert_string_equal(place.function, "twice");
    usp_elf_close(elf);
}

static void refuses_a_debug_file_with_another_checksum(void **state)
{
    (void)state;
    usp_elf *elf = open_elf("root/lib/stale.so", &in_root);
    const usp_function *exported = named(elf, "twice");
    assert_non_null(exported);
    assert_null(named(elf, "f"));
    assert_null(usp_elf_line_at(elf, exported->address));
    usp_elf_close(elf);
}

static void refuses_what_is_not_elf(void **state)
{
    (void)state;
    usp_elf *elf;
    unspool_error error;
    assert_int_equal(usp_elf_open("absent", NULL, &elf, &error), UNSPOOL_ERROR_IO);
    assert_int_equal(usp_elf_open("root", NULL, &elf, &error), UNSPOOL_ERROR_FORMAT);
    assert_string_equal(error.file, "root");
    assert_string_equal(error.message, "not an ELF file");
}

static void survives_damage(void **state)
{
    (void)state;
    usp_buffer whole = {0};
    assert_int_equal(usp_file_load("thumb.elf", SIZE_MAX, &whole, NULL), UNSPOOL_OK);
    size_t readable = 0;
    for (size_t at = 0; at < whole.size; at += 3) {
        FILE *copy = fopen("damaged.elf", "wb");
        assert_non_null(copy);
        whole.data[at] = (char)~whole.data[at];
        assert_int_equal(fwrite(whole.data, 1, whole.size, copy), whole.size);
        whole.data[at] = (char)~whole.data[at];
        assert_int_equal(fclose(copy), 0);
        usp_elf *elf;
        if (usp_elf_open("damaged.elf", NULL, &elf, NULL) < 0)
            continue;
        const usp_code_line *row = row_of(elf, ENTRY_BODY);
        readable += row && named(elf, "entry") && usp_elf_written_at(elf, row->address).function;
        usp_elf_close(elf);
    }
    assert_in_range(readable, whole.size / 6, whole.size / 3 - 1);
    usp_buffer_free(&whole);
}

typedef struct race {
    usp_elf *elf;
    uint64_t address;
    atomic_int right;
} race;

static void look_up(void *context, size_t index)
{
    (void)index;
    race *shared = context;
    const usp_code_line *line = usp_elf_line_at(shared->elf, shared->address);
    const usp_function *function = usp_elf_function_at(shared->elf, shared->address);
    shared->right += line && line->line == TWICE_START && function &&
                     strcmp(usp_elf_function_name(shared->elf, function), "twice") == 0;
}

static void loads_once_for_many_threads(void **state)
{
    (void)state;
    usp_elf *plain = open_elf("plain.so", NULL);
    for (int round = 0; round < 20; round++) {
        race shared = {open_elf("root/lib/by-id.so", &in_root), named(plain, "twice")->address, 0};
        usp_parallel_for(4, 64, look_up, &shared);
        assert_int_equal(shared.right, 64);
        usp_elf_close(shared.elf);
    }
    usp_elf_close(plain);
}

int main(int count, char **arguments)
{
    if (count != 2 || chdir(arguments[1]) != 0)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_shared_object),
        cmocka_unit_test(reads_thumb_code),
        cmocka_unit_test(leaves_out_discarded_code_of_a_big_endian_file),
        cmocka_unit_test(demangles),
        cmocka_unit_test(inlined_code_counts_as_its_call),
        cmocka_unit_test(finds_separate_debug_files),
        cmocka_unit_test(finds_names_that_dwz_moved_out),
        cmocka_unit_test(refuses_a_debug_file_with_another_checksum),
        cmocka_unit_test(refuses_what_is_not_elf),
        cmocka_unit_test(survives_damage),
        cmocka_unit_test(loads_once_for_many_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
