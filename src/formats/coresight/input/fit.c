#include "formats/coresight/input/fit.h"

#include <stdlib.h>

#include "formats/coresight/packets/parser.h"

/* Other bytes than a protocol's own give a bad packet in every few dozen. */
#define ERROR_COST 32
#define SOUND_BYTES_PER_ERROR 128
#define FLAWLESS_BYTES_PER_ERROR 2048
/* Fewer sound bytes may be chance, the more so when many skips and protocols are tried. */
#define LEAST_BYTES 16
#define LEAST_GUESSED_BYTES 64
/* More IDs than this in one sample are noise. */
#define MOST_PORT_IDS 16

#define CYCLE_ACCURATE 0x1000
#define CONTEXT_ID 0xC000

const cs_guess cs_guesses[CS_GUESS_COUNT] = {
    {"itm", UNSPOOL_PROTOCOL_ITM, 0},
    {"etm4", UNSPOOL_PROTOCOL_ETM4, 0},
    {"ete", UNSPOOL_PROTOCOL_ETE, 0},
    {"stm", UNSPOOL_PROTOCOL_STM, 0},
    {"etm3", UNSPOOL_PROTOCOL_ETM3, 0},
    {"ptm", UNSPOOL_PROTOCOL_PTM, 0},
    {"etm3", UNSPOOL_PROTOCOL_ETM3, CYCLE_ACCURATE},
    {"ptm", UNSPOOL_PROTOCOL_PTM, CYCLE_ACCURATE},
    {"etm3", UNSPOOL_PROTOCOL_ETM3, CONTEXT_ID},
    {"ptm", UNSPOOL_PROTOCOL_PTM, CONTEXT_ID},
    {"etm3", UNSPOOL_PROTOCOL_ETM3, CYCLE_ACCURATE | CONTEXT_ID},
    {"ptm", UNSPOOL_PROTOCOL_PTM, CYCLE_ACCURATE | CONTEXT_ID},
};

typedef struct parsing {
    uint64_t parsed, errors;
} parsing;

static int64_t score(uint64_t parsed, uint64_t errors)
{
    return (int64_t)parsed - ERROR_COST * (int64_t)errors;
}

static parsing parse_lane(const cs_capture *capture, cs_unit *unit, const usp_buffer *lane)
{
    cs_configure_unit(capture, unit);
    const cs_config *config = &unit->setup.config;
    const uint8_t *bytes = (const uint8_t *)lane->data;
    parsing result = {0};
    cs_parser parser = {0};
    cs_packet packet;
    for (size_t at = 0; cs_parse(&parser, config, bytes + at, lane->size - at, &packet);
         at += packet.size) {
        /* Before an ITM's first sync, a bad packet is one skipped byte. */
        bool is_stray = config->from_first_byte && !parser.had_sync && packet.size == 1;
        if (packet.kind == CS_PACKET_BAD || (packet.kind == CS_PACKET_SKIPPED && is_stray))
            result.errors++;
        else if (packet.kind != CS_PACKET_SKIPPED)
            result.parsed += packet.size;
    }
    return result;
}

static parsing guess_lane(const cs_capture *capture, uint8_t id, const usp_buffer *lane,
                          cs_fit *fit)
{
    parsing tried[CS_GUESS_COUNT];
    int64_t scores[CS_GUESS_COUNT];
    uint8_t best = 0;
    for (uint8_t i = 0; i < CS_GUESS_COUNT; i++) {
        cs_unit unit = {.id = id, .protocol = cs_guesses[i].protocol};
        cs_set_register(&unit.registers, CS_ETMCR, cs_guesses[i].etmcr);
        tried[i] = parse_lane(capture, &unit, lane);
        scores[i] = score(tried[i].parsed, tried[i].errors);
        best = scores[i] > scores[best] ? i : best;
    }
    if (scores[best] < LEAST_BYTES)
        return (parsing){0};
    fit->best[id] = best;
    for (unsigned i = 0; i < CS_GUESS_COUNT; i++)
        if (scores[i] + ERROR_COST / 2 > scores[best])
            fit->fitting[id] |= (uint16_t)(1u << i);
    return tried[best];
}

static bool is_tried(const cs_capture *capture, unspool_framing framing, int id)
{
    return (id == 0) == (framing == UNSPOOL_FRAMING_NONE) && id <= CS_LAST_ID &&
           (!capture->options.protocol_count || cs_given_protocol(capture, id));
}

/* Fills in a fit that has its framing and skip. */
static bool try_fit(const cs_capture *capture, cs_sample sample, cs_fit *fit)
{
    cs_splitter *splitter = calloc(1, sizeof *splitter);
    if (!splitter)
        return false;
    cs_splitter_start(splitter, fit->framing, fit->skip, 0);
    for (int id = 0; id < CS_ID_COUNT; id++)
        splitter->lanes[id].keep = is_tried(capture, fit->framing, id);
    for (size_t at = fit->skip; at < sample.size;) {
        cs_split_stop stop;
        at += cs_split(splitter, sample.bytes + at, sample.size - at, &stop);
        fit->errors += stop == CS_SPLIT_BROKEN;
    }
    fit->full_syncs = splitter->full_syncs;
    fit->errors += fit->framing == UNSPOOL_FRAMING_ALIGNED ? splitter->full_syncs : 0;
    for (uint8_t id = 0; id < CS_ID_COUNT; id++) {
        const usp_buffer *lane = &splitter->lanes[id].bytes;
        fit->ids += id && splitter->lanes[id].total;
        if (!lane->size)
            continue;
        parsing result = capture->options.protocol_count
                             ? parse_lane(capture, &(cs_unit){.id = id}, lane)
                             : guess_lane(capture, id, lane, fit);
        fit->held += lane->size;
        fit->parsed += result.parsed;
        fit->errors += result.errors;
    }
    bool failed = splitter->failed;
    cs_splitter_free(splitter);
    free(splitter);
    return !failed;
}

static bool is_sound(const cs_fit *fit, uint64_t least_bytes)
{
    return fit->parsed >= least_bytes && fit->parsed >= fit->held / 4 &&
           fit->errors * SOUND_BYTES_PER_ERROR <= fit->parsed;
}

bool cs_fits_well(const cs_fit *fit)
{
    return is_sound(fit, LEAST_GUESSED_BYTES);
}

static bool is_clearly_better(const cs_capture *capture, const cs_fit *fit, const cs_fit *usual)
{
    bool is_guess = fit->skip || !capture->options.protocol_count;
    return is_sound(fit, is_guess ? LEAST_GUESSED_BYTES : LEAST_BYTES) &&
           (usual->errors > 2 * fit->errors + 1 || usual->parsed < fit->parsed * 3 / 4);
}

bool cs_find_fit(const cs_capture *capture, cs_sample sample, cs_fit *fit)
{
    /* Very regular bytes can look like flawless frames, so the first is always tried. */
    static const unspool_framing others[] = {UNSPOOL_FRAMING_NONE, UNSPOOL_FRAMING_TPIU,
                                             UNSPOOL_FRAMING_DSTREAM};
    const unspool_coresight_options *options = &capture->options;
    cs_fit usual = {.framing = options->framing ? options->framing : UNSPOOL_FRAMING_ALIGNED};
    if (!try_fit(capture, sample, &usual))
        return false;
    *fit = usual;
    if (!cs_seeks_framing(capture))
        return true;
    bool is_flawless = usual.errors * FLAWLESS_BYTES_PER_ERROR < usual.parsed &&
                       usual.parsed >= usual.held / 2 && !usual.full_syncs;
    cs_fit port = {.ids = MOST_PORT_IDS + 1};
    /* A ring's frames start at its write pointer. */
    size_t skips = options->write_pointer ? 0 : CS_FRAME_SIZE - 1;
    for (size_t i = 0; i < (is_flawless ? 1 : USP_COUNT(others) + skips); i++) {
        cs_fit tried = {.framing = i < USP_COUNT(others) ? others[i] : UNSPOOL_FRAMING_ALIGNED,
                        .skip = i < USP_COUNT(others) ? 0 : (unsigned)(i - USP_COUNT(others) + 1)};
        if (!try_fit(capture, sample, &tried))
            return false;
        if (is_clearly_better(capture, &tried, &usual) &&
            score(tried.parsed, tried.errors) > score(fit->parsed, fit->errors))
            *fit = tried;
        if (tried.framing != UNSPOOL_FRAMING_ALIGNED && tried.full_syncs &&
            tried.ids + tried.errors < port.ids + port.errors)
            port = tried;
    }
    /* Where the packets tell nothing, as from an idle port, the syncs still do. */
    if (fit->framing == usual.framing && !fit->skip && usual.full_syncs && port.framing)
        *fit = port;
    return true;
}
