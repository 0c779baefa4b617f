/* Copies one stream's packets and selected events to its output. */
#ifndef USP_EXPORT_CTF_COPIER_H
#define USP_EXPORT_CTF_COPIER_H

#include "export/ctf/target.h"
#include "formats/ctf/stream/packet.h"

typedef struct usp_copier {
    const usp_framing *framing;
    const unspool_stream *stream;
    ctf_output out;

    bool loss_is_next;        /* the next packet reports one */
    bool gap_is_next;         /* bytes were skipped since the last packet */
    uint64_t skipped_numbers; /* one for each such gap, where the input numbers no packets */
    /* The input's last packet, and what the wraps of its counters add to the written ones. */
    ctf_packet previous;
    uint64_t discarded_carry, sequence_carry;

    /* The open packet. */
    bool verbatim; /* so far it is the input's, bit for bit */
    bool has_events, reports_loss, has_begin, is_numbered;
    unsigned end_bits;  /* of the end time that it came with, or 0 */
    int64_t first_time; /* of its events */
    uint64_t old_content, old_total;
    uint64_t latest_cycles; /* carries over to the next packet */

    /* A foreign stream's loss, which waits for its gap. */
    uint64_t lost_events;
    int64_t loss_end;
} usp_copier;

/* Takes each notice about the stream, in its place. */
void usp_copier_note(usp_copier *copier, const unspool_notice *notice);
/* Takes each USP_MARK_GAP of the stream. */
void usp_copier_note_gap(usp_copier *copier, const usp_packet *packet);
unspool_status usp_copier_begin_packet(usp_copier *copier, const usp_packet *packet);
/* The events follow one another in one piece of the open packet. `recipes` is by class index. */
unspool_status usp_copier_add_events(usp_copier *copier, const unspool_event *const *events,
                                     size_t count, const usp_recipe *recipes);
/* Does nothing if no packet is open. */
unspool_status usp_copier_end_packet(usp_copier *copier);

#endif
