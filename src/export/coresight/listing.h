/* Lists one source's packets in ptm2human's format. */
#ifndef USP_EXPORT_CORESIGHT_LISTING_H
#define USP_EXPORT_CORESIGHT_LISTING_H

#include "base/buffer.h"
#include "formats/coresight/packets/parser.h"

/* The members after `config` are ETMv4's state, zeroed at first and after lost trace. */
typedef struct usp_packet_listing {
    usp_buffer *text;
    const cs_config *config;

    uint64_t uncommitted; /* P0 elements */
    cs_packet context;    /* its `bits` are 0 while it is unknown */
    bool awaits_address;  /* of this exception: */
    uint32_t exception;
} usp_packet_listing;

/* For ETMv3 too. */
void usp_list_ptm(usp_packet_listing *listing, const cs_packet *packet);
void usp_list_etm4(usp_packet_listing *listing, const cs_packet *packet);
/* Call it at a gap and at the end of the source, to list what is still pending. */
void usp_end_listing(usp_packet_listing *listing);

#endif
