/* A host's line is two unknowns: what must be added to its time at its first match, and at its
 * last. "A segment arrives after it was sent" is linear in the unknowns of its two hosts, so all
 * the hosts are one linear program. That holds every route at once, also where routes form rings,
 * and its extremes are the exact bounds on each clock. */
#include "reader/align/fit.h"

#include <math.h>
#include <stdlib.h>

#include "base/simplex.h"

__extension__ typedef __int128 int128;

/* Variable 0 is the time that every segment has to spare. */
#define MARGIN 0
/* What rounding times and lines to whole nanoseconds can cost. */
#define ROUNDING_NS 2.0
#define TOLERANCE_NS 0.01
/* A line is not used if the matches leave its rate open by more than this. */
#define LOOSEST_RATE 0.1
/* Real clocks differ by less, so past this the middle of a rate's range is mostly noise. */
#define TELLING_RATE 0.001
/* A clock that would need more of a correction to its rate has jumped. */
#define STEEPEST_RATE 0.5
#define AMPLE_MARGIN_NS 1e6
#define MOST_LEVERAGE 100.0

typedef struct range {
    double low, high;
} range;

typedef struct unknown_line {
    bool is_linked;    /* routes lead to the reference */
    int128 base;       /* a rough correction. The variables add to it, which keeps them small. */
    uint32_t variable; /* for the first match; the next is for the last */
    size_t parent;     /* the next host on a way to the reference */
    range ends[2];
} unknown_line;

typedef struct fitter {
    usp_host_clocks *clocks;
    const usp_host_routes *routes;
    unknown_line *lines; /* by host */
    size_t *linked;      /* those hosts, each after its parent */
    size_t linked_count;
    usp_simplex simplex;
} fitter;

static double span_of(const usp_host_clock *host)
{
    return (double)USP_MAX(host->last_match - host->first_match, 1);
}

/* 0 at the host's first match, and 1 at its last. */
static double progress_at(const usp_host_clock *host, int128 time)
{
    return (double)(time - host->first_match) / span_of(host);
}

/* ---- The program ---- */

static void link_host(fitter *f, size_t host, size_t parent, int128 base)
{
    f->linked[f->linked_count] = host;
    f->lines[host] = (unknown_line){.is_linked = true,
                                    .base = base,
                                    .parent = parent,
                                    .variable = (uint32_t)(1 + 2 * f->linked_count++)};
}

static void link_hosts(fitter *f)
{
    link_host(f, f->clocks->reference, USP_NO_HOST, 0);
    for (size_t known = 0; known < f->linked_count;) {
        known = f->linked_count;
        for (size_t i = 0; i < f->routes->list.count; i++) {
            const usp_host_route *route = f->routes->list.items[i];
            const unknown_line *from = &f->lines[route->sender], *to = &f->lines[route->receiver];
            usp_transit sample = route->transits.items[route->transits.count / 2];
            if (from->is_linked && !to->is_linked)
                link_host(f, route->receiver, route->sender,
                          from->base + sample.sent - sample.received);
            else if (to->is_linked && !from->is_linked)
                link_host(f, route->sender, route->receiver,
                          to->base + sample.received - sample.sent);
        }
    }
}

static bool add_route(fitter *f, const usp_host_route *route)
{
    const unknown_line *from = &f->lines[route->sender], *to = &f->lines[route->receiver];
    for (size_t i = 0; from->is_linked && i < route->transits.count; i++) {
        usp_transit transit = route->transits.items[i];
        double sent = progress_at(&f->clocks->hosts[route->sender], transit.sent);
        double received = progress_at(&f->clocks->hosts[route->receiver], transit.received);
        usp_constraint in_order = {
            .terms = {{from->variable, 1 - sent},
                      {from->variable + 1, sent},
                      {to->variable, received - 1},
                      {to->variable + 1, -received},
                      {MARGIN, 1}},
            .limit = (double)(to->base + transit.received - from->base - transit.sent)};
        if (!USP_PUSH(&f->simplex.constraints, in_order))
            return false;
    }
    return true;
}

/* Has a host follow each host on its way to the reference. If it had to be dragged by single
 * constraints, the leverage would multiply with every hop. */
static void follow_ancestors(fitter *f, size_t index)
{
    const usp_host_clock *host = &f->clocks->hosts[index];
    const unknown_line *line = &f->lines[index];
    size_t count = f->simplex.variable_count;
    for (size_t up = line->parent; up != USP_NO_HOST; up = f->lines[up].parent) {
        double *by_first = f->simplex.first_directions + f->lines[up].variable * count;
        double *by_last = by_first + count;
        for (size_t end = 0; end < 2; end++) {
            int128 time =
                (end ? host->last_match : host->first_match) + line->base - f->lines[up].base;
            double progress = progress_at(&f->clocks->hosts[up], time);
            by_last[line->variable + end] = USP_CLAMP(progress, -MOST_LEVERAGE, MOST_LEVERAGE);
            by_first[line->variable + end] = 1 - by_last[line->variable + end];
        }
    }
}

static bool build_program(fitter *f)
{
    for (size_t i = 0; i < f->routes->list.count; i++)
        if (!add_route(f, f->routes->list.items[i]))
            return false;
    usp_constraint enough = {.terms = {{MARGIN, 1}}, .limit = AMPLE_MARGIN_NS};
    if (!USP_PUSH(&f->simplex.constraints, enough) ||
        !usp_simplex_init(&f->simplex, 1 + 2 * f->linked_count))
        return false;
    for (size_t i = 0; i < f->linked_count; i++)
        follow_ancestors(f, f->linked[i]);
    uint32_t reference = f->lines[f->clocks->reference].variable;
    f->simplex.pinned[reference] = f->simplex.pinned[reference + 1] = true;
    return true;
}

static const usp_host_route *route_of_constraint(const fitter *f, size_t constraint)
{
    const usp_host_route *route = NULL;
    for (size_t i = 0, passed = 0; passed <= constraint && i < f->routes->list.count; i++) {
        if (f->lines[f->routes->list.items[i]->sender].is_linked) {
            route = f->routes->list.items[i];
            passed += route->transits.count;
        }
    }
    return route;
}

/* Moves to lines under which no segment comes early, if there are any, and leaves room to move. */
static bool find_feasible(usp_simplex *simplex)
{
    for (size_t i = 0; i < simplex->constraints.count; i++)
        simplex->values[MARGIN] =
            USP_MIN(simplex->values[MARGIN], simplex->constraints.items[i].limit);
    usp_simplex_push(simplex, MARGIN, 1);
    simplex->pinned[MARGIN] = true;
    simplex->values[MARGIN] = USP_MIN(simplex->values[MARGIN], ROUNDING_NS);
    return simplex->values[MARGIN] >= -TOLERANCE_NS;
}

/* ---- Bounds and choices ---- */

/* Finds how far a variable can move, and goes to the middle, or towards `wish` unless that is NaN.
 * Where there is no end, nothing moves. `saved` has room for two sets of values. */
static range settle(usp_simplex *simplex, size_t variable, double wish, double *saved)
{
    size_t count = simplex->variable_count;
    double *start = saved, *lowest = saved + count, *values = simplex->values;
    memcpy(start, values, count * sizeof *values);
    bool is_bounded = usp_simplex_push(simplex, variable, -1);
    memcpy(lowest, values, count * sizeof *values);
    memcpy(values, start, count * sizeof *values);
    is_bounded = is_bounded && usp_simplex_push(simplex, variable, 1);
    range found = {lowest[variable], values[variable]};
    double share = 0.5;
    if (!isnan(wish) && found.low < found.high)
        share = USP_CLAMP((wish - found.low) / (found.high - found.low), 0.1, 0.9);
    for (size_t i = 0; i < count; i++)
        values[i] = is_bounded ? lowest[i] + share * (values[i] - lowest[i]) : start[i];
    return is_bounded ? found : (range){-INFINITY, INFINITY};
}

static bool is_unknown(const fitter *f, size_t host)
{
    return f->lines[host].is_linked && host != f->clocks->reference;
}

/* The true times were rounded, so the true lines may let a segment come that much early. */
static void find_bounds(fitter *f, double *saved)
{
    usp_simplex *simplex = &f->simplex;
    size_t size = simplex->variable_count * sizeof(double);
    double *feasible = saved + 2 * simplex->variable_count;
    memcpy(feasible, simplex->values, size);
    for (size_t i = 0; i < f->clocks->count; i++) {
        for (size_t end = 0; is_unknown(f, i) && end < 2; end++) {
            simplex->values[MARGIN] = -ROUNDING_NS;
            f->lines[i].ends[end] = settle(simplex, f->lines[i].variable + end, NAN, saved);
            memcpy(simplex->values, feasible, size);
        }
    }
}

static bool has_rate_within(const fitter *f, size_t host, double tolerance)
{
    const range *ends = f->lines[host].ends;
    double width = ends[0].high - ends[0].low + ends[1].high - ends[1].low;
    return is_unknown(f, host) && width / 2 <= tolerance * span_of(&f->clocks->hosts[host]);
}

/* Each unknown takes the middle of what the ones before it leave, so they all fit together. A rate
 * that the matches hardly tell stays as it is, if they allow that. */
static void choose_lines(fitter *f, double *saved)
{
    usp_simplex *simplex = &f->simplex;
    for (size_t order = 0; order < f->linked_count; order++) {
        size_t i = f->linked[order];
        if (!has_rate_within(f, i, LOOSEST_RATE))
            continue;
        size_t first = f->lines[i].variable, last = first + 1;
        settle(simplex, first, NAN, saved);
        simplex->pinned[first] = true;
        settle(simplex, last, has_rate_within(f, i, TELLING_RATE) ? NAN : simplex->values[first],
               saved);
        simplex->pinned[last] = true;
    }
}

/* ---- Results ---- */

static int64_t round_up(double value)
{
    return value < 0x1p63 ? (int64_t)ceil(value) : INT64_MAX;
}

static double error_at(const usp_host_clock *host, const double errors[2], int64_t time)
{
    double progress = progress_at(host, time);
    return fabs(1 - progress) * errors[0] + fabs(progress) * errors[1];
}

/* Gives false if the line is none that a clock can have. */
static bool place_host(const fitter *f, size_t index)
{
    usp_host_clock *host = &f->clocks->hosts[index];
    const unknown_line *line = &f->lines[index];
    const double *chosen = f->simplex.values + line->variable;
    double first = round(chosen[0]), span = span_of(host);
    double rate = (round(chosen[1]) - first) / span;
    if (fabs(rate) > STEEPEST_RATE || fabs(first + (double)line->base) > 0x1.Fp62)
        return false;
    host->is_placed = true;
    host->correction = (usp_correction){.anchor = host->first_match,
                                        .offset = (int64_t)(line->base + (int128)first),
                                        .rate = llround(ldexp(rate, USP_RATE_BITS))};
    host->offset_ns = -host->correction.offset;
    host->drift_ppb = llround(-rate / (1 + rate) * 1e9);

    double errors[2];
    for (size_t end = 0; end < 2; end++)
        errors[end] = ROUNDING_NS + USP_MAX(line->ends[end].high - chosen[end],
                                            chosen[end] - line->ends[end].low);
    host->error_ns = host->trace_error_ns = round_up(USP_MAX(errors[0], errors[1]));
    if (host->begin <= host->end) {
        int64_t before = round_up(error_at(host, errors, host->begin));
        int64_t after = round_up(error_at(host, errors, host->end));
        host->trace_error_ns = USP_MAX(host->error_ns, USP_MAX(before, after));
    }
    double rate_error = (errors[0] + errors[1]) / span;
    host->drift_error_ppb = round_up(rate_error / (1 + rate) / (1 + rate - rate_error) * 1e9) + 1;
    return true;
}

/* The program was solved in floating point, so the lines are checked again without rounding. */
static bool is_in_order(const fitter *f, const usp_host_route *route)
{
    const usp_host_clock *from = &f->clocks->hosts[route->sender];
    const usp_host_clock *to = &f->clocks->hosts[route->receiver];
    for (size_t i = 0; from->is_placed && to->is_placed && i < route->transits.count; i++) {
        usp_transit transit = route->transits.items[i];
        if (usp_corrected_exactly(&to->correction, transit.received) <
            usp_corrected_exactly(&from->correction, transit.sent))
            return false;
    }
    return true;
}

static const usp_host_route *place_hosts(const fitter *f)
{
    size_t unfit = USP_NO_HOST;
    for (size_t i = 0; i < f->clocks->count; i++)
        if (has_rate_within(f, i, LOOSEST_RATE) && !place_host(f, i))
            unfit = i;
    for (size_t i = 0; i < f->routes->list.count; i++) {
        const usp_host_route *route = f->routes->list.items[i];
        if (route->sender == unfit || route->receiver == unfit || !is_in_order(f, route))
            return route;
    }
    return NULL;
}

static unspool_status fit(fitter *f, const usp_host_route **conflict, unspool_error *error)
{
    link_hosts(f);
    if (f->linked_count > USP_MAX_ALIGNED_HOSTS)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_NOWHERE,
                        "%zu hosts exchange segments, and the limit for aligning is %d",
                        f->linked_count, USP_MAX_ALIGNED_HOSTS);
    if (!build_program(f))
        return usp_fail_memory(error);
    if (!find_feasible(&f->simplex)) {
        *conflict = route_of_constraint(f, f->simplex.hardest);
        return UNSPOOL_OK;
    }
    double *saved = calloc(3 * f->simplex.variable_count, sizeof *saved);
    if (!saved)
        return usp_fail_memory(error);
    find_bounds(f, saved);
    choose_lines(f, saved);
    free(saved);
    *conflict = place_hosts(f);
    return UNSPOOL_OK;
}

unspool_status usp_fit_clocks(usp_host_clocks *clocks, const usp_host_routes *routes,
                              const usp_host_route **conflict, unspool_error *error)
{
    *conflict = NULL;
    clocks->hosts[clocks->reference].is_placed = true;
    fitter f = {.clocks = clocks,
                .routes = routes,
                .lines = calloc(clocks->count, sizeof *f.lines),
                .linked = calloc(clocks->count, sizeof *f.linked)};
    unspool_status status = f.lines && f.linked ? fit(&f, conflict, error) : usp_fail_memory(error);
    for (size_t i = 0; *conflict && i < clocks->count; i++)
        clocks->hosts[i].is_placed = i == clocks->reference;
    usp_simplex_free(&f.simplex);
    free(f.lines);
    free(f.linked);
    return status;
}
