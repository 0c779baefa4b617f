/* Events as Babeltrace's text or as JSON Lines. */
#ifndef UNSPOOL_PRINT_H
#define UNSPOOL_PRINT_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum unspool_print_format {
    UNSPOOL_PRINT_TEXT,
    UNSPOOL_PRINT_JSONL
} unspool_print_format;

/* Which values are preceded by their names, as for babeltrace2's --names. */
enum {
    UNSPOOL_NAMES_NONE = 1 << 0, /* alone, turns the defaults off */
    UNSPOOL_NAMES_PAYLOAD = 1 << 1,
    UNSPOOL_NAMES_CONTEXT = 1 << 2,
    UNSPOOL_NAMES_SCOPE = 1 << 3,
    UNSPOOL_NAMES_HEADER = 1 << 4
};

/* What stands before the event's name, as for babeltrace2's --fields. */
enum {
    UNSPOOL_FIELDS_NONE = 1 << 0, /* alone, turns the defaults off */
    UNSPOOL_FIELDS_TRACE = 1 << 1,
    UNSPOOL_FIELDS_HOSTNAME = 1 << 2,
    UNSPOOL_FIELDS_DOMAIN = 1 << 3,
    UNSPOOL_FIELDS_PROCNAME = 1 << 4,
    UNSPOOL_FIELDS_VPID = 1 << 5,
    UNSPOOL_FIELDS_LOG_LEVEL = 1 << 6,
    UNSPOOL_FIELDS_EMF = 1 << 7
};

typedef struct unspool_print_options {
    size_t size;
    unspool_print_format format;
    unsigned names;  /* 0 is the payload's and the contexts' */
    unsigned fields; /* 0 is the host name, the process name and the process ID */
    bool clock_cycles, clock_seconds, clock_date, clock_gmt;
    bool no_delta;
    bool color;
    /* Escapes all control characters and invalid UTF-8, in names too, which Babeltrace does not. */
    bool for_terminal;
    /* Adds each event's binary, function and source line; see <unspool/debug_info.h>. */
    const struct unspool_debug_info_options *debug_info;
    /* Lists the instructions of each range of CoreSight trace. It needs Capstone, and a trace that
     * has no instruction flow is a usage error. */
    bool disassemble;
} unspool_print_options;

/* Writes the selected events. Each call of `write` gets whole lines. */
UNSPOOL_API unspool_status unspool_print(unspool_trace *trace, const unspool_selection *selection,
                                         const unspool_print_options *options,
                                         unspool_write_fn *write, void *context,
                                         unspool_error *error);

/* Writes the line that Babeltrace gives for lost events or packets, with times as `options` ask
 * and no line end, cut to `size`. Returns `text`. */
UNSPOOL_API char *unspool_loss_text(const unspool_notice *loss,
                                    const unspool_print_options *options, char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
