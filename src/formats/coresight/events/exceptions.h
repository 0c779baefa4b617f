/* The architecture's numbers and names of exceptions, which each protocol encodes in its own way.
 */
#ifndef CS_EVENTS_EXCEPTIONS_H
#define CS_EVENTS_EXCEPTIONS_H

#include "formats/coresight/packets/config.h"
#include "formats/coresight/packets/packet.h"

/* Sets the `exception` and the bits of `has` that go with it, from the protocol's number. Only the
 * M profile numbers its exceptions, and a reserved one has no name. */
void cs_identify_exception(const cs_config *config, uint32_t number, cs_packet *event);
/* Writes the name of an `exception` that has one, and gives the place after its NUL. */
char *cs_put_exception_name(char *out, uint32_t exception);
#define CS_EXCEPTION_NAME_SIZE 32

/* What an exception means for the program that it interrupts. */
typedef enum cs_exception_kind {
    CS_INTERRUPT,   /* also one whose number is reserved */
    CS_SWITCH,      /* PendSV, in which an RTOS changes tasks */
    CS_SYSTEM_CALL, /* also a breakpoint */
    CS_FAULT,
    CS_LOCKUP, /* a fault that has no handler */
    CS_PAUSE,  /* the core runs no code, and then goes on */
    CS_RESET
} cs_exception_kind;

cs_exception_kind cs_exception_kind_of(uint32_t exception);

#endif
