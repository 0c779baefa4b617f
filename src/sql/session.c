#include "sql/session.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/trace.h"

/* How many of SQLite's instructions run between two looks at the flags. */
#define WATCH_PERIOD 10000
/* Past this many, notices are passed on without being remembered. */
#define MAX_REMEMBERED_NOTICES 100000

static int should_stop(void *context)
{
    unspool_sql *sql = context;
    return atomic_load(&sql->interrupted) || atomic_load(&sql->trace->cancelled);
}

void sql_watch(unspool_sql *sql, sqlite3 *db)
{
    sqlite3_progress_handler(db, WATCH_PERIOD, should_stop, sql);
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
    unspool_sql *sql = context;
    return !should_stop(sql) &&
           (!sql->given.on_progress || sql->given.on_progress(sql->given.context, done, total));
}

static void pass_new_notice(void *context, const unspool_notice *notice)
{
    unspool_sql *sql = context;
    usp_buffer key = {0};
    usp_append_format(&key, "%p %" PRId64 " %" PRId64 " %" PRId64 " %s %s",
                      (const void *)notice->stream, notice->offset, notice->begin, notice->end,
                      notice->file ? notice->file : "", notice->message);
    if (key.failed || !usp_name_map_get(&sql->noticed, key.data, key.size)) {
        if (!key.failed && sql->noticed.by_hash.count < MAX_REMEMBERED_NOTICES)
            usp_name_map_put(&sql->noticed, key.data, key.size, sql);
        sql->given.on_notice(sql->given.context, notice);
    }
    usp_buffer_free(&key);
}

void sql_forward_callbacks(unspool_sql *sql)
{
    sql->selection = sql->given;
    sql->selection.on_notice = sql->given.on_notice ? pass_new_notice : NULL;
    sql->selection.on_progress = pass_progress;
    sql->selection.context = sql;
}

void unspool_sql_interrupt(unspool_sql *sql)
{
    atomic_store(&sql->interrupted, true);
}
