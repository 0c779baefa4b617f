/* Arm's DWT tells several things in events of one class, and a word says which. */
#ifndef USP_STATE_DIALECTS_CORESIGHT_H
#define USP_STATE_DIALECTS_CORESIGHT_H

#include "model/field.h"

typedef enum usp_action {
    USP_ACTION_OTHER,
    USP_ACTION_ENTER, /* the core begins an exception's handler */
    USP_ACTION_EXIT,
    USP_ACTION_RETURN, /* to the handler that was preempted, or with number 0 to no handler */
    USP_ACTION_SLEEP,
    USP_ACTION_MATCH,   /* a comparator saw an access, and may tell the instruction */
    USP_ACTION_ADDRESS, /* the value is the low bits of the access's address */
    USP_ACTION_READ,
    USP_ACTION_WRITE
} usp_action;

/* `field` has the role USP_AS_ACTION, or is NULL. */
usp_action usp_read_action(const unspool_event *event, const unspool_field *field);

#endif
