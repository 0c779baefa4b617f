#include "export/text/disassembly.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "export/text/instructions.h"
#include "export/text/source_text.h"
#include "formats/coresight/code/conditions.h"
#include "formats/coresight/code/waypoints.h"
#include "formats/coresight/reading.h"
#include "state/dialects/dialect.h"

#define MAX_KEPT_BYTES ((size_t)16 << 20)
#define MAX_LEAD 14 /* bytes: an IT instruction, and three that it governs */
#define MAX_PREFIXES 64

struct usp_disassembly {
    bool json;
    pthread_mutex_t lock; /* guards the rest */
    usp_disassembler *disassembler;
    cs_fetcher fetcher;
    usp_source_texts sources;
    usp_name_map listings; /* of usp_text, by listed_range */
    size_t kept_bytes;
    usp_buffer listing, text; /* of the range, and of its instruction */
    unspool_error error;      /* its code is negative after a failure */
};

/* As a key, it has no padding. */
typedef struct listed_range {
    uint64_t start;
    cs_image *image;
    uint32_t chain, count;
    uint32_t levels;
    uint16_t isa, set;
} listed_range;

typedef struct instruction {
    uint64_t address;
    char encoding[12];
    const char *text;
    const char *target; /* the function at whose start it branches; or NULL */
    const usp_code_line *line;
    usp_text source; /* of that line, if it is not the line of the instruction before */
    bool starts_line;
} instruction;

static cs_space space_of(const listed_range *range)
{
    return (cs_space){range->chain, (uint16_t)range->levels};
}

/* ---- One instruction ---- */

/* A halfword that cannot begin a long instruction ends one, so those after it pair up. */
static bool starts_instruction(cs_fetcher *fetcher, cs_space space, uint64_t address)
{
    unsigned prefixes = 0;
    uint8_t bytes[2];
    while (prefixes < MAX_PREFIXES &&
           cs_fetch_bytes(fetcher, space, address - 2 - 2 * (uint64_t)prefixes, bytes, 2) &&
           usp_load_le16(bytes) >= 0xE800)
        prefixes++;
    return prefixes % 2 == 0;
}

/* How many bytes before a T32 instruction the IT lies that governs it; or 0. */
static unsigned lead_of(cs_fetcher *fetcher, cs_space space, uint64_t address)
{
    for (unsigned lead = 2; lead <= MAX_LEAD && lead <= address; lead += 2) {
        uint32_t word = 0;
        uint64_t at = address - lead;
        unsigned size = cs_fetch(fetcher, space, at, CS_T32, &word), left = cs_it_block_size(word);
        if (!left || !starts_instruction(fetcher, space, at))
            continue;
        for (at += size; at < address && size && --left; at += size)
            size = cs_fetch(fetcher, space, at, CS_T32, &word);
        return at == address && left ? lead : 0;
    }
    return 0;
}

static const char *function_starting_at(const listed_range *range, uint64_t address)
{
    uint64_t linked;
    usp_elf *elf = cs_image_symbols(range->image, space_of(range), address, &linked);
    const usp_function *function = elf ? usp_elf_function_at(elf, linked) : NULL;
    return function && function->address == linked ? usp_elf_function_name(elf, function) : NULL;
}

static void find_line(usp_disassembly *self, const listed_range *range, instruction *next)
{
    uint64_t linked;
    const usp_code_line *before = next->line;
    usp_elf *elf = cs_image_symbols(range->image, space_of(range), next->address, &linked);
    const usp_code_line *line = next->line = elf ? usp_elf_line_at(elf, linked) : NULL;
    next->starts_line =
        line && !(before && before->line == line->line && before->file == line->file);
    next->source = next->starts_line ? usp_source_line(&self->sources, usp_elf_describe(elf)->path,
                                                       line->file, line->line)
                                     : (usp_text){"", 0};
}

/* Fills in `next` from its address. Gives its size, or 0 if the image lacks it. */
static unsigned describe(usp_disassembly *self, const listed_range *range, instruction *next)
{
    cs_space space = space_of(range);
    uint32_t word;
    uint8_t bytes[MAX_LEAD + 4];
    unsigned size = cs_fetch(&self->fetcher, space, next->address, range->isa, &word);
    unsigned lead = range->isa == CS_T32 ? lead_of(&self->fetcher, space, next->address) : 0;
    if (!size || !cs_fetch_bytes(&self->fetcher, space, next->address - lead, bytes, lead + size))
        return 0;
    if (range->isa == CS_T32 && size == 4)
        snprintf(next->encoding, sizeof next->encoding, "%04x %04x", word >> 16, word & 0xFFFF);
    else
        snprintf(next->encoding, sizeof next->encoding, size == 2 ? "%04x" : "%08x", word);
    self->text.size = 0;
    if (!usp_append_instruction(self->disassembler, range->set, bytes, lead + size,
                                next->address - lead, &self->text))
        usp_append_format(&self->text, ".inst 0x%x", word);
    next->text = usp_buffer_string(&self->text);
    cs_waypoint branch = cs_classify(range->isa, word, size, next->address);
    next->target = branch.kind == CS_DIRECT ? function_starting_at(range, branch.target) : NULL;
    find_line(self, range, next);
    return size;
}

static void append_text(usp_buffer *out, const instruction *next)
{
    if (next->starts_line) {
        usp_append_string(out, "    ");
        usp_append_printable(out, next->line->file, strlen(next->line->file));
        usp_append_format(out, ":%" PRIu32 "%s", next->line->line, next->source.size ? ": " : "");
        usp_append_printable_lines(out, next->source.bytes, next->source.size);
        usp_append_char(out, '\n');
    }
    usp_append_format(out, "        0x%" PRIX64 "  %-9s  %s", next->address, next->encoding,
                      next->text);
    if (next->target) {
        usp_append_string(out, " <");
        usp_append_printable(out, next->target, strlen(next->target));
        usp_append_char(out, '>');
    }
    usp_append_char(out, '\n');
}

static void append_json(usp_json *json, const instruction *next)
{
    usp_json_open(json, NULL, '{');
    usp_json_unsigned(json, "address", next->address);
    usp_json_text(json, "encoding", next->encoding);
    usp_json_text(json, "text", next->text);
    if (next->target)
        usp_json_text(json, "target", next->target);
    if (next->line) {
        usp_json_text(json, "file", next->line->file);
        usp_json_unsigned(json, "line", next->line->line);
    }
    if (next->source.size)
        usp_json_string(json, "source", next->source.bytes, next->source.size);
    usp_json_close(json, '}');
}

/* ---- One range ---- */

static void note_failures(usp_disassembly *self, cs_image *image)
{
    if (self->error.code < 0)
        return;
    if (self->fetcher.error.code < 0)
        self->error = self->fetcher.error;
    else if (self->listing.failed || self->text.failed || self->sources.failed)
        usp_fail_memory(&self->error);
    else
        cs_image_status(image, &self->error);
}

static void write_listing(usp_disassembly *self, const listed_range *range)
{
    if (self->fetcher.image != range->image) {
        if (self->fetcher.image)
            cs_fetcher_free(&self->fetcher);
        cs_fetcher_init(&self->fetcher, range->image);
    }
    usp_json json = {.out = &self->listing};
    self->listing.size = 0;
    instruction next = {.address = range->start};
    unsigned size;
    for (uint32_t i = 0; i < range->count && (size = describe(self, range, &next)); i++) {
        if (self->json)
            append_json(&json, &next);
        else
            append_text(&self->listing, &next);
        next.address += size;
    }
    note_failures(self, range->image);
}

/* NULL when out of memory. */
static const usp_text *listing_of(usp_disassembly *self, const listed_range *range)
{
    usp_text *kept = usp_name_map_get(&self->listings, range, sizeof *range);
    if (kept)
        return kept;
    if (self->kept_bytes > MAX_KEPT_BYTES) {
        usp_name_map_free(&self->listings);
        self->kept_bytes = 0;
    }
    write_listing(self, range);
    const char *text = usp_arena_string(&self->listings.arena, usp_buffer_string(&self->listing));
    kept = USP_NEW(&self->listings.arena, usp_text);
    if (!text || !kept)
        return NULL;
    *kept = (usp_text){text, strlen(text)};
    self->kept_bytes += kept->size + 2 * sizeof *range;
    return usp_name_map_put(&self->listings, range, sizeof *range, kept) ? kept : NULL;
}

void usp_append_disassembly(usp_disassembly *self, const unspool_event *event, usp_buffer *text)
{
    if (text->failed || !usp_means(usp_event_class(event), USP_MEANS_INSTRUCTIONS))
        return;
    cs_range read = cs_read_range(event);
    cs_code code = cs_event_code(event);
    usp_instruction_set set = read.isa == CS_A64   ? USP_SET_A64
                              : read.isa == CS_A32 ? USP_SET_A32
                              : cs_setup_of(event->packet->stream)->config.m_profile
                                  ? USP_SET_M_PROFILE
                                  : USP_SET_T32;
    listed_range range = {read.start,        code.image, code.space.chain, read.count,
                          code.space.levels, read.isa,   (uint16_t)set};
    if (self->json) {
        text->size -= strlen("}\n");
        usp_append_string(text, ",\"instructions\":[");
    }
    pthread_mutex_lock(&self->lock);
    const usp_text *listing = listing_of(self, &range);
    if (listing)
        usp_append(text, listing->bytes, listing->size);
    pthread_mutex_unlock(&self->lock);
    text->failed |= !listing;
    if (self->json)
        usp_append_string(text, "]}\n");
}

static bool has_instructions(const unspool_trace *trace)
{
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++)
        if (usp_means(usp_trace_class(trace, i), USP_MEANS_INSTRUCTIONS))
            return true;
    return false;
}

unspool_status usp_disassembly_open(const unspool_trace *trace, bool json, usp_disassembly **opened,
                                    unspool_error *error)
{
    if (!has_instructions(trace))
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the trace has no instructions to disassemble; that takes CoreSight's PTM, "
                        "ETM or ETE, and not --packets");
    usp_disassembly *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return usp_fail_memory(error);
    self->json = json;
    self->sources.sysroot = trace->sysroot;
    pthread_mutex_init(&self->lock, NULL);
    return usp_disassembler_open(&self->disassembler, error);
}

unspool_status usp_disassembly_close(usp_disassembly *self, unspool_status status,
                                     unspool_error *error)
{
    if (!self)
        return status;
    if (status >= 0 && self->error.code < 0) {
        status = self->error.code;
        if (error)
            *error = self->error;
    }
    if (self->fetcher.image)
        cs_fetcher_free(&self->fetcher);
    usp_disassembler_close(self->disassembler);
    usp_source_texts_free(&self->sources);
    usp_name_map_free(&self->listings);
    usp_buffer_free(&self->listing);
    usp_buffer_free(&self->text);
    pthread_mutex_destroy(&self->lock);
    free(self);
    return status;
}
