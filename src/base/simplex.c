/* The basis holds as many equations as there are variables. Each is a constraint that is met
 * exactly, or says that nothing has moved along one of the first directions. Along direction i,
 * equation i grows at the rate 1 and the others hold. */
#include "base/simplex.h"

#include <math.h>
#include <stdlib.h>

#define NO_CONSTRAINT SIZE_MAX
#define NEGLIGIBLE 1e-11
#define MOST_STEPS_PER_VARIABLE 50

bool usp_simplex_init(usp_simplex *simplex, size_t variable_count)
{
    simplex->variable_count = variable_count;
    simplex->values = calloc(variable_count, sizeof(double));
    simplex->pinned = calloc(variable_count, sizeof(bool));
    simplex->directions = calloc(variable_count * variable_count, sizeof(double));
    simplex->first_directions = calloc(variable_count * variable_count, sizeof(double));
    for (size_t i = 0; simplex->first_directions && i < variable_count; i++)
        simplex->first_directions[i * variable_count + i] = 1;
    simplex->basis = calloc(variable_count, sizeof(size_t));
    simplex->slacks = calloc(simplex->constraints.count + 1, sizeof(double));
    simplex->speeds = calloc(simplex->constraints.count + 1, sizeof(double));
    return simplex->values && simplex->pinned && simplex->directions && simplex->basis &&
           simplex->first_directions && simplex->slacks && simplex->speeds;
}

void usp_simplex_free(usp_simplex *simplex)
{
    free(simplex->constraints.items);
    free(simplex->values);
    free(simplex->pinned);
    free(simplex->directions);
    free(simplex->first_directions);
    free(simplex->basis);
    free(simplex->slacks);
    free(simplex->speeds);
}

static double sum_of(const usp_constraint *constraint, const double *values)
{
    double sum = 0;
    for (size_t i = 0; i < USP_MAX_TERMS; i++)
        sum += constraint->terms[i].weight * values[constraint->terms[i].variable];
    return sum;
}

static double *direction_of(const usp_simplex *simplex, size_t equation)
{
    return simplex->directions + equation * simplex->variable_count;
}

/* Gives the equation that it pays to give up, or the variable count if none does. It takes the one
 * that pays best, or with `in_order` the lowest constraint: that is Bland's rule against cycles. */
static size_t choose_leaving(const usp_simplex *simplex, size_t variable, double sign,
                             bool in_order)
{
    size_t count = simplex->variable_count, best = count;
    double best_gain = 0;
    for (size_t i = 0; i < count; i++) {
        double gain = sign * direction_of(simplex, i)[variable];
        gain = simplex->basis[i] == NO_CONSTRAINT ? fabs(gain) : -gain;
        if (simplex->pinned[i] || gain <= NEGLIGIBLE)
            continue;
        if (best == count ||
            (in_order ? simplex->basis[i] < simplex->basis[best] : gain > best_gain)) {
            best = i;
            best_gain = gain;
        }
    }
    return best;
}

/* Gives the first constraint that is met on the way along `direction` times `sign`. */
static size_t choose_entering(usp_simplex *simplex, const double *direction, double sign,
                              double *distance)
{
    double size = 0;
    for (size_t i = 0; i < simplex->variable_count; i++)
        size = USP_MAX(size, fabs(direction[i]));
    size_t first = NO_CONSTRAINT;
    *distance = INFINITY;
    for (size_t i = 0; i < simplex->constraints.count; i++) {
        double speed = sign * sum_of(&simplex->constraints.items[i], direction);
        double slack = USP_MAX(simplex->slacks[i], 0);
        simplex->speeds[i] = speed;
        if (speed > NEGLIGIBLE * size && slack < *distance * speed) {
            *distance = slack / speed;
            first = i;
        }
    }
    return first;
}

static void exchange(usp_simplex *simplex, size_t leaving, size_t entering)
{
    const usp_constraint *constraint = &simplex->constraints.items[entering];
    size_t count = simplex->variable_count;
    double *pivot = direction_of(simplex, leaving);
    double scale = sum_of(constraint, pivot);
    for (size_t k = 0; k < count; k++)
        pivot[k] /= scale;
    for (size_t i = 0; i < count; i++) {
        double *direction = direction_of(simplex, i);
        double share = i == leaving ? 0 : sum_of(constraint, direction);
        for (size_t k = 0; share != 0 && k < count; k++)
            direction[k] -= share * pivot[k];
    }
    simplex->basis[leaving] = entering;
}

static void note_hardest(usp_simplex *simplex, size_t variable, double sign)
{
    double most = 0;
    for (size_t i = 0; i < simplex->variable_count; i++) {
        double price = sign * direction_of(simplex, i)[variable];
        if (simplex->basis[i] != NO_CONSTRAINT && price > most) {
            most = price;
            simplex->hardest = simplex->basis[i];
        }
    }
}

bool usp_simplex_push(usp_simplex *simplex, size_t variable, double sign)
{
    size_t count = simplex->variable_count;
    const usp_constraint *constraints = simplex->constraints.items;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < count; k++)
            direction_of(simplex, i)[k] =
                simplex->pinned[k] ? 0 : simplex->first_directions[i * count + k];
        simplex->basis[i] = NO_CONSTRAINT;
    }
    for (size_t i = 0; i < simplex->constraints.count; i++)
        simplex->slacks[i] = constraints[i].limit - sum_of(&constraints[i], simplex->values);
    double distance = INFINITY;
    for (size_t step = 0; step < MOST_STEPS_PER_VARIABLE * count; step++) {
        size_t leaving = choose_leaving(simplex, variable, sign, distance < NEGLIGIBLE);
        if (leaving == count) {
            note_hardest(simplex, variable, sign);
            return true;
        }
        const double *direction = direction_of(simplex, leaving);
        double way = sign * direction[variable] > 0 ? 1 : -1;
        size_t entering = choose_entering(simplex, direction, way, &distance);
        if (entering == NO_CONSTRAINT)
            return false;
        for (size_t i = 0; i < count; i++)
            simplex->values[i] += way * distance * direction[i];
        for (size_t i = 0; i < simplex->constraints.count; i++)
            simplex->slacks[i] -= distance * simplex->speeds[i];
        exchange(simplex, leaving, entering);
    }
    return false;
}
