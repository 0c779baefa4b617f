#include "parse.h"

#define TSDL "trace { byte_order = le; };"
#define JSON "\x1E{\"type\":\"preamble\",\"version\":2}\n\x1E{\"type\":\"data-stream-class\"}\n"
#define PADDING 5

static void append_word(usp_buffer *out, size_t word, bool big_endian)
{
    uint32_t bytes = big_endian ? htobe32((uint32_t)word) : htole32((uint32_t)word);
    usp_append(out, &bytes, sizeof bytes);
}

/* In packets of ten bytes of text. */
static usp_buffer packetized(const char *text, bool big_endian, size_t header_size)
{
    static const char zeros[8];
    usp_buffer out = {0};
    const char *version = *text == '\x1E' ? "\2\0" : "\1\10";
    for (size_t size; (size = strnlen(text, 10)); text += size) {
        append_word(&out, 0x75D11D57, big_endian);
        usp_append_string(&out, "0123456789abcdef");
        append_word(&out, 0, big_endian);
        append_word(&out, 8 * (header_size + size), big_endian);
        append_word(&out, 8 * (header_size + size + PADDING), big_endian);
        usp_append(&out, zeros, 3);
        usp_append(&out, version, 2);
        if (header_size > 37) {
            usp_append(&out, zeros, 3);
            append_word(&out, 8 * header_size, big_endian);
        }
        usp_append(&out, text, size);
        usp_append(&out, zeros, PADDING);
    }
    return out;
}

static void unpacks_to(const char *text, usp_buffer stream, const char *notice)
{
    assert_string_equal(accepted_bytes(stream.data, stream.size)->text, text);
    assert_string_equal(notices(), notice);
    usp_buffer_free(&stream);
}

TEST(packets_of_both_versions_and_byte_orders)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        unpacks_to(TSDL, packetized(TSDL, big_endian, 37), "");
        unpacks_to(JSON, packetized(JSON, big_endian, 44), "");
        unpacks_to(JSON, packetized(JSON, big_endian, 37), "");
    }
}

TEST(what_follows_the_last_packet)
{
    usp_buffer stream = packetized(TSDL, false, 37);
    usp_append_string(&stream, "\x57\x1D");
    unpacks_to(TSDL, stream,
               "warning: ignoring a partial packet header at the end of the metadata\n");

    stream = packetized(TSDL, false, 37);
    usp_append(&stream, (char[100]){0}, 100);
    unpacks_to(TSDL, stream, "warning: ignoring zeros at the end of the metadata\n");

    stream = packetized(TSDL, false, 37);
    stream.size -= PADDING;
    unpacks_to(TSDL, stream, "");
}

TEST(metadata_that_breaks_off_keeps_its_whole_event_classes)
{
#define WHOLE TSDL "stream { event.header := struct { integer { size = 8; } id; }; }; event { };\n"
    static const char text[] = WHOLE "event { name = \"b\"; id = 0x1; fields := struct { }; };";
    for (size_t size = sizeof WHOLE; size < strlen(text); size++) {
        char cut[sizeof text] = "";
        usp_buffer stream = packetized(memcpy(cut, text, size), false, 37);
        assert_int_equal(accepted_bytes(stream.data, stream.size)->streams->event_count, 1);
        assert_non_null(strstr(notices(), "fault: line 2: the metadata breaks off"));
        stream.size -= PADDING + 1;
        assert_int_equal(accepted_bytes(stream.data, stream.size)->streams->event_count, 1);
        assert_non_null(strstr(notices(), "fault: the metadata is cut short"));
        usp_buffer_free(&stream);
    }
    refused(UNSPOOL_ERROR_FORMAT, "the metadata ends here", WHOLE "event {");
    const ctf_schema *schema = accepted(JSON "\x1E{'type':'event-record-class'}\n\x1E{'type':'ev");
    assert_int_equal(schema->streams->event_count, 1);
    assert_non_null(strstr(notices(), "fault: line 4: the metadata breaks off"));
}

static void second_packet_fails(size_t at, char byte, unspool_status code, const char *message)
{
    usp_buffer stream = packetized(TSDL, false, 37);
    stream.data[37 + 10 + PADDING + at] = byte;
    refused_bytes(code, "m: offset 52: ", stream.data, stream.size);
    refused_bytes(code, message, stream.data, stream.size);
    usp_buffer_free(&stream);
}

TEST(bad_packet_headers)
{
    second_packet_fails(0, 0, UNSPOOL_ERROR_FORMAT, "magic number");
    second_packet_fails(4, 0, UNSPOOL_ERROR_FORMAT, "UUID differs");
    second_packet_fails(25, 0, UNSPOOL_ERROR_FORMAT, "impossible sizes");
    second_packet_fails(29, 0, UNSPOOL_ERROR_FORMAT, "impossible sizes");
    second_packet_fails(32, 1, UNSPOOL_ERROR_UNSUPPORTED, "compression");
    second_packet_fails(35, 3, UNSPOOL_ERROR_UNSUPPORTED, "version 3.8");
}

TEST(plain_text_as_editors_save_it)
{
    assert_string_equal(accepted("\xEF\xBB\xBF" TSDL "\r\n")->text, TSDL "\r\n");
    assert_int_equal(accepted("\xEF\xBB\xBF\r\n" JSON)->version, 2);
    assert_string_equal(accepted_bytes(TSDL "\0\0", sizeof TSDL + 2)->text, TSDL);
    refused_bytes(UNSPOOL_ERROR_FORMAT, "save it as UTF-8", "\xFF\xFEt\0r\0", 6);
    refused_bytes(UNSPOOL_ERROR_FORMAT, "save it as UTF-8", "t\0r\0", 4);
    refused_bytes(UNSPOOL_ERROR_FORMAT, "save it as UTF-8", "\0t\0r", 4);
    refused_bytes(UNSPOOL_ERROR_FORMAT, "is empty", "", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_of_both_versions_and_byte_orders),
        cmocka_unit_test(what_follows_the_last_packet),
        cmocka_unit_test(metadata_that_breaks_off_keeps_its_whole_event_classes),
        cmocka_unit_test(bad_packet_headers),
        cmocka_unit_test(plain_text_as_editors_save_it),
    };
    return cmocka_run_group_tests(tests, NULL, forget_all);
}
