/* The public writer. It writes one stream class in the standard framing, with one clock. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/map.h"
#include "formats/ctf/metadata/names.h"
#include "formats/ctf/write/metadata.h"
#include "formats/ctf/write/specs.h"

typedef struct stream {
    ctf_output out;
    const void *shared; /* the bytes of the packet fields */
    uint64_t shared_bits;
    uint64_t last_cycles, lost;
} stream;

struct unspool_writer {
    usp_arena arena;
    usp_staging *staging;
    const char *folder;
    unsigned version;
    uint64_t packet_bits;
    uint64_t max_cycles;
    bool finished; /* committed, or failed for good */

    ctf_schema schema;
    ctf_stream_class stream_class;
    usp_clock clock, *clocks[1];
    ctf_header_forms forms;
    unspool_type *packet_fields;
    usp_key last_context_key;
    USP_VECTOR(unspool_class *) classes;
    USP_VECTOR(stream) streams;
    usp_name_map stream_names;
};

#define REFUSE(error, ...) usp_fail((error), UNSPOOL_ERROR_USAGE, USP_NOWHERE, __VA_ARGS__)

static unspool_status check_open(const unspool_writer *writer, unspool_error *error)
{
    return writer->finished ? REFUSE(error, "the writer was committed or has failed") : UNSPOOL_OK;
}

/* The writer stays usable after it refuses an argument, but not after any other failure. */
static unspool_status outcome(unspool_writer *writer, unspool_status status)
{
    writer->finished |=
        status < 0 && status != UNSPOOL_ERROR_USAGE && status != UNSPOOL_ERROR_UNSUPPORTED;
    return status;
}

/* ---- Setting up ---- */

static unspool_status copy_env(unspool_writer *writer, const unspool_writer_options *options,
                               unspool_error *error)
{
    usp_arena *arena = &writer->arena;
    unspool_env_entry *env = USP_NEW_ARRAY(arena, unspool_env_entry, options->env_count);
    for (size_t i = 0; env && i < options->env_count; i++) {
        const unspool_env_entry *entry = options->env ? &options->env[i] : NULL;
        if (!entry || !entry->name)
            return REFUSE(error, "an environment entry has no name");
        for (size_t j = 0; j < i; j++)
            if (strcmp(options->env[j].name, entry->name) == 0)
                return REFUSE(error, "the environment entry `%s` is given twice", entry->name);
        env[i] = (unspool_env_entry){usp_arena_string(arena, entry->name),
                                     entry->text ? usp_arena_string(arena, entry->text) : NULL,
                                     entry->number};
    }
    writer->schema.env = env;
    writer->schema.env_count = options->env_count;
    return arena->failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

/* A random UUID tells this trace's streams from any other's. */
static unspool_status make_uuid(ctf_schema *schema, unspool_error *error)
{
    if (getentropy(schema->uuid, sizeof schema->uuid) != 0)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_NOWHERE, "the system gives no random bytes");
    schema->uuid[6] = (uint8_t)(0x40 | (schema->uuid[6] & 0x0F));
    schema->uuid[8] = (uint8_t)(0x80 | (schema->uuid[8] & 0x3F));
    schema->has_uuid = true;
    return UNSPOOL_OK;
}

static unspool_status make_frame(unspool_writer *writer, const unspool_writer_options *options,
                                 unspool_error *error)
{
    usp_arena *arena = &writer->arena;
    ctf_stream_class *stream_class = &writer->stream_class;
    usp_key last_packet_key = USP_KEY_IN_PACKET;
    USP_TRY(ctf_type_from_specs(arena, options->packet_fields, options->packet_field_count,
                                &last_packet_key, &writer->packet_fields, error));
    if (options->context_field_count)
        USP_TRY(ctf_type_from_specs(arena, options->context_fields, options->context_field_count,
                                    &writer->last_context_key, &stream_class->common_context,
                                    error));
    writer->schema.packet_header = ctf_standard_packet_header(arena, &writer->schema, NULL);
    stream_class->packet_context =
        ctf_standard_packet_context(arena, false, true, writer->packet_fields);
    if (!ctf_standard_event_header(arena, false, true, UINT32_MAX, NULL, &writer->forms))
        return usp_fail_memory(error);
    stream_class->event_header = (unspool_type *)writer->forms.header;
    return UNSPOOL_OK;
}

/* The last value of the clock whose time a reader can give. Readers take all ones for no time. */
static uint64_t find_max_cycles(const usp_clock *clock)
{
    uint64_t cycles = 0;
    for (uint64_t bit = (uint64_t)1 << 63; bit; bit >>= 1)
        if ((cycles | bit) != UINT64_MAX && usp_clock_time(clock, cycles | bit) < INT64_MAX)
            cycles |= bit;
    return cycles;
}

static unspool_status set_up(unspool_writer *writer, const char *folder,
                             const unspool_writer_options *options, unspool_error *error)
{
    if (options->version != UNSPOOL_CTF_1_8 && options->version != UNSPOOL_CTF_2)
        return REFUSE(error, "unknown CTF version");
    writer->version = options->version == UNSPOOL_CTF_2 ? 2 : 1;
    writer->packet_bits =
        usp_multiply_saturating(options->packet_bytes ? options->packet_bytes : CTF_FLUSH_BYTES, 8);
    writer->clock = (usp_clock){
        .id = "default",
        .identity.name = "default",
        .frequency = options->clock_frequency ? options->clock_frequency : USP_NS_PER_SECOND,
        .from_epoch = true,
        .shift_ns = options->clock_offset_ns,
    };
    ctf_clock_absorb_shift(&writer->clock);
    writer->max_cycles = find_max_cycles(&writer->clock);
    writer->stream_class.clock = writer->clocks[0] = &writer->clock;
    writer->schema = (ctf_schema){.clocks = writer->clocks,
                                  .clock_count = 1,
                                  .streams = &writer->stream_class,
                                  .stream_count = 1};
    USP_TRY(make_uuid(&writer->schema, error));
    USP_TRY(copy_env(writer, options, error));
    USP_TRY(make_frame(writer, options, error));
    USP_TRY(ctf_metadata_check(&writer->schema, &writer->stream_class, NULL, writer->version,
                               folder, error));
    USP_TRY(usp_stage_folder(folder, &writer->staging, error));
    writer->folder = usp_arena_string(&writer->arena, folder);
    return writer->folder ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status unspool_writer_create(const char *folder, const unspool_writer_options *options,
                                     unspool_writer **writer, unspool_error *error)
{
    *writer = NULL;
    unspool_writer_options ours;
    USP_TRY(usp_copy_options(&ours, sizeof ours, options, error));
    unspool_writer *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    unspool_status status = set_up(made, folder, &ours, error);
    if (status < 0)
        unspool_writer_close(made);
    else
        *writer = made;
    return status;
}

static unspool_status add_class(unspool_writer *writer, const unspool_class_spec *given,
                                unspool_error *error)
{
    unspool_class_spec spec;
    USP_TRY(check_open(writer, error));
    USP_TRY(usp_copy_options(&spec, sizeof spec, given, error));
    if (!spec.name)
        return REFUSE(error, "the class has no name");
    if (spec.has_log_level && (spec.log_level < 0 || spec.log_level > CTF_MAX_LOG_LEVEL))
        return REFUSE(error, "the log level of `%s` is not from 0 to %d", spec.name,
                      CTF_MAX_LOG_LEVEL);
    unspool_class *made = USP_NEW(&writer->arena, unspool_class);
    if (!made || !(made->info.name = usp_arena_string(&writer->arena, spec.name)))
        return usp_fail_memory(error);
    made->info.id = writer->classes.count;
    made->info.log_level = spec.has_log_level ? spec.log_level : -1;
    usp_key last_key = writer->last_context_key;
    USP_TRY(ctf_type_from_specs(&writer->arena, spec.fields, spec.field_count, &last_key,
                                &made->scopes[UNSPOOL_SCOPE_PAYLOAD], error));
    USP_TRY(ctf_metadata_check(&writer->schema, &writer->stream_class, made, writer->version,
                               writer->folder, error));
    return USP_PUSH(&writer->classes, made) ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status unspool_writer_add_class(unspool_writer *writer, const unspool_class_spec *spec,
                                        size_t *event_class, unspool_error *error)
{
    USP_TRY(outcome(writer, add_class(writer, spec, error)));
    if (event_class)
        *event_class = writer->classes.count - 1;
    return UNSPOOL_OK;
}

static unspool_status check_all_used(const ctf_data *data)
{
    return data->left ? REFUSE(data->error, "there are %zu values too many", data->left)
                      : UNSPOOL_OK;
}

/* The packet fields start on a byte, so their bits are the same in every packet. */
static unspool_status encode_shared(unspool_writer *writer, stream *made, ctf_data *data)
{
    ctf_output scratch = {0};
    unspool_status status = ctf_put_data(&scratch, writer->packet_fields, data);
    made->shared_bits = scratch.position;
    if (scratch.bytes.size)
        made->shared = usp_arena_copy(&writer->arena, scratch.bytes.data, scratch.bytes.size);
    if (scratch.bytes.failed || writer->arena.failed)
        status = usp_fail_memory(data->error);
    ctf_output_free(&scratch);
    return status < 0 ? status : check_all_used(data);
}

static unspool_status add_stream(unspool_writer *writer, const char *name, ctf_data *data)
{
    unspool_error *error = data->error;
    USP_TRY(check_open(writer, error));
    if (!name || !ctf_is_stream_name(name))
        return REFUSE(error, "`%s` cannot be the name of a stream's file", name ? name : "");
    if (usp_name_map_get(&writer->stream_names, name, strlen(name)))
        return REFUSE(error, "there is already a stream `%s`", name);
    if (writer->streams.count == USP_MAX_STREAMS)
        return REFUSE(error, "the trace is past the limit of %d streams", USP_MAX_STREAMS);
    stream made = {0};
    USP_TRY(encode_shared(writer, &made, data));
    if (!ctf_output_init(&made.out, writer->staging, &writer->arena, "", name))
        return usp_fail_memory(error);
    made.out.roles[USP_ROLE_STREAM_ID] = writer->streams.count;
    if (!usp_name_map_put(&writer->stream_names, name, strlen(name), writer) ||
        !USP_PUSH(&writer->streams, made))
        return usp_fail_memory(error);
    return UNSPOOL_OK;
}

unspool_status unspool_writer_add_stream(unspool_writer *writer, const char *name,
                                         const unspool_datum *data, size_t count,
                                         size_t *stream_number, unspool_error *error)
{
    ctf_data values = {.next = data, .left = data ? count : 0, .error = error};
    USP_TRY(outcome(writer, add_stream(writer, name, &values)));
    if (stream_number)
        *stream_number = writer->streams.count - 1;
    return UNSPOOL_OK;
}

/* ---- Packets and events ---- */

static void begin_packet(const unspool_writer *writer, stream *s, uint64_t cycles)
{
    ctf_output *out = &s->out;
    ctf_output_begin(out);
    ctf_put_standard(out, writer->schema.packet_header, &writer->schema, NULL);
    ctf_put_standard(out, writer->stream_class.packet_context, &writer->schema, NULL);
    ctf_put_bytes(out, s->shared, (s->shared_bits + 7) / 8);
    out->position -= -s->shared_bits % 8;
    out->head_bits = out->position;
    out->cycles = out->roles[USP_ROLE_CLOCK] = cycles;
}

static unspool_status end_packet(stream *s, uint64_t lost, unspool_error *error)
{
    ctf_output *out = &s->out;
    out->roles[USP_ROLE_PACKET_END_CLOCK] = out->cycles;
    out->roles[USP_ROLE_SEQUENCE_NUMBER] = out->packet_count;
    out->roles[USP_ROLE_DISCARDED_EVENTS] += lost;
    return ctf_output_end(out, 0, error);
}

/* Readers place a loss between the end of the previous packet and the end of the packet that counts
 * it. So a loss gets an empty packet of its own, which lasts until the next event. */
static unspool_status write_loss(const unspool_writer *writer, stream *s, uint64_t until,
                                 unspool_error *error)
{
    ctf_output *out = &s->out;
    if (!out->in_packet && out->packet_count == 0)
        begin_packet(writer, s, until);
    if (out->in_packet)
        USP_TRY(end_packet(s, 0, error));
    begin_packet(writer, s, out->roles[USP_ROLE_PACKET_END_CLOCK]);
    out->cycles = until;
    uint64_t lost = s->lost;
    s->lost = 0;
    return end_packet(s, lost, error);
}

/* Writes one event. If its data are refused, nothing of it stays in the output. */
static unspool_status put_event(const unspool_writer *writer, stream *s,
                                const unspool_class *event_class, uint64_t cycles, ctf_data data)
{
    ctf_output *out = &s->out;
    const uint64_t position = out->position, clock = out->cycles;
    const size_t size = out->bytes.size;
    const bool in_packet = out->in_packet;
    if (!in_packet)
        begin_packet(writer, s, cycles);
    ctf_put_event_header(out, &writer->forms, event_class->info.id, cycles, NULL);
    unspool_status status = ctf_put_data(out, writer->stream_class.common_context, &data);
    if (status == UNSPOOL_OK)
        status = ctf_put_data(out, event_class->scopes[UNSPOOL_SCOPE_PAYLOAD], &data);
    if (status == UNSPOOL_OK)
        status = check_all_used(&data);
    if (status == UNSPOOL_OK && out->bytes.size - size > USP_MAX_EVENT_BYTES)
        status = REFUSE(data.error, "the event is past the limit of %u bytes", USP_MAX_EVENT_BYTES);
    if (status < 0) {
        out->position = position;
        out->cycles = clock;
        out->bytes.size = size;
        out->in_packet = in_packet;
    }
    return status;
}

/* Checks an event by writing it to a stream that is discarded. */
static unspool_status try_event(const unspool_writer *writer, const unspool_class *event_class,
                                ctf_data data)
{
    stream scratch = {0};
    unspool_status status = put_event(writer, &scratch, event_class, 0, data);
    ctf_output_free(&scratch.out);
    return status;
}

static unspool_status check_stream(const unspool_writer *writer, size_t number,
                                   unspool_error *error)
{
    USP_TRY(check_open(writer, error));
    return number < writer->streams.count ? UNSPOOL_OK
                                          : REFUSE(error, "there is no stream %zu", number);
}

static unspool_status write_event(unspool_writer *writer, stream *s, size_t class_number,
                                  uint64_t cycles, ctf_data data)
{
    unspool_error *error = data.error;
    if (class_number >= writer->classes.count)
        return REFUSE(error, "there is no class %zu", class_number);
    if (cycles < s->last_cycles)
        return REFUSE(error, "the time falls from %" PRIu64 " to %" PRIu64 " in the stream `%s`",
                      s->last_cycles, cycles, s->out.file);
    if (cycles > writer->max_cycles)
        return REFUSE(error, "the time %" PRIu64 " is past what readers can show", cycles);
    const unspool_class *event_class = writer->classes.items[class_number];
    if (s->lost) {
        USP_TRY(try_event(writer, event_class, data));
        USP_TRY(write_loss(writer, s, cycles, error));
    }
    USP_TRY(put_event(writer, s, event_class, cycles, data));
    s->last_cycles = cycles;
    if (s->out.position >= writer->packet_bits)
        return end_packet(s, 0, error);
    return s->out.bytes.size > CTF_FLUSH_BYTES || s->out.bytes.failed
               ? ctf_output_flush(&s->out, false, error)
               : UNSPOOL_OK;
}

unspool_status unspool_writer_event(unspool_writer *writer, size_t stream_number,
                                    size_t event_class, uint64_t cycles, const unspool_datum *data,
                                    size_t count, unspool_error *error)
{
    USP_TRY(check_stream(writer, stream_number, error));
    ctf_data values = {.next = data, .left = data ? count : 0, .error = error};
    return outcome(writer, write_event(writer, &writer->streams.items[stream_number], event_class,
                                       cycles, values));
}

unspool_status unspool_writer_lose(unspool_writer *writer, size_t stream_number, uint64_t count,
                                   unspool_error *error)
{
    USP_TRY(check_stream(writer, stream_number, error));
    stream *s = &writer->streams.items[stream_number];
    s->lost = usp_add_saturating(s->lost, count);
    return UNSPOOL_OK;
}

static unspool_status commit(unspool_writer *writer, usp_buffer *metadata, unspool_error *error)
{
    for (size_t i = 0; i < writer->streams.count; i++) {
        stream *s = &writer->streams.items[i];
        if (s->lost)
            USP_TRY(write_loss(writer, s, s->last_cycles, error));
        if (s->out.in_packet)
            USP_TRY(end_packet(s, 0, error));
        USP_TRY(ctf_output_flush(&s->out, true, error));
    }
    writer->stream_class.events = writer->classes.items;
    writer->stream_class.event_count = writer->classes.count;
    USP_TRY(ctf_metadata_write(&writer->schema, writer->version, writer->folder, NULL, metadata,
                               error));
    USP_TRY(usp_staging_append(writer->staging, "metadata", metadata->data, metadata->size, error));
    return usp_staging_commit(writer->staging, error);
}

unspool_status unspool_writer_commit(unspool_writer *writer, unspool_error *error)
{
    USP_TRY(check_open(writer, error));
    writer->finished = true;
    usp_buffer metadata = {0};
    unspool_status status = commit(writer, &metadata, error);
    usp_buffer_free(&metadata);
    return status;
}

void unspool_writer_close(unspool_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->streams.count; i++)
        ctf_output_free(&writer->streams.items[i].out);
    usp_staging_close(writer->staging);
    free(writer->streams.items);
    free(writer->classes.items);
    usp_name_map_free(&writer->stream_names);
    usp_arena_free(&writer->arena);
    free(writer);
}
