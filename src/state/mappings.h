/* The part of a pass that follows every process's address space, and names addresses in it. */
#ifndef USP_STATE_MAPPINGS_H
#define USP_STATE_MAPPINGS_H

#include "state/fields.h"
#include "state/space.h"

/* Its state is a usp_mappings. */
extern const usp_part usp_mappings_part;
/* It reads this argument, which an analysis that names functions should therefore declare. */
extern const unspool_parameter_info usp_elf_parameter;

typedef struct usp_mappings usp_mappings;

/* One call instruction, known by the address that it returns to. */
typedef struct usp_call_site {
    const usp_symbol *function;
    uint64_t address; /* in the terms of function->address */
    size_t index;
} usp_call_site;

/* The code of one process, or of all a host's threads whose process is unknown. */
typedef struct usp_image {
    usp_space space;
    usp_map call_sites;       /* by address in the process; emptied when the space changes */
    struct usp_image *shared; /* the host's, which is tried next; or NULL */
    int64_t dump_time;        /* when its latest state dump began, or UNSPOOL_NO_TIME */
} usp_image;

/* `process` may be NULL. These give NULL when out of memory. */
usp_image *usp_image_of(usp_mappings *mappings, usp_host *host, usp_process *process);
const usp_symbol *usp_function_in(usp_mappings *mappings, const usp_image *image, uint64_t address);
const usp_call_site *usp_find_call_site(usp_mappings *mappings, usp_image *image, uint64_t address);

USP_INLINE const usp_call_site *usp_call_site_in(usp_mappings *mappings, usp_image *image,
                                                 uint64_t address)
{
    const usp_call_site *site = usp_map_get(&image->call_sites, address);
    return USP_LIKELY(site) ? site : usp_find_call_site(mappings, image, address);
}

/* The variable at an address, as "name" or "name+0x18", which lasts as long as the pass; or NULL.
 */
const char *usp_variable_in(usp_mappings *mappings, const usp_image *image, uint64_t address);

/* Opens the binary that holds the address. May give NULL. */
usp_elf *usp_elf_in(usp_mappings *mappings, const usp_image *image, uint64_t address);

/* The function of a call site, or NULL if finding it would open another binary. */
const usp_symbol *usp_known_caller(usp_mappings *mappings, usp_image *image, uint64_t address);

/* The process of the event being handled, also if its `thread` is NULL; NULL if unknown. */
USP_INLINE usp_process *usp_event_process(usp_pass *pass, const usp_thread_fields *fields,
                                          const usp_thread *thread, const unspool_event *event)
{
    if (USP_LIKELY(thread))
        return thread->process;
    int64_t pid = fields->pid ? (int64_t)usp_read_integer(event, fields->pid) : fields->source_pid;
    return pid ? usp_process_of(pass, pass->lane->origin->host, pid) : NULL;
}

/* The file name of the symbol's binary; a NULL cell if there is none, or no symbol. */
unspool_cell usp_binary_cell(const usp_symbol *symbol);
/* "file:line", which lasts as long as the pass; a NULL cell if unknown, or `site` is NULL. */
unspool_cell usp_source_cell(usp_mappings *mappings, const usp_call_site *site);

usp_binaries *usp_binaries_of(usp_mappings *mappings);
/* Fails if some lookup so far gave nothing only for lack of memory. */
unspool_status usp_mappings_status(const usp_mappings *mappings);

#endif
