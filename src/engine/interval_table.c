#include "engine/interval_table.h"

#include <assert.h>

/* Where a column's cells come from. FIRST_VALUE + i is the interval's value i. */
typedef enum source {
    BEGIN,
    DURATION,
    TID,
    COMM,
    PID,
    CPU,
    DEPTH,
    HOST,
    LABEL,
    PLACE,
    FIRST_VALUE
} source;

typedef struct listed_track {
    const usp_track *track;
    size_t *sources; /* one for each column */
    struct listed_track *next;
} listed_track;

typedef struct table_sink {
    usp_interval_sink sink;
    const usp_pass *pass;
    unspool_table *table;
    listed_track *tracks;
    unspool_cell *row;
} table_sink;

static size_t source_of(const usp_track *track, const char *column)
{
    for (size_t i = 0; i < track->value_count; i++)
        if (strcmp(track->values[i].name, column) == 0)
            return FIRST_VALUE + i;
    const char *const names[FIRST_VALUE] = {"begin",
                                            "duration_ns",
                                            "tid",
                                            "comm",
                                            "pid",
                                            "cpu",
                                            "depth",
                                            "host",
                                            track->label_column,
                                            track->place_column};
    size_t found = FIRST_VALUE - 1;
    while (found && !(names[found] && strcmp(names[found], column) == 0))
        found--;
    assert(strcmp(names[found], column) == 0);
    return found;
}

static unspool_cell cell_of(const usp_interval *interval, int64_t begin, int64_t end, size_t from)
{
    switch (from) {
    case BEGIN:
        return usp_time_cell(begin);
    case DURATION:
        return usp_amount_cell_if(begin != UNSPOOL_NO_TIME, usp_elapsed(begin, end));
    case TID:
        return usp_tid_cell(interval->thread);
    case COMM:
        return usp_comm_cell(interval->thread);
    case PID:
        return usp_pid_cell(interval->thread);
    case CPU:
        return interval->cpu ? usp_integer_cell(interval->cpu->number) : usp_null_cell();
    case DEPTH:
        return usp_integer_cell(interval->depth);
    case HOST:
        return usp_host_cell(interval->thread ? interval->thread->host
                             : interval->cpu  ? interval->cpu->host
                                              : interval->host);
    case LABEL:
        return usp_text_cell(interval->label);
    case PLACE:
        return usp_text_cell(interval->place);
    default:
        return interval->values[from - FIRST_VALUE];
    }
}

static void add_row(usp_interval_sink *sink, const usp_interval *interval)
{
    table_sink *self = USP_CONTAINER(sink, table_sink, sink);
    const listed_track *listed = self->tracks;
    while (listed && listed->track != interval->track)
        listed = listed->next;
    if (!listed)
        return;
    bool whole = interval->track->counts_whole;
    int64_t begin = whole ? interval->begin : USP_MAX(interval->begin, self->pass->begin);
    int64_t end = whole ? interval->end : USP_MIN(interval->end, self->pass->end);
    size_t count = self->table->info->column_count;
    for (size_t i = 0; i < count; i++)
        self->row[i] = cell_of(interval, begin, end, listed->sources[i]);
    usp_table_add(self->table, self->row, count);
}

usp_interval_sink *usp_interval_table_sink(usp_pass *pass, const usp_analysis *analysis,
                                           unspool_table *table)
{
    const unspool_table_info *info = table->info;
    table_sink *self = usp_pass_alloc(pass, sizeof *self);
    unspool_cell *row = usp_pass_alloc(pass, info->column_count * sizeof *row);
    if (!self || !row)
        return NULL;
    *self = (table_sink){{add_row}, pass, table, NULL, row};
    for (size_t i = analysis->track_count; i--;) {
        const usp_track *track = analysis->tracks[i];
        if (track->table != info)
            continue;
        listed_track *listed = usp_pass_alloc(pass, sizeof *listed);
        size_t *sources = usp_pass_alloc(pass, info->column_count * sizeof *sources);
        if (!listed || !sources)
            return NULL;
        for (size_t column = 0; column < info->column_count; column++)
            sources[column] = source_of(track, info->columns[column].name);
        *listed = (listed_track){track, sources, self->tracks};
        self->tracks = listed;
    }
    return &self->sink;
}
