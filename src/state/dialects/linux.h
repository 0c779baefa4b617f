/* The fields that keep the kernel's own names in every tracer of Linux, for a dialect's `fields`.
 */
#ifndef USP_STATE_DIALECTS_LINUX_H
#define USP_STATE_DIALECTS_LINUX_H

/* clang-format off */
#define USP_LINUX_FIELDS                                                                           \
    [USP_AS_NAME] = "fields.comm",                                                                 \
    [USP_AS_PREV_NAME] = "fields.prev_comm",                                                       \
    [USP_AS_PREV_STATE] = "fields.prev_state",                                                     \
    [USP_AS_PREV_PRIORITY] = "fields.prev_prio",                                                   \
    [USP_AS_NEXT_NAME] = "fields.next_comm",                                                       \
    [USP_AS_NEXT_PRIORITY] = "fields.next_prio",                                                   \
    [USP_AS_PARENT_NAME] = "fields.parent_comm",                                                   \
    [USP_AS_CHILD_NAME] = "fields.child_comm",                                                     \
    [USP_AS_RUNTIME] = "fields.runtime",                                                           \
    [USP_AS_DELAY] = "fields.delay",                                                               \
    [USP_AS_BEFORE] = "fields.orig_cpu fields.oldprio",                                            \
    [USP_AS_AFTER] = "fields.dest_cpu fields.newprio",                                             \
    [USP_AS_SYSCALL_NUMBER] = "fields.id",                                                         \
    [USP_AS_RESULT] = "fields.ret",                                                                \
    [USP_AS_ARGUMENT_0] = "fields.args[0]",                                                        \
    [USP_AS_ARGUMENT_1] = "fields.args[1]",                                                        \
    [USP_AS_ARGUMENT_2] = "fields.args[2]",                                                        \
    [USP_AS_ARGUMENT_3] = "fields.args[3]",                                                        \
    [USP_AS_ARGUMENT_4] = "fields.args[4]",                                                        \
    [USP_AS_ARGUMENT_5] = "fields.args[5]",                                                        \
    [USP_AS_FD] = "fields.fd fields.fildes fields.oldfd fields.fd_in fields.in_fd fields.dfd",     \
    [USP_AS_SECOND_ARGUMENT] = "fields.fd_out fields.out_fd fields.cmd fields.max_fd",             \
    [USP_AS_FLAGS] = "fields.flags fields.type fields.arg",                                        \
    [USP_AS_PATH] = "fields.filename fields.pathname",                                             \
    [USP_AS_LOCK] = "fields.uaddr fields.mutex fields.args[0]",                                    \
    [USP_AS_FUTEX_OPERATION] = "fields.op fields.args[1]",                                         \
    [USP_AS_FUTEX_VALUE] = "fields.val fields.args[2]",                                            \
    [USP_AS_CLONE_FLAGS] = "fields.clone_flags fields.flags fields.args[0]",                       \
    [USP_AS_EXIT_CODE] = "fields.error_code fields.args[0]",                                       \
    [USP_AS_SIGNAL] = "fields.sig",                                                                \
    [USP_AS_HANDLER] = "fields.sa_handler",                                                        \
    [USP_AS_IRQ_NUMBER] = "fields.irq fields.vec fields.vector",                                   \
    [USP_AS_IRQ_NAME] = "fields.name",                                                             \
    [USP_AS_PACKET_BUFFER] = "fields.skbaddr",                                                     \
    [USP_AS_INTERFACE] = "fields.name",                                                            \
    [USP_AS_DEVICE] = "fields.dev",                                                                \
    [USP_AS_SECTOR] = "fields.sector",                                                             \
    [USP_AS_SECTOR_COUNT] = "fields.nr_sector",                                                    \
    [USP_AS_REQUEST_LETTERS] = "fields.rwbs",                                                      \
    [USP_AS_ERROR] = "fields.error fields.errors"
/* clang-format on */

#endif
