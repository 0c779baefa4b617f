/* io: the bytes that system calls moved, by file, and block requests. */
#include "analyses/io/block.h"
#include "state/file_calls.h"
#include "state/keeper.h"

enum {
    FILES,
    DEVICES
};

static const unspool_column file_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("path", USP_NAME(2) | USP_PATH),
    USP_BYTES_COLUMN("read_bytes", 0),
    USP_BYTES_COLUMN("written_bytes", 0),
    USP_BYTES_COLUMN("total_bytes", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("reads", 0),
    USP_COUNT_COLUMN("writes", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_table_info file_table =
    USP_TABLE("files", "Bytes by thread and file", file_columns, .order = "-total_bytes");
static const unspool_table_info *const all_tables[] = {&file_table,
                                                       &usp_block_devices_table,
                                                       &usp_block_requests_table,
                                                       &usp_block_histogram_table,
                                                       &usp_gaps_table,
                                                       &usp_block_interval_table};
static const usp_track *const tracks[] = {&usp_block_track};

typedef struct file_row {
    const char *label;
    uint64_t read_bytes, written_bytes, reads, writes, time;
} file_row;

typedef struct io_analysis {
    usp_pass *pass;
    void *block;
    usp_slot rows; /* a thread's usp_map of file_row, by the label's address */
    usp_file_listener listener;
    bool has_dump;
} io_analysis;

static void count_bytes(usp_file_listener *listener, usp_thread *thread, const char *label,
                        bool written, const usp_open_syscall *open, const unspool_event *event)
{
    io_analysis *io = USP_CONTAINER(listener, io_analysis, listener);
    if (!open->counts)
        return;
    usp_map *rows = usp_slot_in(io->pass, thread->slots, io->rows);
    file_row *row = rows ? usp_entry(io->pass, rows, (uintptr_t)label, sizeof *row) : NULL;
    if (!row)
        return;
    row->label = label;
    uint64_t *bytes = written ? &row->written_bytes : &row->read_bytes;
    *bytes = usp_add_saturating(*bytes, (uint64_t)open->result);
    ++*(written ? &row->writes : &row->reads);
    row->time += usp_elapsed(open->begin, event->time);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    io_analysis *io = state;
    for (const usp_thread *thread = io->pass->tracker.first_thread; thread; thread = thread->next) {
        const usp_map *rows = thread->slots[io->rows.index];
        for (size_t i = 0; rows && i < rows->capacity; i++) {
            const file_row *row = rows->entries[i].value;
            if (row)
                USP_ADD_ROW(
                    &tables[FILES], usp_tid_cell(thread), usp_text_cell(row->label),
                    usp_amount_cell(row->read_bytes), usp_amount_cell(row->written_bytes),
                    usp_amount_cell(usp_add_saturating(row->read_bytes, row->written_bytes)),
                    usp_amount_cell(row->reads), usp_amount_cell(row->writes),
                    usp_amount_cell(row->time), usp_comm_cell(thread), usp_pid_cell(thread),
                    usp_host_cell(thread->host));
        }
    }
    usp_add_block_tables(io->block, &tables[DEVICES]);
    /* A tracer with no advice cannot name files at all. */
    const char *advice = usp_advice(io->pass->trace, USP_RECORD_OPEN_FILES);
    if (tables[FILES].cells.count && !io->has_dump && *advice)
        usp_advise(io->pass, "files that were open before the trace began have no names%s", advice);
    return UNSPOOL_OK;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    io_analysis *io = state;
    io->has_dump |= usp_means(event_class, USP_MEANS_DUMPED_DESCRIPTOR);
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SYSCALL_ENTRY) ||
           usp_means(event_class, USP_MEANS_BLOCK_COMPLETE);
}

static void release_rows(void *state, void *rows)
{
    (void)state;
    usp_map_free(rows);
}

static unspool_status start(void *state, usp_pass *pass)
{
    io_analysis *io = state;
    io->pass = pass;
    io->rows = usp_add_slot(pass, USP_OF_THREAD,
                            (usp_slot_kind){sizeof(usp_map), release_rows, .lasts = true});
    io->listener.moved = count_bytes;
    if (usp_wants_table(pass, &file_table))
        usp_follow_file_calls(pass, &io->listener);
    io->block = usp_require(pass, &usp_block_part);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, io_analysis, USP_SETUP(pass), USP_SETUP(block), USP_FIGURE(rows),
                  USP_SETUP(listener), USP_SETUP(has_dump));

const usp_analysis usp_io_analysis = {
    .info = {.name = "io",
             .summary = "bytes by file, and block request latency by device",
             .purpose = "show the bytes moved by file, and disk latency",
             .description = "Gives the bytes that system calls read and wrote, by thread and by "
                            "file, and the latency of block requests by device.",
             USP_TABLES(all_tables)},
    USP_TRACKS(tracks),
    .needs = "system calls or block requests",
    .advice = USP_RECORD_IO,
    .loss_effect = "calls and requests that span a gap are left out, so bytes and counts are too "
                   "low, and a descriptor that was reopened in a gap keeps its old path",
    .narrows = true,
    .keeps_all_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(io_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind_class},
    .fill = fill,
};
