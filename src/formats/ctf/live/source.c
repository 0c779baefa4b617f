#include "formats/ctf/live/source.h"

#include <stdlib.h>

/* Makes a new edition from a parsed schema, reusing what the previous edition already has. */
typedef struct editor {
    ctf_store *store;
    const ctf_schema *parsed;
    const ctf_decoder *earlier; /* or NULL */
    ctf_schema *schema;
    size_t repeated; /* how many of the earlier stream and event classes it has, unchanged */
} editor;

void ctf_edition_release(ctf_edition *edition)
{
    if (!edition || --edition->users)
        return;
    ctf_decoder_free(edition->decoder);
    usp_arena_free(&edition->schema.arena);
    free(edition);
}

static bool is_same_class(const unspool_class *a, const unspool_class *b)
{
    return a->info.id == b->info.id && a->info.name == b->info.name && a->header == b->header &&
           memcmp(a->scopes, b->scopes, sizeof a->scopes) == 0;
}

static unspool_class *keep_class(editor *e, const ctf_stream_decoder *earlier,
                                 const unspool_class *parsed)
{
    unspool_class copy = *parsed;
    copy.info.name = ctf_store_text(e->store, parsed->info.name);
    copy.info.emf_uri = ctf_store_text(e->store, parsed->info.emf_uri);
    copy.header = ctf_store_type(e->store, parsed->header);
    for (size_t i = 0; i < USP_SCOPE_COUNT; i++)
        copy.scopes[i] = ctf_store_type(e->store, parsed->scopes[i]);
    const ctf_class_entry *known = earlier ? ctf_stream_entry(earlier, parsed->info.id) : NULL;
    if (!known || !is_same_class(known->event_class, &copy))
        return usp_arena_copy(&e->store->arena, &copy, sizeof copy);
    e->repeated++;
    return (unspool_class *)known->event_class;
}

static void keep_stream_class(editor *e, const ctf_stream_class *parsed, ctf_stream_class *kept)
{
    *kept = (ctf_stream_class){
        .id = parsed->id,
        .packet_context = ctf_store_type(e->store, parsed->packet_context),
        .event_header = ctf_store_type(e->store, parsed->event_header),
        .common_context = ctf_store_type(e->store, parsed->common_context),
        .events = USP_NEW_ARRAY(&e->schema->arena, unspool_class *, parsed->event_count),
        .event_count = parsed->event_count};
    for (size_t i = 0; i < e->parsed->clock_count; i++)
        if (e->parsed->clocks[i] == parsed->clock)
            kept->clock = e->schema->clocks[i];
    const ctf_stream_decoder *earlier =
        e->earlier ? ctf_decoder_stream(e->earlier, kept->id) : NULL;
    const ctf_stream_class *known = earlier ? earlier->stream_class : NULL;
    e->repeated +=
        known && known->clock == kept->clock && known->packet_context == kept->packet_context &&
        known->event_header == kept->event_header && known->common_context == kept->common_context;
    for (size_t i = 0; kept->events && i < kept->event_count; i++)
        kept->events[i] = keep_class(e, earlier, parsed->events[i]);
}

static void keep_clocks(editor *e, int64_t shift_ns)
{
    const ctf_schema *earlier = e->earlier ? e->earlier->schema : NULL;
    for (size_t i = 0; i < e->parsed->clock_count; i++) {
        usp_clock clock = *e->parsed->clocks[i];
        clock.shift_ns = shift_ns;
        bool is_known = earlier && i < earlier->clock_count;
        e->schema->clocks[i] = is_known ? earlier->clocks[i] : ctf_store_clock(e->store, &clock);
    }
}

static bool keep_schema(editor *e, int64_t shift_ns)
{
    const ctf_schema *parsed = e->parsed;
    ctf_schema *schema = e->schema;
    *schema = *parsed;
    schema->arena = (usp_arena){0};
    schema->text = NULL;
    schema->text_size = 0;
    schema->identity = ctf_store_identity(e->store, parsed->identity);
    schema->env = ctf_store_env(e->store, parsed->env, parsed->env_count);
    schema->packet_header = ctf_store_type(e->store, parsed->packet_header);
    schema->clocks = USP_NEW_ARRAY(&schema->arena, usp_clock *, parsed->clock_count);
    schema->streams = USP_NEW_ARRAY(&schema->arena, ctf_stream_class, parsed->stream_count);
    if (!schema->arena.failed)
        keep_clocks(e, shift_ns);
    for (size_t i = 0; !schema->arena.failed && i < parsed->stream_count; i++)
        keep_stream_class(e, &parsed->streams[i], &schema->streams[i]);
    ctf_store_forget_origins(e->store);
    return !schema->arena.failed && !e->store->arena.failed;
}

static bool only_adds(const editor *e)
{
    const ctf_schema *earlier = e->earlier->schema;
    size_t count = earlier->stream_count;
    for (size_t i = 0; i < earlier->stream_count; i++)
        count += earlier->streams[i].event_count;
    return e->repeated == count && e->schema->packet_header == earlier->packet_header;
}

/* Makes an edition that has no decoder yet. The caller frees it even on failure, unless it is
 * NULL. */
static unspool_status edit(ctf_live_home *home, const ctf_schema *parsed,
                           const ctf_decoder *earlier, const char *path, ctf_edition **edition,
                           unspool_error *error)
{
    *edition = calloc(1, sizeof **edition);
    if (!*edition)
        return usp_fail_memory(error);
    (*edition)->users = 1;
    editor e = {&home->store, parsed, earlier, &(*edition)->schema, 0};
    if (!keep_schema(&e, home->shift_ns))
        return usp_fail_memory(error);
    if (earlier && !only_adds(&e))
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                        "new metadata changes what was declared before");
    return UNSPOOL_OK;
}

static void close_source(unspool_source *source)
{
    ctf_edition_release(USP_CONTAINER(source, ctf_live_source, ctf.source)->edition);
}

static const usp_source_ops SOURCE_OPS = {.close = close_source};

static unspool_status describe(ctf_live_home *home, ctf_live_source *source, const char *folder,
                               unspool_error *error)
{
    unspool_source *base = &source->ctf.source;
    ctf_source_describe(&source->ctf, &source->edition->schema, home->shift_ns);
    const char *host = usp_source_text(base, "hostname");
    base->ops = &SOURCE_OPS;
    base->info.path = home->url;
    base->info.name = usp_arena_format(&home->store.arena, "%s%s%s", host ? host : "",
                                       host && *folder ? "/" : "", folder);
    return base->info.name ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status ctf_live_source_add(ctf_live_home *home, const char *folder,
                                   const ctf_schema *parsed, ctf_live_source **source,
                                   unspool_error *error)
{
    ctf_live_source *made = USP_NEW(&home->store.arena, ctf_live_source);
    if (!made)
        return usp_fail_memory(error);
    unspool_source *base = &made->ctf.source;
    unspool_status status = edit(home, parsed, NULL, NULL, &made->edition, error);
    if (status == UNSPOOL_OK)
        status = describe(home, made, folder, error);
    /* Code that walks the trace's sources expects each to have a decoder, so the source is listed
     * only after it has one. */
    base->trace = home->trace;
    if (status == UNSPOOL_OK)
        status =
            ctf_decoder_create(base, &made->edition->schema, NULL, &made->edition->decoder, error);
    if (status < 0) {
        ctf_edition_release(made->edition);
        return status;
    }
    made->ctf.decoder = made->edition->decoder;
    USP_TRY(usp_trace_add_source(home->trace, base, error));
    *source = made;
    return UNSPOOL_OK;
}

unspool_status ctf_live_source_update(ctf_live_home *home, ctf_live_source *source,
                                      const ctf_schema *parsed, const char *path,
                                      unspool_error *error)
{
    const ctf_decoder *earlier = source->ctf.decoder;
    ctf_edition *edition;
    unspool_status status = edit(home, parsed, earlier, path, &edition, error);
    if (status == UNSPOOL_OK)
        status = ctf_decoder_create(&source->ctf.source, &edition->schema, earlier,
                                    &edition->decoder, error);
    if (status < 0) {
        ctf_edition_release(edition);
        return status;
    }
    ctf_edition_release(source->edition);
    source->edition = edition;
    source->ctf.decoder = edition->decoder;
    return UNSPOOL_OK;
}
