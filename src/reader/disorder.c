#include "reader/disorder.h"

static void widen(struct usp_step_back *step, int64_t from, int64_t to)
{
    if (from <= to)
        return;
    bool is_first = step->from <= step->to;
    step->from = is_first ? from : USP_MAX(step->from, from);
    step->to = is_first ? to : USP_MIN(step->to, to);
}

void usp_find_order(usp_chunk *chunk)
{
    if (!chunk->count)
        return;
    const unspool_event *records = chunk->records;
    int64_t last = records->time;
    for (size_t i = 1, count = chunk->count; i < count; last = records[i++].time)
        if (USP_UNLIKELY(records[i].time < last))
            widen(&chunk->order.back, last, records[i].time);
    chunk->order.has_records = true;
    chunk->order.first = records->time;
    chunk->order.last = last;
}

static void add_step(usp_disorder *disorder, int64_t from, int64_t to)
{
    if (from <= to)
        return;
    disorder->count += disorder->count < USP_MOST_STEPS_BACK;
    widen(&disorder->steps[disorder->count - 1], from, to);
}

void usp_note_order(usp_disorder *disorder, const usp_chunk *chunk, int64_t *last_time)
{
    if (chunk->is_doubtful)
        add_step(disorder, INT64_MAX, INT64_MIN);
    if (!chunk->order.has_records)
        return;
    add_step(disorder, *last_time, chunk->order.first);
    add_step(disorder, chunk->order.back.from, chunk->order.back.to);
    *last_time = chunk->order.last;
}

bool usp_disorder_spans(const usp_disorder *disorder, int64_t time)
{
    for (size_t i = 0; i < disorder->count; i++)
        if (disorder->steps[i].to < time && time <= disorder->steps[i].from)
            return true;
    return false;
}
