#include "reader/align/route.h"

#include <stdlib.h>

#define TRANSITS_BETWEEN_TRIMS 32

__extension__ typedef __int128 int128;

static int compare_transits(const void *left, const void *right)
{
    const usp_transit *a = left, *b = right;
    return a->sent != b->sent ? USP_COMPARE(a->sent, b->sent)
                              : USP_COMPARE(a->received, b->received);
}

static bool is_below_chord(usp_transit before, usp_transit middle, usp_transit after)
{
    return (int128)(middle.received - before.received) * (after.sent - before.sent) <
           (int128)(after.received - before.received) * (middle.sent - before.sent);
}

static void trim(usp_host_route *route)
{
    usp_transit *hull = route->transits.items;
    usp_sort(hull, route->transits.count, sizeof *hull, compare_transits);
    size_t size = 0;
    for (size_t i = 0; i < route->transits.count; i++) {
        if (size && hull[size - 1].sent == hull[i].sent)
            continue;
        while (size > 1 && !is_below_chord(hull[size - 2], hull[size - 1], hull[i]))
            size--;
        hull[size++] = hull[i];
    }
    route->transits.count = route->hull_size = size;
}

/* Nearly every transit lies above the hull so far, and is dropped by this search. */
static bool may_extend_hull(const usp_host_route *route, usp_transit transit)
{
    const usp_transit *hull = route->transits.items;
    if (route->hull_size < 2 || transit.sent <= hull[0].sent ||
        transit.sent >= hull[route->hull_size - 1].sent)
        return true;
    size_t low = 0, high = route->hull_size - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(hull[middle].sent <= transit.sent ? &low : &high) = middle;
    }
    return is_below_chord(hull[low], transit, hull[high]);
}

bool usp_host_routes_add(usp_host_routes *routes, size_t sender, size_t receiver,
                         usp_transit transit)
{
    uint64_t key = (uint64_t)sender << 32 | receiver;
    usp_host_route *route = usp_map_get(&routes->by_hosts, key);
    if (!route) {
        route = calloc(1, sizeof *route);
        if (!route || !USP_PUSH(&routes->list, route)) {
            free(route);
            return false;
        }
        *route = (usp_host_route){.sender = sender, .receiver = receiver};
        if (!usp_map_put(&routes->by_hosts, key, route))
            return false;
    }
    if (route->transits.count >= 2 * route->hull_size + TRANSITS_BETWEEN_TRIMS)
        trim(route);
    return !may_extend_hull(route, transit) || USP_PUSH(&route->transits, transit);
}

void usp_host_routes_trim(usp_host_routes *routes)
{
    for (size_t i = 0; i < routes->list.count; i++)
        trim(routes->list.items[i]);
}

void usp_host_routes_free(usp_host_routes *routes)
{
    for (size_t i = 0; i < routes->list.count; i++) {
        free(routes->list.items[i]->transits.items);
        free(routes->list.items[i]);
    }
    free(routes->list.items);
    usp_map_free(&routes->by_hosts);
}
