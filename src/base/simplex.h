/* Linear programming by the simplex method, for few variables under many sparse constraints. */
#ifndef USP_BASE_SIMPLEX_H
#define USP_BASE_SIMPLEX_H

#include "base/buffer.h"

#define USP_MAX_TERMS 5

/* The sum of the terms may not exceed `limit`. Weights should be near 1 or below. */
typedef struct usp_constraint {
    struct {
        uint32_t variable;
        double weight;
    } terms[USP_MAX_TERMS];
    double limit;
} usp_constraint;

typedef struct usp_simplex {
    USP_VECTOR(usp_constraint) constraints; /* the caller adds these before usp_simplex_init() */
    size_t variable_count;
    double *values; /* the caller keeps them within the constraints */
    bool *pinned;   /* the variables that may not move */
    /* A row for each variable: how all of them move at first when that one is moved. It starts as
     * the identity, and must stay triangular in some order. Rows that keep most constraints as they
     * are save steps and precision. */
    double *first_directions;
    size_t hardest; /* the constraint that did most to stop the last push */

    double *directions, *slacks, *speeds;
    size_t *basis;
} usp_simplex;

/* Gives false when out of memory. All the values start at 0. */
bool usp_simplex_init(usp_simplex *simplex, size_t variable_count);
void usp_simplex_free(usp_simplex *simplex);
/* Moves the values until one variable is as high as it can be, or with a `sign` of -1 as low.
 * Gives false if no end was found. */
bool usp_simplex_push(usp_simplex *simplex, size_t variable, double sign);

#endif
