/* Analyses: one pass over a trace that gives tables. docs/analyses.md describes each. */
#ifndef UNSPOOL_ANALYSIS_H
#define UNSPOOL_ANALYSIS_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct unspool_results unspool_results; /* the tables that one analysis gave */
typedef struct unspool_table unspool_table;

/* ---- What there is, known without a trace ---- */

typedef enum unspool_cell_kind {
    UNSPOOL_CELL_NULL,
    UNSPOOL_CELL_INTEGER,
    UNSPOOL_CELL_UNSIGNED, /* only where all 64 bits matter, as in an address */
    UNSPOOL_CELL_FLOAT,
    UNSPOOL_CELL_TEXT
} unspool_cell_kind;

typedef enum unspool_unit {
    UNSPOOL_UNIT_NONE, /* an ID, a name or a plain number */
    UNSPOOL_UNIT_COUNT,
    UNSPOOL_UNIT_DURATION, /* nanoseconds */
    UNSPOOL_UNIT_TIME,     /* nanoseconds from the clock's origin */
    UNSPOOL_UNIT_BYTES,
    UNSPOOL_UNIT_PERCENT,
    UNSPOOL_UNIT_ADDRESS
} unspool_unit;

/* How to show a column or a table to people. CSV and JSON ignore these. The other bits of `show`
 * are the library's own. */
enum {
    UNSPOOL_SHOW_ON_REQUEST = 1 << 0, /* only if the table was asked for by name */
    UNSPOOL_SHOW_IF_VARIED = 1 << 1,  /* a column: only if its rows differ, or a count is not 0 */
    UNSPOOL_SHOW_BAR = 1 << 2,        /* a column: with a bar beside it */
    UNSPOOL_SHOW_ALL_ROWS = 1 << 3,   /* a table: its first rows alone would mislead */
    UNSPOOL_SHOW_INDENTED = 1 << 4,   /* a column: as deep as the row's `depth` says */
    UNSPOOL_SHOW_AS_PROSE = 1 << 5    /* a table of one sentence a row: before the others */
};

typedef struct unspool_column {
    const char *name;
    unspool_cell_kind kind; /* of every cell that is not NULL */
    unspool_unit unit;
    unsigned show;
} unspool_column;

/* Later versions may add tables to an analysis, and columns at the end of a table. */
typedef struct unspool_table_info {
    const char *name;
    const char *title;
    const unspool_column *columns;
    size_t column_count;
    unsigned show;
    const char *order;     /* the column that sorts it, after a '-' if descending; or NULL */
    const char *parameter; /* without which it has no rows; or NULL */
    bool streamed;         /* it grows with the trace, so it is filled only when it is named */
    bool worst_cases;      /* it keeps as many rows as the options' `worst` says */
} unspool_table_info;

/* What the text of an argument must be. */
typedef enum unspool_parameter_kind {
    UNSPOOL_PARAMETER_TEXT,
    UNSPOOL_PARAMETER_NUMBER, /* a whole number above 0, decimal or 0x hexadecimal */
    UNSPOOL_PARAMETER_TIME,   /* nanoseconds from the clock's origin, in decimal */
    UNSPOOL_PARAMETER_BINARY  /* "FILE[@ADDRESS]" */
} unspool_parameter_kind;

typedef struct unspool_parameter_info {
    const char *name; /* the command's option, without its dashes */
    unspool_parameter_kind kind;
    const char *value; /* what it takes, as in "TID" */
    const char *help;  /* a phrase in lower case */
    const char *needs; /* another parameter, without which it has no effect; or NULL */
    bool required;
    bool repeats; /* every argument counts, and not only the last */
} unspool_parameter_info;

/* A way to write the results for another tool, besides text, CSV and JSON. */
typedef struct unspool_format_info {
    const char *name;
    const char *help;  /* completes "NAME is " */
    const char *table; /* the only one that it reads, or NULL if it reads several */
    bool is_option;    /* the command also takes it as --NAME FILE */
} unspool_format_info;

typedef struct unspool_analysis_info {
    const char *name;
    const char *summary;                     /* what its tables hold */
    const unspool_table_info *const *tables; /* the main one first */
    size_t table_count;
    const char *purpose;     /* what its command does, as a phrase in lower case */
    const char *description; /* whole sentences */
    const unspool_parameter_info *const *parameters;
    size_t parameter_count;
    const unspool_format_info *const *formats;
    size_t format_count;
} unspool_analysis_info;

/* Both give NULL if there is no such analysis. */
UNSPOOL_API const unspool_analysis_info *unspool_analysis_at(size_t index);
UNSPOOL_API const unspool_analysis_info *unspool_analysis_find(const char *name);
/* Whether the trace declares events that the analysis can use. Reads no events. */
UNSPOOL_API bool unspool_analysis_applies(const unspool_trace *trace, const char *name);

/* ---- Running ---- */

/* The value of one parameter. */
typedef struct unspool_argument {
    const char *name, *value;
} unspool_argument;

/* The members from `chain_tid` to `has_at` are short for the arguments "chain", "from", "to",
 * "key", "elf" and "at". An analysis ignores those that are not its own, while it refuses an entry
 * of `arguments` that names none of its parameters. */
typedef struct unspool_analysis_options {
    size_t size;
    const char *table;      /* the other tables may be left empty, to save time; NULL fills all
                               but the streamed ones */
    size_t worst;           /* rows kept in tables of the worst cases; 0 is 100, SIZE_MAX all */
    int64_t chain_tid;      /* sched: the thread whose wakers are followed back; 0 is none */
    const char *from, *to;  /* spans: globs for the events that begin and end one */
    const char *key;        /* spans: the field that pairs them; NULL pairs by thread */
    const char *const *elf; /* calls, memory: "FILE[@ADDRESS]", for traces with no mappings */
    size_t elf_count;
    int64_t at; /* calls: the time of the stacks; sched: a time in the wait that is followed */
    bool has_at;
    bool brief; /* without `table`: those that are shown only on request may be left empty */
    const unspool_argument *arguments;
    size_t argument_count;
} unspool_analysis_options;

/* Fails with UNSPOOL_ERROR_USAGE if an argument is missing, wrong or of no effect, or if the
 * options name a table that the analysis lacks or that needs another argument. */
UNSPOOL_API unspool_status unspool_analysis_check(const char *name,
                                                  const unspool_analysis_options *options,
                                                  unspool_error *error);

/* The selection narrows the answer, while every event up to its end still counts as state. Gives
 * UNSPOOL_OK, or UNSPOOL_CANCELLED with the results so far. If the analysis does not apply, it
 * fails with UNSPOOL_ERROR_UNSUPPORTED and says how to record what it needs. The results do not
 * change, and may outlive the trace. They are NULL after a failure, unless a live session broke
 * off: then they cover what was received, and must be freed as well. */
UNSPOOL_API unspool_status unspool_analyze(unspool_trace *trace, const char *name,
                                           const unspool_selection *selection,
                                           const unspool_analysis_options *options,
                                           unspool_results **results, unspool_error *error);
UNSPOOL_API void unspool_results_free(unspool_results *results);

/* ---- Reading tables ---- */

typedef struct unspool_cell {
    unspool_cell_kind kind;
    union {
        int64_t i;
        uint64_t u;
        double f;
        const char *text; /* terminated; valid UTF-8 in an analysis's tables */
    } as;
} unspool_cell;

UNSPOOL_API const unspool_analysis_info *unspool_results_describe(const unspool_results *results);
/* A NULL name is the main table. Gives NULL if the analysis has no such table. */
UNSPOOL_API const unspool_table *unspool_results_table(const unspool_results *results,
                                                       const char *name);
UNSPOOL_API const unspool_table_info *unspool_table_describe(const unspool_table *table);
UNSPOOL_API size_t unspool_table_row_count(const unspool_table *table);
/* One cell for each column, or NULL past the last row. The rows that matter most come first. */
UNSPOOL_API const unspool_cell *unspool_table_row(const unspool_table *table, size_t index);

/* ---- Reading one table as its rows come ---- */

typedef struct unspool_rows unspool_rows;

/* Starts an analysis for the table that the options name, or else for its main one, after
 * unspool_analysis_check(). A streamed table then takes no memory for its size, and a table of the
 * worst cases has them all unless `worst` is set. The trace, and what the selection points to, must
 * outlive the rows. */
UNSPOOL_API unspool_status unspool_rows_open(unspool_trace *trace, const char *name,
                                             const unspool_selection *selection,
                                             const unspool_analysis_options *options,
                                             unspool_rows **rows, unspool_error *error);
UNSPOOL_API void unspool_rows_close(unspool_rows *rows);
UNSPOOL_API const unspool_table_info *unspool_rows_describe(const unspool_rows *rows);
/* Gives UNSPOOL_OK with the next row or more, valid until the next call. After the last it gives
 * UNSPOOL_END, or UNSPOOL_CANCELLED if the reading was cut short. */
UNSPOOL_API unspool_status unspool_rows_next(unspool_rows *rows, const unspool_table **next,
                                             unspool_error *error);

/* ---- Writing tables ---- */

typedef enum unspool_table_format {
    UNSPOOL_TABLE_TEXT,
    UNSPOOL_TABLE_CSV,
    UNSPOOL_TABLE_JSON,   /* a table is an array of objects; all tables, an object of those */
    UNSPOOL_TABLE_FOLDED, /* calls alone: stacks for flame graph tools */
    UNSPOOL_TABLE_LCOV    /* coverage alone: an lcov tracefile */
} unspool_table_format;

typedef struct unspool_table_options {
    size_t size;
    unspool_table_format format;
    const char *table;       /* NULL is all tables, or for CSV the main one */
    size_t top;              /* rows of each table; 0 is 10 in a text of all tables, and else all */
    const char *format_name; /* one of the analysis's own formats, in place of `format` */
} unspool_table_options;

UNSPOOL_API unspool_status unspool_results_write(const unspool_results *results,
                                                 const unspool_table_options *options,
                                                 unspool_write_fn *write, void *context,
                                                 unspool_error *error);
/* Writes the rows that are left as text, CSV or JSON; `options->table` is ignored. Gives UNSPOOL_OK
 * or UNSPOOL_CANCELLED. */
UNSPOOL_API unspool_status unspool_rows_write(unspool_rows *rows,
                                              const unspool_table_options *options,
                                              unspool_write_fn *write, void *context,
                                              unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
