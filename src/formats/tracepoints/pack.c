#include <inttypes.h>
#include <stdio.h>

#include "formats/tracepoints/format.h"
#include "formats/tracepoints/message.h"

static uint8_t *put_numbers(uint8_t *out, const uint8_t *from, size_t size, size_t unit,
                            bool big_endian)
{
    if (!big_endian)
        return mempcpy(out, from, size);
    for (size_t at = 0; at < size; at += unit)
        usp_store_le64(out + at, tp_load(from + at, unit, true));
    return out + size;
}

static uint8_t *put_varying(const tp_format *format, const tp_step *step, const uint8_t *from,
                            size_t size, uint8_t *out)
{
    if (!step->unit)
        return tp_put_string(out, from, size);
    size_t count = size / step->unit;
    usp_store_le32(out, (uint32_t)count);
    return put_numbers(out + 4, from, count * step->unit, step->unit, format->big_endian);
}

static uint8_t *put_located(const tp_format *format, const tp_step *step, const uint8_t *record,
                            size_t size, uint8_t *out)
{
    uint64_t word = tp_load(record + step->offset, step->size, format->big_endian);
    size_t start = (word & 0xFFFF) + (step->kind == TP_REL_LOC ? step->offset + step->size : 0);
    /* The oldest kernels have a 16-bit word, with no length. */
    size_t length = step->size == 2 ? size - USP_MIN(start, size) : word >> 16;
    return start + length <= size ? put_varying(format, step, record + start, length, out) : NULL;
}

static uint8_t *put_name(const tp_format *format, const tp_step *step, uint64_t address,
                         uint8_t *out)
{
    const char *string = step->kind == TP_CONSTANT ? tp_string(format->names, address) : NULL;
    const tp_symbol *symbol = step->kind == TP_SYMBOL ? tp_symbol_at(format->names, address) : NULL;
    if (string)
        return tp_put_string(out, string, TP_MAX_NAME_BYTES);
    if (symbol)
        return tp_put_string(out, symbol->name, symbol->size);
    return out + snprintf((char *)out, TP_MAX_NAME_BYTES, "0x%" PRIx64, address) + 1;
}

static uint8_t *take_step(const tp_format *format, const tp_step *step, const uint8_t *record,
                          size_t size, uint8_t *out)
{
    const uint8_t *at = record + step->offset;
    size_t rest = size - step->offset;
    switch (step->kind) {
    case TP_COPY:
    case TP_SWAP:
        return put_numbers(out, at, step->size, step->unit, step->kind == TP_SWAP);
    case TP_DATA_LOC:
    case TP_REL_LOC:
        return put_located(format, step, record, size, out);
    case TP_STACK: {
        uint64_t depth = tp_load(record + TP_COMMON_BYTES, 4, format->big_endian);
        return put_varying(format, step, at, USP_MIN(rest, depth * step->unit), out);
    }
    case TP_TAIL:
        /* The kernel ends what is written to trace_marker with a line end. */
        rest = step->unit ? rest : strnlen((const char *)at, rest);
        rest -= !step->unit && rest && at[rest - 1] == '\n';
        return put_varying(format, step, at, rest, out);
    case TP_MESSAGE:
        return tp_put_message(format->names, (tp_reader){at, rest, 0, format->big_endian, false},
                              step->size, out);
    default:
        return put_name(format, step, tp_load(at, step->size, format->big_endian), out);
    }
}

uint8_t *tp_pack_steps(const tp_format *format, const uint8_t *record, size_t size, uint8_t *out)
{
    const tp_step *step = format->steps;
    for (size_t left = format->step_count; out && left; left--, step++) {
        if (step->kind == TP_COPY && step->size <= TP_SLACK)
            out = (uint8_t *)memcpy(out, record + step->offset, TP_SLACK) + step->size;
        else
            out = take_step(format, step, record, size, out);
    }
    return out;
}
