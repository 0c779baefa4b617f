#include "formats/tracepoints/chunks.h"

#include <inttypes.h>

usp_packet *tp_new_piece(usp_chunk *chunk, const unspool_stream *stream, const uint8_t *head,
                         int64_t time)
{
    usp_packet piece = {.stream = stream,
                        .data = chunk->bytes,
                        .head = head,
                        .first_time = time,
                        .last_time = time};
    return usp_arena_copy(&chunk->arena, &piece, sizeof piece);
}

void tp_notify_loss(usp_chunk *chunk, const tp_loss *loss, int64_t now)
{
    const unspool_notice_kind kind = UNSPOOL_NOTICE_LOST_EVENTS;
    unspool_notice *notice =
        loss->count ? usp_chunk_notice(chunk, kind, now, loss->stream, loss->place,
                                       "the tracer discarded %" PRIu64 " event%s", loss->count,
                                       loss->count == 1 ? "" : "s")
                    : usp_chunk_notice(chunk, kind, now, loss->stream, loss->place,
                                       "the tracer discarded events, and did not count them");
    if (notice) {
        notice->count = loss->count;
        notice->begin = loss->begin;
        notice->end = USP_MAX(loss->begin, loss->end);
    }
}
