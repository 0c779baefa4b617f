/* What processes.c learns of each thread, and how that becomes a tree of processes. */
#ifndef USP_ANALYSES_PROCESSES_FAMILIES_H
#define USP_ANALYSES_PROCESSES_FAMILIES_H

#include "engine/analysis.h"
#include "state/open_syscalls.h"

typedef enum usp_life_kind {
    USP_KIND_UNKNOWN,
    USP_KIND_PROCESS,
    USP_KIND_THREAD
} usp_life_kind;

/* A signal or an exit code. */
typedef struct usp_life_event {
    int64_t time;
    int value;
    bool happened;
} usp_life_event;

/* What the trace tells of one thread. Its process may be told late, so rows are made at the end. */
typedef struct usp_thread_life {
    usp_thread *parent, *reaper; /* or NULL */
    struct usp_family *family;
    const char *command;
    usp_life_event exec, exit, reaping;
    usp_life_event exit_call, group_exit_call;
    usp_life_event sent, handled, fatal, killed; /* signals */
    usp_life_kind kind;
    usp_life_kind next_child; /* as its call that makes one tells */
    bool matched;
} usp_thread_life;

typedef struct usp_life_call_fields {
    const unspool_field *clone_flags, *exit_code;
} usp_life_call_fields;

typedef struct usp_processes {
    usp_pass *pass;
    usp_slot slot, process_slot; /* of usp_thread_life; a process's family */
    usp_syscall_listener listener;
    const usp_open_syscalls *calls;
    USP_VECTOR(usp_life_call_fields) classes; /* by index */
    bool tells_group_exits;
    struct usp_family *first_family, *last_family;
    uint64_t unknown_forks;
} usp_processes;

/* The analysis's fill(). `state` is a usp_processes. */
unspool_status usp_fill_processes(void *state, unspool_table *tables);

#endif
