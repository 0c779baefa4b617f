#include "formats/ctf/write/output.h"

#include <limits.h>

#include "formats/ctf/write/index.h"

#define INDEX_FLUSH_BYTES (16u << 10)

void ctf_store_number(uint8_t *data, uint64_t position, const unspool_type *type, uint64_t value)
{
    if (type->bits_reversed)
        value = usp_reverse_bits(value, type->bits);
    for (unsigned done = 0; done < type->bits;) {
        unsigned used = (position + done) % 8, count = USP_MIN(8 - used, type->bits - done);
        unsigned shift = type->big_endian ? 8 - used - count : used;
        uint64_t piece = value >> (type->big_endian ? type->bits - done - count : done);
        uint64_t mask = usp_low_mask(count) << shift;
        uint8_t *byte = data + (position + done) / 8;
        *byte = (uint8_t)((*byte & ~mask) | (piece << shift & mask));
        done += count;
    }
}

void ctf_put_zeros(ctf_output *out, uint64_t bits)
{
    size_t before = out->bytes.size;
    if (ctf_output_take(out, bits))
        memset(out->bytes.data + before, 0, out->bytes.size - before);
}

bool ctf_is_stream_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/') &&
           strlen(name) + strlen(".idx") <= NAME_MAX && strcmp(name, "metadata") != 0 &&
           strcmp(name, "index") != 0;
}

bool ctf_output_init(ctf_output *out, usp_staging *staging, usp_arena *arena, const char *folder,
                     const char *name)
{
    const char *slash = *folder ? "/" : "";
    *out = (ctf_output){
        .staging = staging,
        .file = usp_arena_format(arena, "%s%s%s", folder, slash, name),
        .index_file = usp_arena_format(arena, "%s%sindex/%s.idx", folder, slash, name),
    };
    return out->file && out->index_file;
}

void ctf_output_free(ctf_output *out)
{
    usp_buffer_free(&out->bytes);
    usp_buffer_free(&out->head);
    usp_buffer_free(&out->index);
}

void ctf_output_begin(ctf_output *out)
{
    out->in_packet = true;
    out->position = out->head_bits = out->cycles = 0;
    memset(out->slots, 0, sizeof out->slots);
}

void ctf_output_drop(ctf_output *out)
{
    out->bytes.size = out->packet_start - out->flushed;
    out->position = 0;
    out->in_packet = false;
}

static unspool_status check_memory(const ctf_output *out, unspool_error *error)
{
    return out->bytes.failed || out->head.failed || out->index.failed ? usp_fail_memory(error)
                                                                      : UNSPOOL_OK;
}

static unspool_status flush_bytes(ctf_output *out, unspool_error *error)
{
    /* A partly filled last byte stays in the buffer. So does the packet's head, until a whole byte
     * follows it. */
    size_t head_size = (out->head_bits + 7) / 8;
    bool splits = out->in_packet && !out->holds_open_packet && out->position / 8 > head_size;
    uint64_t whole = splits ? out->position / 8 : 0;
    size_t size = out->packet_start + whole - out->flushed;
    if (size == 0)
        return UNSPOOL_OK;
    if (whole && out->flushed <= out->packet_start)
        usp_append(&out->head, ctf_output_head(out), head_size);
    USP_TRY(
        usp_staging_write_at(out->staging, out->file, out->flushed, out->bytes.data, size, error));
    out->flushed += size;
    out->bytes.size -= size;
    memmove(out->bytes.data, out->bytes.data + size, out->bytes.size);
    return UNSPOOL_OK;
}

static unspool_status flush_index(ctf_output *out, unspool_error *error)
{
    size_t size = out->index.size;
    out->index.size = 0;
    return size ? usp_staging_append(out->staging, out->index_file, out->index.data, size, error)
                : UNSPOOL_OK;
}

unspool_status ctf_output_flush(ctf_output *out, bool release, unspool_error *error)
{
    USP_TRY(check_memory(out, error));
    USP_TRY(flush_bytes(out, error));
    if (release || out->index.size >= INDEX_FLUSH_BYTES)
        USP_TRY(flush_index(out, error));
    if (release) {
        usp_buffer rest = {0};
        if (out->bytes.size)
            usp_append(&rest, out->bytes.data, out->bytes.size);
        usp_buffer_free(&out->bytes);
        usp_buffer_free(&out->index);
        out->bytes = rest;
    }
    return check_memory(out, error);
}

static unspool_status fill_slots(ctf_output *out, unspool_error *error)
{
    bool is_flushed = out->flushed > out->packet_start;
    char *head = is_flushed ? out->head.data : ctf_output_head(out);
    for (usp_role role = 0; role < USP_ROLE_COUNT; role++) {
        const unspool_type *type = out->slots[role].type;
        if (type && out->roles[role] > usp_low_mask(type->bits))
            return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_AT_OFFSET(out->file, out->packet_start),
                            "the packet's size does not fit its field of %u bits", type->bits);
        if (type)
            ctf_store_number((uint8_t *)head, out->slots[role].position, type, out->roles[role]);
    }
    size_t size = out->head.size;
    out->head.size = 0;
    return size
               ? usp_staging_write_at(out->staging, out->file, out->packet_start, head, size, error)
               : UNSPOOL_OK;
}

unspool_status ctf_output_end(ctf_output *out, uint64_t total_bits, unspool_error *error)
{
    total_bits = usp_align_up(USP_MAX(total_bits, out->position), 8);
    out->roles[USP_ROLE_CONTENT_LENGTH] = out->position;
    out->roles[USP_ROLE_TOTAL_LENGTH] = total_bits;
    ctf_put_zeros(out, total_bits - out->position);
    USP_TRY(check_memory(out, error));
    USP_TRY(fill_slots(out, error));
    if (out->packet_count++ == 0)
        ctf_index_append_header(&out->index);
    ctf_index_append(&out->index, out->packet_start, out->roles);
    out->packet_start += total_bits / 8;
    out->position = 0;
    out->in_packet = false;
    return out->bytes.size >= CTF_FLUSH_BYTES ? ctf_output_flush(out, false, error) : UNSPOOL_OK;
}
