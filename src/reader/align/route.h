/* The segments that went from one host to another, cut down to those that limit the clocks. */
#ifndef USP_READER_ALIGN_ROUTE_H
#define USP_READER_ALIGN_ROUTE_H

#include "base/buffer.h"
#include "base/map.h"

/* Times stay within this on either side of 0, so that products of their differences fit 128 bits.
 */
#define USP_FURTHEST_MATCH (((int64_t)1 << 62) - 1)

/* Each time is on its own host's clock. */
typedef struct usp_transit {
    int64_t sent, received;
} usp_transit;

typedef struct usp_host_route {
    size_t sender, receiver;
    /* Once trimmed, their lower convex hull: clocks that let these arrive after they were sent do
     * so for all. */
    USP_VECTOR(usp_transit) transits;
    size_t hull_size;
} usp_host_route;

/* A zeroed one is empty. */
typedef struct usp_host_routes {
    USP_VECTOR(usp_host_route *) list;
    usp_map by_hosts;
} usp_host_routes;

/* Takes transits in any order. Gives false when out of memory. */
bool usp_host_routes_add(usp_host_routes *routes, size_t sender, size_t receiver,
                         usp_transit transit);
void usp_host_routes_trim(usp_host_routes *routes);
void usp_host_routes_free(usp_host_routes *routes);

#endif
