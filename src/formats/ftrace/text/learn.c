/* What trace.dat states and the text only shows: the names of threads, and how the machine numbers
 * its system calls. */
#include "formats/ftrace/text/text.h"

#define MOST_NAMED_THREADS (1 << 20)

static bool learn_name(ft_text *text, uint64_t tid, ft_slice comm)
{
    char *known = usp_map_get(&text->names.commands, tid);
    size_t size = USP_MIN(ft_size(comm), TP_COMM_BYTES);
    if (!size || *comm.at == '<' || (!known && text->names.commands.count == MOST_NAMED_THREADS))
        return true;
    if (!known && !((known = usp_arena_alloc(&text->base.arena, 1, TP_COMM_BYTES + 1)) &&
                    usp_map_put(&text->names.commands, tid, known)))
        return false;
    *(char *)mempcpy(known, comm.at, size) = '\0';
    return true;
}

/* The call inside which a thread forks or executes a program tells the numbering. So do x86's
 * interrupt vectors, if a call's arguments show that registers have 64 bits. */
static const char *learn_numbering(ft_text *text, ft_text_stream *stream, const ft_line *line)
{
    const ft_value *first = &line->values[line->context_count];
    uint64_t tid = line->values[0].number;
    if (strcmp(line->name, "sys_enter") == 0 && line->count == line->context_count + 2) {
        stream->caller = tid;
        stream->call = first->number;
        text->has_wide_arguments |=
            first[1].kind == FT_ARGUMENTS && line->arguments[1] > UINT32_MAX;
    } else if (strcmp(line->name, "sys_exit") == 0) {
        stream->call = 0;
    } else if (strcmp(line->name, "local_timer_entry") == 0) {
        text->has_vectors = true;
    } else if (stream->caller == tid && (strcmp(line->name, "sched_process_fork") == 0 ||
                                         strcmp(line->name, "sched_process_exec") == 0)) {
        if (stream->call >= 56 && stream->call <= 59) /* clone, fork, vfork, execve */
            return "x86_64";
        if (stream->call == 220 || stream->call == 221) /* clone, execve */
            return "generic";
    }
    return text->has_vectors && text->has_wide_arguments ? "x86_64" : NULL;
}

bool ft_learn_facts(ft_text *text, ft_text_stream *stream, const ft_line *line)
{
    if (!line->has_tid)
        return true;
    /* Other threads may be reading a live source's environment. */
    if (!text->knows_numbering && !usp_source_has(&text->base.source, USP_CAN_FOLLOW)) {
        const char *numbering = learn_numbering(text, stream, line);
        ft_source_set_env(&text->base, "syscall_numbering", numbering);
        text->knows_numbering = numbering;
    }
    return learn_name(text, line->values[0].number, line->values[1].text);
}
