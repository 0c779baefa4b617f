#include "table/relay.h"

#include <stdlib.h>

#include "base/cache_lines.h"
#include "base/pool.h"
#include "table/sink.h"

#define BLOCK_BYTES ((size_t)256 << 10)
#define BLOCK_COUNT 6
#define FETCH_DISTANCE 2048
/* One thread makes all the rows, and cannot keep more than a few busy. */
#define MOST_JOBS 4

typedef struct block {
    usp_task task;
    const usp_relay_options *options;
    unspool_cell *cells; /* from the start of BLOCK_BYTES; their texts lie at the end */
    size_t rows;
    usp_buffer out;
    bool is_formatted;
} block;

struct usp_relay {
    /* Of the block that is being filled. Its free bytes lie between these. */
    unspool_cell *next_cell;
    char *first_text;

    size_t first, in_flight;
    usp_pool *pool;
    usp_relay_options options;
    block blocks[BLOCK_COUNT]; /* a ring, in which the one after those in flight is being filled */
};

static void format_block(usp_task *task, size_t worker)
{
    (void)worker;
    block *rows = USP_CONTAINER(task, block, task);
    /* The blocks share cache lines, so a worker writes to none meanwhile. */
    usp_buffer out = rows->out;
    usp_fetch_to_read(rows->cells, 0, BLOCK_BYTES);
    rows->options->format(rows->options->formatter, rows->cells, rows->rows, &out);
    rows->out = out;
}

static void finish_block(usp_task *task)
{
    USP_CONTAINER(task, block, task)->is_formatted = true;
}

static block *block_being_filled(usp_relay *relay)
{
    return &relay->blocks[(relay->first + relay->in_flight) % BLOCK_COUNT];
}

static void start_filling(usp_relay *relay)
{
    relay->next_cell = block_being_filled(relay)->cells;
    relay->first_text = (char *)relay->next_cell + BLOCK_BYTES;
}

usp_relay *usp_relay_open(const usp_relay_options *options)
{
    usp_relay *relay = malloc(sizeof *relay);
    if (!relay)
        return NULL;
    *relay = (usp_relay){.options = *options,
                         .pool = usp_pool_create(USP_MIN(options->jobs, MOST_JOBS))};
    bool is_whole = relay->pool;
    for (block *rows = relay->blocks; rows < relay->blocks + BLOCK_COUNT; rows++) {
        *rows = (block){
            {.run = format_block, .finish = finish_block}, &relay->options, malloc(BLOCK_BYTES)};
        is_whole &= rows->cells != NULL;
    }
    if (!is_whole) {
        usp_relay_close(relay);
        return NULL;
    }
    start_filling(relay);
    return relay;
}

static void launch(usp_relay *relay)
{
    block *rows = block_being_filled(relay);
    if (relay->next_cell == rows->cells)
        return;
    rows->rows = (size_t)(relay->next_cell - rows->cells) / relay->options.column_count;
    relay->in_flight++;
    usp_pool_lock(relay->pool);
    rows->is_formatted = false;
    usp_pool_submit(relay->pool, &rows->task, false);
    usp_pool_unlock(relay->pool);
}

static bool is_ready(usp_relay *relay, const block *rows, bool waits)
{
    usp_pool_lock(relay->pool);
    while (waits && !rows->is_formatted)
        usp_pool_help(relay->pool);
    bool is_formatted = rows->is_formatted;
    usp_pool_unlock(relay->pool);
    return is_formatted;
}

/* Passes on the block that is being filled, and writes those that are ready. It waits for others
 * while more than `most_in_flight` are left. */
static unspool_status turn(usp_relay *relay, size_t most_in_flight, unspool_error *error)
{
    launch(relay);
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && relay->in_flight) {
        block *rows = &relay->blocks[relay->first];
        if (!is_ready(relay, rows, relay->in_flight > most_in_flight))
            break;
        status = usp_write_buffer(&rows->out, relay->options.write, relay->options.context, error);
        relay->first = (relay->first + 1) % BLOCK_COUNT;
        relay->in_flight--;
    }
    start_filling(relay);
    return status;
}

/* Gives false if the block has no room for the row. */
USP_INLINE bool copy_row(usp_relay *relay, const unspool_cell *cells)
{
    const size_t count = relay->options.column_count;
    const usp_buffer *lasting = relay->options.lasting;
    unspool_cell *copies = relay->next_cell;
    char *texts = relay->first_text;
    if (count * sizeof *cells > (size_t)(texts - (char *)copies))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *text = cells[i].as.text;
        copies[i].kind = cells[i].kind;
        copies[i].as = cells[i].as;
        if (cells[i].kind != UNSPOOL_CELL_TEXT ||
            (uintptr_t)text - (uintptr_t)lasting->data < lasting->size)
            continue;
        size_t size = strlen(text) + 1;
        if (size > (size_t)(texts - (char *)(copies + count)))
            return false;
        texts -= size;
        copies[i].as.text = memcpy(texts, text, size);
    }
    usp_fetch_to_write(copies, FETCH_DISTANCE, count * sizeof *cells);
    usp_fetch_to_write(texts, -FETCH_DISTANCE, (size_t)(relay->first_text - texts));
    relay->next_cell = copies + count;
    relay->first_text = texts;
    return true;
}

static USP_NOINLINE unspool_status add_to_next_block(usp_relay *relay, const unspool_cell *cells,
                                                     unspool_error *error)
{
    USP_TRY(turn(relay, BLOCK_COUNT - 1, error));
    if (copy_row(relay, cells))
        return UNSPOOL_OK;
    /* A row that is larger than a block is written at once. */
    USP_TRY(usp_relay_flush(relay, error));
    const usp_relay_options *options = &relay->options;
    usp_buffer out = {0};
    options->format(options->formatter, cells, 1, &out);
    unspool_status status = usp_write_buffer(&out, options->write, options->context, error);
    usp_buffer_free(&out);
    return status;
}

unspool_status usp_relay_add(usp_relay *relay, const unspool_cell *cells, unspool_error *error)
{
    return USP_LIKELY(copy_row(relay, cells)) ? UNSPOOL_OK : add_to_next_block(relay, cells, error);
}

unspool_status usp_relay_flush(usp_relay *relay, unspool_error *error)
{
    return turn(relay, 0, error);
}

void usp_relay_close(usp_relay *relay)
{
    if (!relay)
        return;
    usp_pool_destroy(relay->pool);
    for (block *rows = relay->blocks; rows < relay->blocks + BLOCK_COUNT; rows++) {
        free(rows->cells);
        usp_buffer_free(&rows->out);
    }
    free(relay);
}
