/* The bounds on input that every source shares. docs/limits.md states them for users. */
#ifndef USP_MODEL_BOUNDS_H
#define USP_MODEL_BOUNDS_H

#define USP_MAX_NESTING 128              /* types inside types */
#define USP_MAX_ALIGNMENT (1u << 20)     /* in bits */
#define USP_MAX_KEYS 1024                /* lengths and selectors in an event, or in a packet */
#define USP_MAX_EVENT_VALUES (1u << 24)  /* array elements and their members in an event */
#define USP_MAX_EVENT_BYTES (256u << 20) /* also of a packet's header and context */
#define USP_MAX_EVENT_BITS (USP_MAX_EVENT_BYTES * 8ull)
#define USP_MAX_STREAMS 100000

#endif
