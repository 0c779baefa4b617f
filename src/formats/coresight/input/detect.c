#include "formats/coresight/input/detect.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"

#define LISTED_SOURCES 8

static const char *const framing_names[] = {
    [UNSPOOL_FRAMING_ALIGNED] = "aligned",
    [UNSPOOL_FRAMING_TPIU] = "tpiu",
    [UNSPOOL_FRAMING_DSTREAM] = "dstream",
    [UNSPOOL_FRAMING_NONE] = "none",
};

static const char *const findings[] = {
    [UNSPOOL_FRAMING_ALIGNED] = "its frames do not start at its first byte",
    [UNSPOOL_FRAMING_TPIU] = "its frames hold the syncs of a trace port",
    [UNSPOOL_FRAMING_DSTREAM] = "its frames lie in the blocks of a DSTREAM probe",
    [UNSPOOL_FRAMING_NONE] = "it holds one source's bytes, without frames",
};

/* The caller frees the bytes, also after a failure. */
static unspool_status read_sample(const cs_buffer *buffer, cs_sample *sample, unspool_error *error)
{
    uint8_t *bytes = malloc(CS_SAMPLE_BYTES);
    *sample = (cs_sample){bytes, 0};
    if (!bytes)
        return usp_fail_memory(error);
    int descriptor;
    USP_TRY(usp_file_open(buffer->path, &descriptor, error));
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < buffer->spans.count; i++) {
        const cs_span *span = &buffer->spans.items[i];
        size_t got;
        status = usp_file_read(descriptor, buffer->path, span->offset, bytes + sample->size,
                               USP_MIN(span->size, CS_SAMPLE_BYTES - sample->size), &got, error);
        sample->size += got;
    }
    close(descriptor);
    return status;
}

unspool_status cs_detect_framing(const cs_buffer *buffer, cs_sample sample, const char **warning,
                                 unspool_error *error)
{
    usp_arena *arena = &buffer->capture->arena;
    cs_fit fit;
    *warning = NULL;
    if (!cs_find_fit(buffer->capture, sample, &fit))
        return usp_fail_memory(error);
    if (fit.framing == UNSPOOL_FRAMING_ALIGNED && !fit.skip)
        return UNSPOOL_OK;
    for (size_t i = 0; i < buffer->spans.count; i++)
        buffer->spans.items[i].framing = fit.framing;
    buffer->spans.items[0].offset += fit.skip;
    buffer->spans.items[0].size -= fit.skip;
    *warning = fit.skip ? usp_arena_format(arena, "%s, so it is read as with --skip %u",
                                           findings[fit.framing], fit.skip)
                        : usp_arena_format(arena, "%s, so it is read as with --framing %s",
                                           findings[fit.framing], framing_names[fit.framing]);
    return *warning ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status cs_detect_file_framing(const cs_loading *loading, const cs_buffer *buffer)
{
    cs_sample sample;
    const char *warning = NULL;
    unspool_status status = read_sample(buffer, &sample, loading->error);
    if (status == UNSPOOL_OK)
        status = cs_detect_framing(buffer, sample, &warning, loading->error);
    free((void *)sample.bytes);
    if (warning)
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(buffer->path), "%s",
                   warning);
    return status;
}

/* Most letters are sound ITM headers. */
static bool is_text(cs_sample sample)
{
    for (size_t i = 0; i < sample.size; i++)
        if (sample.bytes[i] < ' ' && !isspace(sample.bytes[i]))
            return false;
    return true;
}

static void append_fitting(usp_buffer *text, unsigned fitting)
{
    unsigned named = 0;
    for (unsigned i = 0; i < CS_GUESS_COUNT; i++) {
        if (!cs_bit(fitting, i) || cs_bit(named, cs_guesses[i].protocol))
            continue;
        usp_append_format(text, "%s%s", named ? " or " : "", cs_guesses[i].name);
        named |= 1u << cs_guesses[i].protocol;
    }
}

static void append_source_options(usp_buffer *command, int id, const cs_guess *guess)
{
    usp_append_string(command, " --protocol ");
    if (id)
        usp_append_format(command, "%d=", id);
    usp_append_string(command, guess->name);
    if (guess->etmcr)
        usp_append_format(command, " --reg %d:ETMCR=0x%" PRIX32, id, guess->etmcr);
}

/* A name that a shell would not take as it stands is left for the user to fill in. */
static const char *as_argument(const char *path)
{
    for (const char *at = path; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("+,-./:=@_", *at))
            return "FILE";
    return path;
}

static void describe_fit(const cs_buffer *buffer, const cs_fit *fit, usp_buffer *text)
{
    const unspool_coresight_options *options = &buffer->capture->options;
    usp_buffer command = {0};
    usp_append_format(&command, "unspool print --framing %s", framing_names[fit->framing]);
    if (options->skip)
        usp_append_format(&command, " --skip %" PRIu64, options->skip);
    if (options->write_pointer)
        usp_append_format(&command, " --write-pointer %" PRIu64, options->write_pointer);
    size_t count = 0;
    for (int id = 0; id < CS_ID_COUNT && count < LISTED_SOURCES; id++) {
        if (!fit->fitting[id])
            continue;
        usp_append_string(text, count++ ? ", " : "Its bytes fit ");
        append_fitting(text, fit->fitting[id]);
        if (id)
            usp_append_format(text, " in source %d", id);
        append_source_options(&command, id, &cs_guesses[fit->best[id]]);
    }
    usp_append_format(text, ". Try: %s %s", usp_buffer_string(&command), as_argument(buffer->path));
    text->failed |= command.failed;
    usp_buffer_free(&command);
}

unspool_status cs_suggest_protocols(const cs_buffer *buffer, usp_buffer *text, unspool_error *error)
{
    cs_sample sample;
    cs_fit fit = {0};
    /* Loading has settled these. */
    const cs_span *first = &buffer->spans.items[0];
    unspool_coresight_options *options = &buffer->capture->options;
    options->framing = first->framing;
    options->skip = first->offset - options->write_pointer;
    unspool_status status = read_sample(buffer, &sample, error);
    if (status == UNSPOOL_OK && !is_text(sample) && !cs_find_fit(buffer->capture, sample, &fit))
        status = usp_fail_memory(error);
    free((void *)sample.bytes);
    if (status == UNSPOOL_OK && cs_fits_well(&fit))
        describe_fit(buffer, &fit, text);
    return text->failed ? usp_fail_memory(error) : status;
}
