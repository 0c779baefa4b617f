/* Filters and sorts the rows of a table as they come, and keeps one page of them. */
#ifndef USP_SERVE_ROW_CHOICE_H
#define USP_SERVE_ROW_CHOICE_H

#include "serve/request.h"

#define USP_POWERS_OF_TWO 64

typedef struct usp_equality {
    size_t column;
    unspool_cell value;
} usp_equality;

typedef struct usp_chosen_row {
    uint64_t place;      /* among those that match */
    unspool_cell *cells; /* with their texts, in one allocation */
} usp_chosen_row;

/* A zeroed one is empty. A column that is `column_count` stands for none. */
typedef struct usp_row_choice {
    const unspool_table_info *info;
    const char *filter; /* or NULL */
    USP_VECTOR(usp_equality) equalities;
    size_t sorted_by, counted;
    int direction;
    size_t offset, limit;

    uint64_t total, matching;
    uint64_t histogram[USP_POWERS_OF_TWO]; /* by the count of bits */
    USP_VECTOR(usp_chosen_row) rows;       /* after usp_end_choice(), the page */
    bool has_cut;                          /* so the last row that is kept is a bound */
    bool failed;                           /* out of memory */
} usp_row_choice;

/* By the request's parameters filter, is, sort, offset, limit and histogram. Free the choice
 * whatever the result. */
unspool_status usp_start_choice(usp_row_choice *choice, usp_http_request *request,
                                const unspool_table_info *info);
bool usp_row_matches(const usp_row_choice *choice, const unspool_cell *cells);
void usp_offer_row(usp_row_choice *choice, const unspool_cell *cells);
void usp_end_choice(usp_row_choice *choice);
void usp_free_choice(usp_row_choice *choice);

/* Whether it takes every row, in the table's own order. */
bool usp_is_plain_choice(const usp_row_choice *choice);
/* Appends the SQL that gives the same rows, all of them. */
void usp_append_choice_as_sql(usp_buffer *statement, const usp_row_choice *choice,
                              const char *analysis);

#endif
