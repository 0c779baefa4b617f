#include "reader/rank.h"

#include <stdlib.h>

#include "base/buffer.h"

int usp_feed_rank(const usp_feed *a, const usp_feed *b)
{
    const unspool_source *first = a->source, *second = b->source;
    int order = 0;
    if (first != second) {
        order = usp_compare_optional(first->name_space, second->name_space);
        if (!order)
            order = usp_compare_optional(first->info.name, second->info.name);
        if (!order)
            order = usp_compare_optional(first->info.uid, second->info.uid);
    }
    if (first == second && !a->stream && !b->stream)
        return USP_COMPARE(a->index, b->index);
    if (order || !a->stream || !b->stream)
        return order ? order : !a->stream - !b->stream;
    order = USP_COMPARE(a->stream->info.class_id, b->stream->info.class_id);
    return order ? order : USP_COMPARE(a->stream->info.id, b->stream->info.id);
}

int usp_feed_order(const usp_feed *a, const usp_feed *b)
{
    int order = usp_feed_rank(a, b);
    if (!order && a->stream)
        order = strcmp(a->stream->info.name, b->stream->info.name);
    return order ? order : USP_COMPARE(a->index, b->index);
}

static int compare_classes(const void *left, const void *right)
{
    const unspool_class *a = *(const unspool_class *const *)left;
    const unspool_class *b = *(const unspool_class *const *)right;
    int order = USP_COMPARE(a->info.id, b->info.id);
    if (!order)
        order = usp_compare_optional(a->unnamed ? NULL : a->info.name,
                                     b->unnamed ? NULL : b->info.name);
    if (!order)
        order = USP_COMPARE((unsigned)a->info.log_level, (unsigned)b->info.log_level);
    return order ? order : usp_compare_optional(a->info.emf_uri, b->info.emf_uri);
}

uint32_t *usp_rank_classes(const unspool_trace *trace, size_t class_count)
{
    uint32_t *ranks = calloc(class_count + 1, sizeof *ranks);
    const unspool_class **sorted = calloc(class_count + 1, sizeof(const unspool_class *));
    if (!ranks || !sorted) {
        free(ranks);
        free(sorted);
        return NULL;
    }
    for (size_t i = 0; i < class_count; i++)
        sorted[i] = usp_trace_class(trace, i);
    usp_sort(sorted, class_count, sizeof(const unspool_class *), compare_classes);
    uint32_t rank = 0;
    for (size_t i = 0; i < class_count; i++) {
        rank += i && compare_classes(&sorted[i - 1], &sorted[i]);
        ranks[sorted[i]->info.index] = rank;
    }
    free(sorted);
    return ranks;
}
