/* What an event can mean, and the roles that its fields can have, whichever tracer wrote it. */
#ifndef USP_STATE_DIALECTS_MEANINGS_H
#define USP_STATE_DIALECTS_MEANINGS_H

/* Each comment gives the roles, and the type of the variant if there is one. */
typedef enum usp_meaning_kind {
    USP_MEANS_NOTHING,

    USP_MEANS_SWITCH,     /* PREV_*, NEXT_* */
    USP_MEANS_SWITCH_IN,  /* half of a switch: TID, NAME, SWITCH_CPU, TIME, PRIORITY */
    USP_MEANS_SWITCH_OUT, /* likewise */
    USP_MEANS_IDLE,       /* the running thread has nothing to do */
    USP_MEANS_WAKEUP,     /* usp_wakeup_kind: TID, NAME, CONTEXT_FLAGS */
    USP_MEANS_STOPPING,   /* usp_stopping_kind, where switches do not tell it: TID, NAME */
    USP_MEANS_PRIORITY,   /* likewise: TID, NAME, PRIORITY */
    USP_MEANS_RUNTIME,    /* the kernel's own count of CPU time: TID, NAME, RUNTIME */
    USP_MEANS_REPORT,     /* usp_report_kind: TID, NAME, and DELAY or BEFORE and AFTER */

    USP_MEANS_FORK,              /* PARENT_*, CHILD_* */
    USP_MEANS_EXEC,              /* TID, OLD_TID, PATH */
    USP_MEANS_EXIT,              /* TID, NAME; the thread has yet to leave its CPU */
    USP_MEANS_THREAD_FREED,      /* TID, NAME; no later event is about the thread */
    USP_MEANS_CLONE,             /* what the next fork makes: TID, CLONE_FLAGS */
    USP_MEANS_SIGNAL_SENT,       /* SIGNAL, TID, FAILURE */
    USP_MEANS_SIGNAL_TAKEN,      /* by the event's thread: SIGNAL, HANDLER */
    USP_MEANS_DUMPED_THREAD,     /* TID, PID, PARENT_PID, DUMPED_NAME, STATUS, FILE_TABLE */
    USP_MEANS_DUMPED_DESCRIPTOR, /* PID or FILE_TABLE, FD, FLAGS, PATH */
    USP_MEANS_DUMPED_DISK,       /* DEVICE, DISK_NAME */

    /* The meaning's name is the call's, or empty if only SYSCALL_NUMBER tells it. */
    USP_MEANS_SYSCALL_ENTRY, /* ARGUMENT_0 to 5, or FD, SECOND_ARGUMENT, FLAGS and PATH */
    USP_MEANS_SYSCALL_EXIT,  /* RESULT, FIRST_NEW_FD, SECOND_NEW_FD */

    /* usp_lock_kind: LOCK, and for USP_MEANS_LOCK_OUTCOME also FAILURE */
    USP_MEANS_LOCK_REQUEST,  /* the thread may have to wait; also CONTEXT_IP */
    USP_MEANS_LOCK_BLOCKING, /* it has to */
    USP_MEANS_LOCK_OUTCOME,
    USP_MEANS_LOCK_RELEASE,

    /* usp_interrupt_kind: IRQ_NUMBER, and IRQ_NAME or the meaning's name */
    USP_MEANS_INTERRUPT_ENTRY,
    USP_MEANS_INTERRUPT_EXIT,
    USP_MEANS_INTERRUPT_RAISE,

    /* DEVICE, SECTOR, SECTOR_COUNT, and REQUEST_BITS or REQUEST_LETTERS */
    USP_MEANS_BLOCK_ISSUE, /* also TID and NAME */
    USP_MEANS_BLOCK_REQUEUE,
    USP_MEANS_BLOCK_COMPLETE, /* also ERROR */

    /* PACKET_BUFFER, INTERFACE. reader/segment.h reads what they tell of TCP. */
    USP_MEANS_PACKET_SENT,
    USP_MEANS_PACKET_RECEIVED,

    USP_MEANS_FUNCTION_ENTRY, /* FUNCTION, CALL_SITE */
    USP_MEANS_FUNCTION_EXIT,
    USP_MEANS_GRAPH_ENTRY,  /* of a function that the tracer names: FUNCTION_NAME, CALL_DEPTH,
                               FUNCTION */
    USP_MEANS_GRAPH_EXIT,   /* CALL_DEPTH, CALL_DURATION */
    USP_MEANS_GRAPH_SWITCH, /* the CPU's next calls are another thread's: PREV_*, NEXT_* */
    USP_MEANS_SAMPLE,       /* SAMPLED_ADDRESS, CALL_CHAIN, KERNEL_FRAMES, COUNTER */
    USP_MEANS_MARKER,       /* usp_marker_kind: MARKER_* */
    USP_MEANS_ALLOCATION,   /* BLOCK, SIZE, ELEMENT_COUNT, OLD_BLOCK, FAILURE, CONTEXT_IP */
    USP_MEANS_FREE,         /* BLOCK */
    /* usp_space_change: BASE, MAPPED_SIZE, BINARY or OLD_BINARY, IS_PIC, BUILD_ID */
    USP_MEANS_MAPPING,

    /* usp_ros_init: HANDLE, MIDDLEWARE_HANDLE, NODE, OBJECT, CALLBACK, PERIOD, QUEUE_DEPTH, NAME,
     * NODE_SPACE, FIRST_TOLD */
    USP_MEANS_ROS_INIT,
    USP_MEANS_ROS_STEP, /* usp_ros_step, which gives the roles */

    /* Of hardware trace, in which any event has CORE. formats/coresight/reading.h reads the first
     * two, and dialects/coresight.h the ACTION. */
    USP_MEANS_INSTRUCTIONS,   /* that ran one after the other */
    USP_MEANS_FLOW_BREAK,     /* usp_break_kind: what comes next does not follow from what came */
    USP_MEANS_EXCEPTION_STEP, /* ACTION, IRQ_NUMBER, IRQ_NAME */
    USP_MEANS_CORE_SAMPLE,    /* SAMPLED_ADDRESS, or an ACTION that may be sleep */
    USP_MEANS_WATCH, /* COMPARATOR, ACTION, WATCHED_*, and perhaps SAMPLED_ADDRESS, FUNCTION_NAME */

    USP_MEANING_COUNT
} usp_meaning_kind;

typedef enum usp_wakeup_kind {
    USP_WAKING, /* on the waker's CPU, before the thread is runnable */
    USP_WAKEUP,
    USP_WAKEUP_NEW
} usp_wakeup_kind;

typedef enum usp_stopping_kind {
    USP_STOPS_TO_WAIT,
    USP_STOPS_FOR_GOOD
} usp_stopping_kind;

typedef enum usp_lock_kind {
    USP_LOCK_MUTEX,
    USP_LOCK_SEMAPHORE,
    /* Seen from outside the library: nothing tells of blocking, and a release is told after it. */
    USP_LOCK_WRAPPED_MUTEX
} usp_lock_kind;

/* What the kernel reports of a thread in events of their own. */
typedef enum usp_report_kind {
    USP_REPORTED_WAIT,
    USP_REPORTED_SLEEP,
    USP_REPORTED_BLOCKED,
    USP_REPORTED_IOWAIT,
    USP_REPORTED_MIGRATION, /* from one CPU to another */
    USP_REPORTED_BOOST,     /* from one priority to another */
    USP_REPORT_COUNT
} usp_report_kind;

typedef enum usp_interrupt_kind {
    USP_IRQ_HANDLER,
    USP_IRQ_VECTOR, /* x86's own, such as the local timer */
    USP_IRQ_ISR,    /* one that has no number */
    USP_IRQ_SOFT,
    USP_IRQ_EXCEPTION, /* of Arm's M profile */
    USP_IRQ_TIMER /* a high-resolution timer's callback: inside an interrupt, and not one itself */
} usp_interrupt_kind;

typedef enum usp_break_kind {
    USP_BREAK_BLIND,
    USP_BREAK_OVERFLOW,  /* of a source that traces no instructions */
    USP_BREAK_AT_ADDRESS /* the event may tell where the program had come to */
} usp_break_kind;

typedef enum usp_marker_kind {
    USP_MARKER_BEGIN,
    USP_MARKER_END, /* of the thread's innermost span */
    USP_MARKER_ASYNC_BEGIN,
    USP_MARKER_ASYNC_END, /* of the span with that process, name and value */
    USP_MARKER_COUNTER
} usp_marker_kind;

typedef enum usp_space_change {
    USP_SPACE_UNCHANGED,
    USP_SPACE_DUMP_START,
    USP_SPACE_DUMP_END,
    USP_SPACE_LIST,
    USP_SPACE_UNLOAD,
    USP_SPACE_OPEN,
    USP_SPACE_CLOSE,
    USP_SPACE_BUILD_ID,
    USP_SPACE_DUMPED_BUILD_ID
} usp_space_change;

/* What an init event of ROS 2 makes, or ties together. */
typedef enum usp_ros_init {
    USP_ROS_NODE,
    USP_ROS_PUBLISHER,
    USP_ROS_SUBSCRIPTION,
    USP_ROS_TIMER,
    USP_ROS_SERVICE,
    USP_ROS_SUBSCRIPTION_OBJECT, /* the client library's, of which a handle may have two */
    USP_ROS_SUBSCRIPTION_CALLBACK,
    USP_ROS_TIMER_CALLBACK,
    USP_ROS_SERVICE_CALLBACK,
    USP_ROS_TIMER_NODE,
    USP_ROS_SYMBOL
} usp_ros_init;

/* What a thread of ROS 2 does. "Within" is within one process. */
typedef enum usp_ros_step {
    USP_ROS_CALL,   /* CALLBACK */
    USP_ROS_RETURN, /* CALLBACK */
    USP_ROS_WAIT,   /* an executor, for work */
    USP_ROS_CHOOSE,
    USP_ROS_EXECUTE,
    USP_ROS_PREPARE,        /* MESSAGE; the client library begins to publish */
    USP_ROS_PUBLISH,        /* HANDLE, MESSAGE */
    USP_ROS_SEND,           /* MESSAGE, and perhaps STAMP; the middleware has it */
    USP_ROS_COPY,           /* MESSAGE, MESSAGE_COPY */
    USP_ROS_STAMP,          /* STAMP, and perhaps MESSAGE */
    USP_ROS_ARRIVE,         /* STAMP */
    USP_ROS_TAKE,           /* MIDDLEWARE_HANDLE, STAMP, TAKEN */
    USP_ROS_DISPATCH,       /* CALLBACK, STAMP */
    USP_ROS_PUBLISH_WITHIN, /* HANDLE, MESSAGE */
    USP_ROS_COPY_WITHIN,    /* MESSAGE_COPY */
    USP_ROS_ENQUEUE,        /* OBJECT, QUEUE_INDEX */
    USP_ROS_DEQUEUE,        /* likewise */
    USP_ROS_DISPATCH_WITHIN /* CALLBACK, MESSAGE */
} usp_ros_step;

/* The values of USP_AS_REQUEST_BITS. */
enum {
    USP_REQUEST_WRITES = 1,
    USP_REQUEST_DISCARDS = 2,
    USP_REQUEST_READS = 4,
    USP_REQUEST_FLUSHES = 1 << 8 | 1 << 10
};

/* A role is filled only by a field of its type: an integer, then a text, then any. */
typedef enum usp_event_role {
    USP_NO_ROLE,

    /* Any event may have these; see usp_context_field(). */
    USP_AS_CONTEXT_CPU,
    USP_AS_CONTEXT_TID,
    USP_AS_CONTEXT_PID,
    USP_AS_CONTEXT_INNER_TID, /* as the thread's PID namespace knows it */
    USP_AS_CONTEXT_INNER_PID,
    USP_AS_CONTEXT_NAME_SPACE,
    USP_AS_CONTEXT_PTHREAD,
    USP_AS_CONTEXT_IP,
    USP_AS_CONTEXT_FLAGS,
    USP_AS_PACKET_CPU,
    USP_AS_PACKET_TID,
    USP_AS_PAYLOAD_TID,
    USP_AS_TIME, /* in nanoseconds, in a trace with no clock */

    USP_AS_TID, /* of the thread that the event is about */
    USP_AS_PID,
    USP_AS_OLD_TID,
    USP_AS_STATUS,
    USP_AS_PREV_TID,
    USP_AS_PREV_STATE,
    USP_AS_PREEMPTED, /* where that is all that a switch tells of the state */
    USP_AS_PREV_PRIORITY,
    USP_AS_NEXT_TID,
    USP_AS_NEXT_PRIORITY,
    USP_AS_PRIORITY,
    USP_AS_SWITCH_CPU,
    USP_AS_PARENT_TID,
    USP_AS_PARENT_PID,
    USP_AS_CHILD_TID,
    USP_AS_CHILD_PID,
    USP_AS_RUNTIME,
    USP_AS_DELAY,
    USP_AS_BEFORE,
    USP_AS_AFTER,

    USP_AS_SYSCALL_NUMBER,
    USP_AS_RESULT,
    USP_AS_ARGUMENT_0,
    USP_AS_ARGUMENT_1,
    USP_AS_ARGUMENT_2,
    USP_AS_ARGUMENT_3,
    USP_AS_ARGUMENT_4,
    USP_AS_ARGUMENT_5,
    USP_AS_FD,
    USP_AS_SECOND_ARGUMENT, /* another descriptor, or fcntl's command */
    USP_AS_FLAGS,
    USP_AS_FIRST_NEW_FD, /* of a pipe or a socket pair */
    USP_AS_SECOND_NEW_FD,
    USP_AS_FILE_TABLE,
    USP_AS_LOCK, /* its address, also as a futex call's argument */
    USP_AS_FUTEX_OPERATION,
    USP_AS_FUTEX_VALUE,
    USP_AS_CLONE_FLAGS,
    USP_AS_EXIT_CODE,
    USP_AS_SIGNAL,
    USP_AS_HANDLER, /* 0 for the signal's default action */

    USP_AS_IRQ_NUMBER,
    USP_AS_DEVICE,
    USP_AS_SECTOR,
    USP_AS_SECTOR_COUNT,
    USP_AS_REQUEST_BITS,
    USP_AS_ERROR,
    USP_AS_PACKET_BUFFER, /* the address of a network packet in the kernel */

    USP_AS_FUNCTION,
    USP_AS_CALL_SITE,
    USP_AS_CALL_DEPTH,
    USP_AS_CALL_DURATION,
    USP_AS_SAMPLED_ADDRESS,
    USP_AS_KERNEL_FRAMES, /* how many at the start of the call chain */
    USP_AS_MARKER_PID,
    USP_AS_MARKER_VALUE,
    USP_AS_BLOCK,
    USP_AS_OLD_BLOCK,
    USP_AS_SIZE,
    USP_AS_ELEMENT_COUNT,
    USP_AS_FAILURE, /* not 0 if what was asked for failed */
    USP_AS_CALLEE,
    USP_AS_BASE,
    USP_AS_MAPPED_SIZE,
    USP_AS_IS_PIC,

    USP_AS_HANDLE,
    USP_AS_MIDDLEWARE_HANDLE,
    USP_AS_NODE,
    USP_AS_OBJECT,
    USP_AS_CALLBACK,
    USP_AS_PERIOD,
    USP_AS_QUEUE_DEPTH,
    USP_AS_QUEUE_INDEX,
    USP_AS_MESSAGE, /* its address */
    USP_AS_MESSAGE_COPY,
    USP_AS_STAMP, /* the sender's wall clock, by which a receiver knows a message */
    USP_AS_TAKEN,
    USP_AS_LONGEST_WAIT,
    USP_AS_FIRST_TOLD, /* when what the event repeats has happened */

    USP_AS_CORE, /* its number, or else that of its trace source */
    USP_AS_COMPARATOR,
    USP_AS_WATCHED_VALUE,
    USP_AS_WATCHED_BITS,

    USP_FIRST_TEXT_ROLE,
    USP_AS_CONTEXT_NAME = USP_FIRST_TEXT_ROLE,
    USP_AS_PACKET_NAME,
    USP_AS_PAYLOAD_NAME,
    USP_AS_NAME,
    USP_AS_DUMPED_NAME,
    USP_AS_PREV_NAME,
    USP_AS_NEXT_NAME,
    USP_AS_PARENT_NAME,
    USP_AS_CHILD_NAME,
    USP_AS_PATH,
    USP_AS_IRQ_NAME,
    USP_AS_ACTION,
    USP_AS_FUNCTION_NAME,
    USP_AS_COUNTER, /* that gave a sample */
    USP_AS_MARKER_NAME,
    USP_AS_DISK_NAME,
    USP_AS_INTERFACE,       /* of the network */
    USP_AS_REQUEST_LETTERS, /* blktrace's */
    USP_AS_BINARY,
    USP_AS_OLD_BINARY, /* its path, in a layout whose sizes are only rough */
    USP_AS_NODE_SPACE,

    USP_FIRST_UNTYPED_ROLE,
    USP_AS_BUILD_ID = USP_FIRST_UNTYPED_ROLE,
    USP_AS_CALL_CHAIN, /* addresses, the innermost first */

    USP_EVENT_ROLE_COUNT
} usp_event_role;

/* What a trace may lack. */
typedef enum usp_advice_topic {
    USP_NO_ADVICE,
    USP_RECORD_SWITCHES,
    USP_RECORD_SCHEDULER,
    USP_RECORD_WAKEUPS,
    USP_RECORD_CAUSES, /* all that a critical path uses */
    USP_RECORD_ALL_TASKS,
    USP_RECORD_SYSCALLS,
    USP_RECORD_KERNEL_THREADS,
    USP_RECORD_LOCKS,
    USP_RECORD_PRIORITIES,
    USP_RECORD_LIVES, /* forks, exits and what tells their status */
    USP_RECORD_CLONES,
    USP_RECORD_INTERRUPTS,
    USP_RECORD_IO,
    USP_RECORD_OPEN_FILES,
    USP_RECORD_SEGMENTS,
    USP_RECORD_FUNCTIONS,
    USP_RECORD_MAPPINGS,
    USP_RECORD_ALLOCATIONS,
    USP_RECORD_FREES,
    USP_RECORD_ALLOCATORS,
    USP_RECORD_PROCESSES,
    USP_RECORD_USER_THREADS,
    USP_RECORD_NAME_SPACES,
    USP_RECORD_ROS_NODES,
    USP_RECORD_ROS_EXECUTORS,
    USP_RECORD_OWN_EVENTS,
    USP_RECORD_OTHER_EVENTS,
    USP_ADVICE_COUNT
} usp_advice_topic;

#endif
