#include "formats/ctf/stream/stride.h"

uint64_t ctf_skip_fields(const ctf_class_entry *entry, usp_walk *walk, uint64_t start)
{
    const usp_plan *plan = entry->plan;
    /* The usual reason is one string, which needs none of a plan's machinery. */
    if (entry->quick && usp_plan_is_one_string(plan)) {
        uint64_t text = (start + plan->steps->offset) / 8, limit = walk->limit / 8;
        const uint8_t *end = text < limit ? memchr(walk->data + text, 0, limit - text) : NULL;
        return end ? (uint64_t)(end + 1 - walk->data) * 8 + plan->tail : USP_NO_LIMIT;
    }
    walk->position = start;
    walk->values_left = USP_MAX_EVENT_VALUES;
    return entry->quick && usp_plan_run(plan, walk) ? walk->position : USP_NO_LIMIT;
}
