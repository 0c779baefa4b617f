/* The Normand notation, item by item. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/ctf/mctf/mctf.h"

typedef struct example {
    const char *text, *expected;
} example;

/* The bytes of a part in hexadecimal or as they are, or else "LINE:COLUMN: message". */
static void outcome(const char *part, bool in_hex, usp_buffer *result)
{
    const mctf_limits limits = {.bytes = 1 << 20, .steps = 100000, .memory = 1 << 20};
    usp_buffer text = {0};
    usp_append_format(&text, "--- data\n%s", part);
    mctf_document document = {0};
    unspool_error error;
    if (mctf_assemble(text.data, text.size, "test.mctf", limits, &document, &error) < 0) {
        usp_append_format(result, "%u:%u: %s", error.line - 1, error.column, error.message);
    } else {
        const usp_buffer *bytes = &document.parts.items[document.parts.count - 1].content;
        for (size_t i = 0; i < bytes->size; i++)
            usp_append_format(result, in_hex ? "%02x" : "%c", (uint8_t)bytes->data[i]);
    }
    mctf_free(&document);
    usp_buffer_free(&text);
}

enum expectation {
    HEX,
    TEXT,
    MESSAGE_START
};

static void check(const example *examples, size_t count, enum expectation kind)
{
    for (const example *e = examples; e < examples + count; e++) {
        usp_buffer result = {0};
        outcome(e->text, kind != TEXT, &result);
        const char *got = usp_buffer_string(&result);
        if (strncmp(got, e->expected, strlen(e->expected) + (kind != MESSAGE_START)) != 0)
            fail_msg("%s\n  gave %s\n  not  %s", e->text, got, e->expected);
        usp_buffer_free(&result);
    }
}

static void constants_and_strings(void **state)
{
    (void)state;
    static const example examples[] = {
        {"c1:FC-1f_c 1 # one # 00 # to the end ff\n01", "c1fc1fc10001"},
        {"$255 $-128 $ 7", "ff8007"},
        {"%1000.0001 %%00000001 00000010", "810102"},
        {"\"a\\0\\e\\\"\\q\"", "61001b225c71"},
        {"u16le\"é😀\" s:u32be \"a\"", "e9003dd800de00000061"},
        {"s:latin2\"ž\" s:latin9{'€'} ['é' : s:latin1]", "bea4e9"},
    };
    check(examples, USP_COUNT(examples), HEX);
}

static void numbers(void **state)
{
    (void)state;
    static const example examples[] = {
        {"[-2 : 8] !be [0x010203 : 24] [258 : 16le] [True : 8]", "fe010203020101"},
        {"[2**64 - 1 : 64be] [-2**63 : 64be]", "ffffffffffffffff8000000000000000"},
        {"[1.0 : 32be] [-0.5 : 64le]", "3f800000000000000000e0bf"},
        {"[0 : uleb128] [128 : uleb128] [2**64 : uleb128]", "00800180808080808080808002"},
        {"[63 : sleb128] [64 : sleb128] [-64 : sleb128] [-65 : sleb128]", "3fc00040bf7f"},
    };
    check(examples, USP_COUNT(examples), HEX);
}

static void offsets_labels_and_variables(void **state)
{
    (void)state;
    static const example examples[] = {
        {"01 @32~eeh 02 +7 03", "01eeeeee02000003"},
        {"<0x10> [ICITTE : 8] <101b> [ICITTE : 8] <17q> [ICITTE : 8]", "10050f"},
        {"[end : 8] (<a> [b - a : 8] [end - b : 8] <b>) * 2 <end>", "0502020200"},
        {"{v = 1} [end + v : 8] {v = 9} <end>", "02"},
        {"([outer + inner : 8] <inner> 00) * 2 <outer>", "05000700"},
        {"({v = 3} !be) [v : 16]", "0003"},
        {"00 00 <mark> {v = 5}\n--- next\n[mark : 8] [v : 8] [ICITTE : 8]", "020502"},
        {"00 <end>\n--- next\n[end : 8] 00 00 <end>", "030000"},
    };
    check(examples, USP_COUNT(examples), HEX);
}

static void blocks_and_macros(void **state)
{
    (void)state;
    static const example examples[] = {
        {"0102 * 2 \"a\" * 0 !g 03 04 !end * {1 + 1}", "01020203040304"},
        {"{n = 3} !repeat n [n : 8] {n = n - 1} !end", "030201"},
        {"!r 2 !if {ICITTE} 0b !else 0a !end !end", "0a0b"},
        {"!m pair(a, b) [a : 8] u8{b} !end m:pair(-1, \"x\") m:pair(10h, 1.5)", "ff7810312e35"},
        {"!m inner() !be <50> {v = 2} 00 !end !le {v = 1} m:inner() [v : 16] [ICITTE : 8]",
         "00010003"},
        {"!m sized() [end - ICITTE : 8] 00 <end> !end m:sized() * 2", "02000200"},
        {"!t b16 <9> [ICITTE : 8] !end [ICITTE : 8]", "303902"},
    };
    check(examples, USP_COUNT(examples), HEX);
}

static void expressions_mean_what_they_do_in_python(void **state)
{
    (void)state;
    static const example examples[] = {
        {"u8{1 + 2 * 3 ** 2 - -2 ** 2}", "23"},
        {"u8{-7 // 2} u8{-7 % 2} u8{7 % -2} u8{-7.5 // 2}", "-41-1-4.0"},
        {"u8{1 << 4 | 6 & ~3 ^ 1} u8{-5 >> 1}", "21-3"},
        {"u8{7 / 2} \" \" u8{2 ** -1} \" \" u8{1e16} \" \" u8{0.1 + 0.2}",
         "3.5 0.5 1e+16 0.30000000000000004"},
        {"u8{3 > 2 > 2} u8{1 < 2 <= 2} u8{not 0} u8{str(1 == 1.0)}", "011True"},
        {"u8{0 or 'x'} u8{0 and 1 // 0} u8{1 // 0 if False else 0b1_1}", "x03"},
        {"u8{'a' \"b\" * 2 + 'é:}'.upper()} u8{'héllo'[1:-1]} u8{'abc'[-1]}", "ababÉ:}éllc"},
        {"u8{hex(-255)} u8{bin(5)[2:].zfill(4)} u8{'a'.rjust(3, '.')}", "-0xff0101..a"},
        {"u8{len('é')} u8{chr(ord('a') + 1)} u8{int('-0x1f', 16)} u8{'\\x41\\101'}", "1b-31AA"},
        {"u8{round(2.5)} u8{max(1, 7, 3)} u8{abs(-2)} u8{math.ceil(math.log2(9))}", "2724"},
        {"u8{'b' in 'abc'} u8{'b' not in 'abc'}", "10"},
    };
    check(examples, USP_COUNT(examples), TEXT);
}

static void errors_have_a_place_and_a_cause(void **state)
{
    (void)state;
    static const example examples[] = {
        {"00\n\"é\" zz", "2:5: expected a byte, a string or another item, found `zz`"},
        {"0g", "1:2: expected the byte's second hex digit"},
        {"$256", "1:1: a byte is from -128 to 255"},
        {"00 \"open", "1:4: the string is not closed"},
        {"“a”", "1:1: expected a byte, a string or another item, found `“`, which is not ASCII"},
        {"\"\xE9\"", "1:2: expected a character, found a byte that is not UTF-8"},
        {"s:latin1\"€\"", "1:1: the string has a character that latin1 lacks"},
        {"[256 : 8]", "1:2: 256 does not fit in 8 bits"},
        {"[-129 : 8]", "1:2: -129 does not fit in 8 bits"},
        {"[1e40 : 32be]", "1:2: 1e+40 does not fit in 32 bits"},
        {"[1 : 16]", "1:2: the number has no byte order"},
        {"[1.5 : 8]", "1:2: a float takes 32 or 64 bits"},
        {"[-1 : uleb128]", "1:2: the value is negative"},
        {"[1 + typo : 8]", "1:6: `typo` is no label or variable here"},
        {"[v : 8] {v = 1}", "1:2: `v` has no value yet"},
        {"(<in_> 00) [in_ : 8]", "1:13: `in_` is a label that is out of reach"},
        {"00 * {end} <end>", "1:7: `end` is a label that is out of reach"},
        {"!t b64 [end : 8] !end <end>", "1:9: `end` is a label that is out of reach"},
        {"<x> (<x>)", "1:7: `x` is already a label"},
        {"{ICITTE = 1}", "1:2: `ICITTE` is reserved"},
        {"00 00 +1", "1:7: cannot fill up to 1: the offset is 2"},
        {"@12", "1:2: an alignment is a positive multiple of 8 bits"},
        {"00\n!repeat 2 00", "2:1: the block that opens here has no `!end`"},
        {"00 )", "1:4: no block is open"},
        {"!m f() m:f() !end", "1:10: no macro `f` is defined before this"},
        {"!m f(a) !end m:f()", "1:14: the macro `f` takes 1 arguments, not 0"},
        {"{v = 1} !m f() [v : 8] !end m:f()", "1:17: `v` is no label or variable here, in `f`"},
        {"!m f(a) [a : 8] !end\nm:f(300)",
         "1:10: 300 does not fit in 8 bits, in `f` as expanded on line 3"},
        {"[1 // 0 : 8]", "1:4: division by zero"},
        {"[1 + 'a' : 8]", "1:4: the operator does not apply to an integer and a string"},
        {"[__import__('os') : 8]", "1:2: unknown function `__import__`"},
        {"[''.join() : 8]", "1:5: unknown function `str.join`"},
    };
    check(examples, USP_COUNT(examples), MESSAGE_START);
}

static void limits_stop_what_would_not_end(void **state)
{
    (void)state;
    static const example examples[] = {
        {"00 * {2**100}", "1:4: the trace is past the size limit"},
        {"+{2**40}", "1:1: the trace is past the size limit"},
        {"((() * 999) * 999) * 999", "1:3: the file is past the limit of 100000 steps"},
        {"{s = 'a' * 2**50}", "1:10: the file is past the limit of 100000 steps"},
        {"{s = 'a'} {s = s + s} !r 99 {s = s + s} !end", "1:36: the file"},
        {"[9 ** 9 ** 9 : 8]", "1:4: the result does not fit in 128 bits"},
    };
    check(examples, USP_COUNT(examples), MESSAGE_START);

    static const example deep[] = {{"", "("}, {"[", "("}, {"[", "-"}, {"[", "1+"}, {"[", "1<"}};
    for (size_t i = 0; i < USP_COUNT(deep); i++) {
        usp_buffer text = {0}, result = {0};
        usp_append_string(&text, deep[i].text);
        for (int level = 0; level < 100000; level++)
            usp_append_string(&text, deep[i].expected);
        outcome(usp_buffer_string(&text), true, &result);
        assert_non_null(strstr(usp_buffer_string(&result), "is past the limit of"));
        usp_buffer_free(&text);
        usp_buffer_free(&result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_and_strings),
        cmocka_unit_test(numbers),
        cmocka_unit_test(offsets_labels_and_variables),
        cmocka_unit_test(blocks_and_macros),
        cmocka_unit_test(expressions_mean_what_they_do_in_python),
        cmocka_unit_test(errors_have_a_place_and_a_cause),
        cmocka_unit_test(limits_stop_what_would_not_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
