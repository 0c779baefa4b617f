/* The part that knows which thread sent the packet that a CPU is receiving. It follows TCP segments
 * between any hosts, and all packets over the loopback device. */
#ifndef USP_STATE_SENDERS_H
#define USP_STATE_SENDERS_H

#include "state/pass.h"

typedef struct usp_senders usp_senders;

typedef struct usp_sending {
    usp_thread *thread; /* NULL if it is not known */
    int64_t time;
    uint64_t note; /* the follower's own */
} usp_sending;

/* Embedded in the follower's state. */
typedef struct usp_sending_listener {
    /* Gives the note for a packet that the thread is sending. */
    uint64_t (*note)(struct usp_sending_listener *listener, usp_thread *thread, int64_t time);
} usp_sending_listener;

/* For start(), and for one follower. Gives NULL if that failed, and has failed the pass. */
usp_senders *usp_follow_senders(usp_pass *pass, usp_sending_listener *listener);

/* For a wake-up or a reply on the CPU: the sending that led to it. A packet that the kernel sent in
 * reply to another leads back to the sender of that one. */
usp_sending usp_take_sending(usp_senders *senders, const usp_cpu *cpu);

#endif
