/* Making one cell, and writing it as text or JSON. */
#ifndef USP_TABLE_CELL_H
#define USP_TABLE_CELL_H

#include <unspool/analysis.h>

#include "base/json.h"

static inline unspool_cell usp_null_cell(void)
{
    return (unspool_cell){.kind = UNSPOOL_CELL_NULL};
}

static inline unspool_cell usp_integer_cell(int64_t value)
{
    return (unspool_cell){UNSPOOL_CELL_INTEGER, {.i = value}};
}

/* A count, a duration or a size. Saturates. */
static inline unspool_cell usp_amount_cell(uint64_t value)
{
    return usp_integer_cell((int64_t)USP_MIN(value, (uint64_t)INT64_MAX));
}

static inline unspool_cell usp_amount_cell_if(bool known, uint64_t value)
{
    return known ? usp_amount_cell(value) : usp_null_cell();
}

static inline unspool_cell usp_time_cell(int64_t time)
{
    return time == UNSPOOL_NO_TIME ? usp_null_cell() : usp_integer_cell(time);
}

static inline unspool_cell usp_address_cell(uint64_t address)
{
    return (unspool_cell){UNSPOOL_CELL_UNSIGNED, {.u = address}};
}

static inline unspool_cell usp_text_cell(const char *text)
{
    return text ? (unspool_cell){UNSPOOL_CELL_TEXT, {.text = text}} : usp_null_cell();
}

/* As text shows it: "1.25 ms", "8.00 MiB", "12,000". Safe on a terminal. */
void usp_append_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit);
/* The same, with the digits that it takes to show a difference of `detail`, unless that is 0. */
void usp_append_detailed_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit,
                              uint64_t detail);
/* The same, for a count, a duration or a size that is in no cell. */
void usp_append_amount(usp_buffer *buffer, uint64_t amount, unspool_unit unit);
/* "1 event", "12,000 events" */
void usp_append_count(usp_buffer *buffer, uint64_t count, const char *noun);
/* With the fewest digits that give the value back, whatever the locale. Needs USP_DIGITS_ROOM. */
char *usp_put_float_cell(char *out, double value);
void usp_json_cell(usp_json *json, const char *key, const unspool_cell *cell);

#endif
