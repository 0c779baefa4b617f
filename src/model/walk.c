#include "model/walk.h"

#include <math.h>

void usp_walk_note(usp_walk *walk, const unspool_type *type, uint64_t value, unsigned bits)
{
    if (type->stores)
        usp_walk_store(walk, type->stores, value);
    walk->roles_seen |= type->roles;
    for (unsigned roles = type->roles; roles; roles &= roles - 1)
        walk->roles[__builtin_ctz(roles)] = value;
    if (type->roles & USP_ROLE_BIT(USP_ROLE_CLOCK)) {
        walk->cycles = usp_clock_update(walk->cycles, value, bits);
        walk->cycles_bits = bits;
    }
    if (type->roles & USP_ROLE_BIT(USP_ROLE_PACKET_END_CLOCK))
        walk->end_clock_bits = bits;
    if (type->roles & USP_ROLE_BIT(USP_ROLE_DISCARDED_EVENTS))
        walk->discarded_bits = type->extent == USP_FIXED ? bits : 64;
    if (type->roles & USP_ROLE_BIT(USP_ROLE_SEQUENCE_NUMBER))
        walk->sequence_bits = type->extent == USP_FIXED ? bits : 64;
}

double usp_float_from_bits(uint64_t raw, unsigned bits)
{
    if (bits == 64) {
        double value;
        memcpy(&value, &raw, sizeof value);
        return value;
    }
    if (bits == 32) {
        uint32_t narrow = (uint32_t)raw;
        float value;
        memcpy(&value, &narrow, sizeof value);
        return value;
    }
    int exponent = (int)(raw >> 10 & 31);
    double fraction = (double)(raw & 1023);
    double magnitude = exponent == 31  ? (raw & 1023 ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return raw >> 15 ? -magnitude : magnitude;
}

static bool read_fixed(usp_walk *walk, const unspool_type *type, unspool_value *value)
{
    uint64_t start = walk->position;
    if (!usp_walk_skip(walk, type->bits))
        return false;
    uint64_t number = usp_number_at(type, walk->data, start);
    usp_walk_note(walk, type, number, type->bits);
    if (type->kind == UNSPOOL_FLOAT)
        value->as.f = usp_float_from_bits(number, type->bits);
    else
        value->as.u = type->kind == UNSPOOL_BOOLEAN ? number != 0 : number;
    return true;
}

static bool read_leb128(usp_walk *walk, const unspool_type *type, unspool_value *value)
{
    bool is_signed = type->kind == UNSPOOL_SIGNED;
    uint64_t number = 0;
    unsigned bits = 0;
    uint8_t byte;
    do {
        if (!usp_walk_skip(walk, 8))
            return false;
        byte = walk->data[walk->position / 8 - 1];
        /* The tenth byte holds bit 63, and after it only the sign. */
        if (bits == 63 && byte != 0 && byte != (is_signed ? 0x7F : 1))
            return usp_walk_fail(walk, USP_LEB128_TOO_LONG);
        number |= (uint64_t)(byte & 0x7F) << bits;
        bits += 7;
    } while (byte & 0x80);
    bits = USP_MIN(bits, 64);
    value->as.u = is_signed ? (uint64_t)usp_sign_extend(number, bits) : number;
    usp_walk_note(walk, type, value->as.u, bits);
    return true;
}

static uint32_t code_unit(const uint8_t *at, usp_encoding encoding)
{
    return encoding == USP_UTF16LE   ? usp_load_le16(at)
           : encoding == USP_UTF16BE ? usp_load_be16(at)
           : encoding == USP_UTF32LE ? usp_load_le32(at)
                                     : usp_load_be32(at);
}

/* The bytes before the first zero code unit, or `size` if there is none. */
static size_t text_size(const uint8_t *text, size_t size, usp_encoding encoding)
{
    if (encoding == USP_UTF8)
        return strnlen((const char *)text, size);
    size_t unit = usp_encoding_unit(encoding);
    for (size_t at = 0; size - at >= unit; at += unit)
        if (!code_unit(text + at, encoding))
            return at;
    return size;
}

static bool is_well_formed(const uint8_t *text, size_t size, usp_encoding encoding)
{
    size_t unit = usp_encoding_unit(encoding);
    if (unit == 1)
        return true; /* Babeltrace passes any bytes through, and real traces hold any */
    bool after_lead = false;
    for (size_t at = 0; size - at >= unit; at += unit) {
        uint32_t code = code_unit(text + at, encoding);
        bool is_lead = code >> 10 == 0xD800 >> 10, is_trail = code >> 10 == 0xDC00 >> 10;
        if (code > 0x10FFFF || is_trail != after_lead || (is_lead && unit == 4))
            return false;
        after_lead = is_lead;
    }
    return !after_lead && size % unit == 0;
}

static bool read_bytes(usp_walk *walk, const unspool_type *type, unspool_value *value)
{
    uint64_t start = walk->position;
    if (start > walk->limit)
        return usp_walk_fail(walk, USP_PAST_LIMIT);
    const uint8_t *bytes = walk->data + start / 8;
    value->as.bytes = bytes;
    if (type->extent == USP_TERMINATED) {
        size_t room = USP_MIN((walk->limit - start) / 8, USP_MAX_EVENT_BYTES * (uint64_t)2);
        room -= room % usp_encoding_unit(type->encoding);
        value->size = text_size(bytes, room, type->encoding);
        if (!usp_walk_skip(walk, (value->size + usp_encoding_unit(type->encoding)) * (uint64_t)8))
            return false;
    } else {
        uint64_t length = usp_walk_length(walk, type);
        if (!usp_walk_skip(walk, usp_multiply_saturating(length, 8)))
            return false;
        value->size =
            type->kind == UNSPOOL_BLOB ? length : text_size(bytes, length, type->encoding);
    }
    if (type->roles)
        usp_walk_note(walk, type, start, 64);
    return type->kind == UNSPOOL_BLOB || is_well_formed(bytes, value->size, type->encoding) ||
           usp_walk_fail(walk, USP_MALFORMED_TEXT);
}

bool usp_walk_scalar(usp_walk *walk, const unspool_type *type, unspool_value *value)
{
    *value = (unspool_value){.type = type, .kind = type->kind};
    if (!usp_type_is_number(type))
        return read_bytes(walk, type, value);
    if (type->extent == USP_LEB128)
        return read_leb128(walk, type, value);
    return read_fixed(walk, type, value);
}

const char *usp_problem_text(usp_problem problem)
{
    switch (problem) {
    case USP_NO_OPTION:
        return "has a variant with no option for its selector's value";
    case USP_LEB128_TOO_LONG:
        return "has a variable-length integer of more than 64 bits";
    case USP_MALFORMED_TEXT:
        return "has a string that is not valid in its encoding";
    case USP_ORDER_CHANGES_IN_BYTE:
        return "changes byte order inside a byte";
    case USP_TOO_MANY_VALUES:
        return "has more array elements than the limit of 16777216";
    default:
        return "is cut short";
    }
}
