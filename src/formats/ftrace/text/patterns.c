/* The events whose text is not plain `name=value`, or has names that may hold anything. */
#include "formats/ftrace/text/line.h"

#define MOST_COMM_BYTES 32
#define MINOR_BITS 20

/* In a pattern's text, each of these is a field:
 *
 *     %d  a decimal number       %c  a thread's name     %v  a device, "MAJOR,MINOR"
 *     %x  a hexadecimal one      %w  a word              %a  a system call's arguments
 *     %r  a handler's result     %s  any text            %t  a thread's state; %T as trace-cmd's
 *
 * %_ is any text that is no field. A pattern has one of %s and %_ at most, but for one at its end.
 */
typedef struct pattern {
    const char *event; /* a last `*` stands for any ending */
    const char *text, *names;
} pattern;

#define SWITCH_NAMES "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"

static const pattern patterns[] = {
    {"sys_enter", "NR %d (%a)", "id args"},
    {"sys_exit", "NR %d = %d", "id ret"},
    {"sys_exit_*", "0x%x", "ret"},
    {"sched_switch",
     "prev_comm=%c prev_pid=%d prev_prio=%d prev_state=%t ==> next_comm=%c next_pid=%d "
     "next_prio=%d",
     SWITCH_NAMES},
    {"sched_switch", "%c:%d [%d] %T ==> %c:%d [%d]", SWITCH_NAMES},
    {"sched_wak*", "comm=%c pid=%d prio=%d target_cpu=%d", "comm pid prio target_cpu"},
    {"sched_wak*", "%c:%d [%d] CPU:%d", "comm pid prio target_cpu"},
    {"sched_wak*", "%c:%d [%d] success=%d CPU:%d", "comm pid prio success target_cpu"},
    {"sched_wak*", "%c:%d [%d]<CANT FIND FIELD success> CPU:%d", "comm pid prio target_cpu"},
    {"sched_process_fork", "comm=%c pid=%d child_comm=%c child_pid=%d",
     "parent_comm parent_pid child_comm child_pid"},
    {"sched_process_exec", "filename=%s pid=%d old_pid=%d", "filename pid old_pid"},
    {"task_newtask", "pid=%d comm=%c clone_flags=%x oom_score_adj=%d",
     "pid comm clone_flags oom_score_adj"},
    {"irq_handler_entry", "irq=%d name=%s", "irq name"},
    {"irq_handler_exit", "irq=%d ret=%r", "irq ret"},
    {"softirq_*", "vec=%d [action=%_]", "vec"},
    {"hrtimer_expire_entry", "hrtimer=%x function=%s now=%d", "hrtimer function now"},
    {"hrtimer_expire_entry", "hrtimer=%x now=%d function=%s", "hrtimer now function"},
    {"hrtimer_*", "hrtimer=%x", "hrtimer"},
    {"block_rq_complete", "%v %w (%s) %d + %d [%d]", "dev rwbs cmd sector nr_sector error"},
    {"block_rq_complete", "%v %w (%s) %d + %d %w [%d]",
     "dev rwbs cmd sector nr_sector ioprio error"},
    {"block_rq_*", "%v %w %d (%s) %d + %d [%c]", "dev rwbs bytes cmd sector nr_sector comm"},
    {"block_rq_*", "%v %w %d (%s) %d + %d %w [%c]",
     "dev rwbs bytes cmd sector nr_sector ioprio comm"},
    {"block_rq_*", "%v %w (%s) %d + %d [%d]", "dev rwbs cmd sector nr_sector error"},
    {"block_rq_*", "%v %w (%s) %d + %d %w [%d]", "dev rwbs cmd sector nr_sector ioprio error"},
    {"block_bio_complete", "%v %w %d + %d [%d]", "dev rwbs sector nr_sector error"},
    {"block_*", "%v %w %d + %d [%c]", "dev rwbs sector nr_sector comm"},
    {"net_dev_queue", "dev=%w skbaddr=%x len=%d", "name skbaddr len"},
    {"netif_receive_skb", "dev=%w skbaddr=%x len=%d", "name skbaddr len"},
    {"workqueue_execute_*", "work struct %x: function %s", "work function"},
    {"workqueue_*", "work struct %x", "work"},
    {"contention_begin", "%x (flags=%s)", "lock_addr flags"},
    {"contention_end", "%x (ret=%d)", "lock_addr ret"},
};

/* Gives the bits that Linux has had since 4.14. trace-cmd's letters are an older kernel's for the
 * same bits, so its W is I, and its x is P. */
static bool take_state(ft_slice *text, bool is_trace_cmd, uint64_t *state)
{
    static const char letters[] = "SDTtXZPI+";
    enum {
        BLOCKED = 2,
        IDLE = 128
    };
    ft_slice word = ft_take_until(text, ' ');
    *state = 0;
    for (const char *at = word.at; at < word.end; at++) {
        int letter = *at == 'x' ? (is_trace_cmd ? 'P' : 'X') : *at;
        letter = letter == 'W' && ft_size(word) == 1 ? 'I' : letter;
        const char *found = letter ? strchr(letters, letter) : NULL;
        if (found)
            *state |= (uint64_t)1 << (found - letters);
        else if (letter == 'N')
            *state = (*state & ~(uint64_t)BLOCKED) | IDLE;
        else if (!letter || !strchr("R|KW", letter))
            return false;
    }
    return ft_size(word);
}

static bool take_number(ft_slice *text, char code, ft_line *line, ft_value *value)
{
    uint64_t minor;
    value->kind = code == 'x' ? FT_HEXADECIMAL : FT_SIGNED;
    switch (code) {
    case 'd':
        if (ft_take_signed(text, &value->number))
            return true;
        value->kind = FT_UNSIGNED;
        return ft_take_decimal(text, &value->number);
    case 'x':
        /* What a system call returns is negative for an error. */
        value->kind = strncmp(line->name, "sys_exit_", 9) == 0 ? FT_SIGNED : FT_HEXADECIMAL;
        return ft_take_hexadecimal(text, &value->number);
    case 'r':
        value->number = ft_take(text, "handled");
        return value->number || ft_take(text, "unhandled");
    case 'v':
        if (!ft_take_decimal(text, &value->number) || !ft_take(text, ",") ||
            !ft_take_decimal(text, &minor))
            return false;
        value->number = value->number << MINOR_BITS | minor;
        return true;
    case 'a':
        value->kind = FT_ARGUMENTS;
        for (size_t i = 0; i < FT_SYSCALL_ARGUMENTS; i++)
            if ((i && !ft_take(text, ", ")) || !ft_take_hexadecimal(text, &line->arguments[i]))
                return false;
        return true;
    default:
        return take_state(text, code == 'T', &value->number);
    }
}

static bool match(const char *wanted, ft_slice text, ft_line *line, ft_value *value);

/* Takes the shortest text after which the rest matches. */
static bool match_text(const char *wanted, char code, ft_slice text, ft_line *line, ft_value *value)
{
    const char *limit = text.at + USP_MIN(ft_size(text), code == 'c' ? MOST_COMM_BYTES : SIZE_MAX);
    for (const char *end = *wanted ? text.at : text.end; end <= limit; end++) {
        bool may_end = end == text.end ? !*wanted : *end == *wanted;
        if (may_end && match(wanted, (ft_slice){end, text.end}, line, value + (code != '_'))) {
            if (code != '_')
                *value = (ft_value){.kind = FT_STRING, .text = {text.at, end}};
            return true;
        }
    }
    return false;
}

static bool match(const char *wanted, ft_slice text, ft_line *line, ft_value *value)
{
    for (; *wanted; wanted++) {
        if (*wanted != '%') {
            if (text.at == text.end || *text.at++ != *wanted)
                return false;
            continue;
        }
        char code = *++wanted;
        if (code == 'c' || code == 's' || code == '_')
            return match_text(wanted + 1, code, text, line, value);
        if (code == 'w')
            *value = (ft_value){.kind = FT_STRING, .text = ft_take_until(&text, ' ')};
        else if (!take_number(&text, code, line, value))
            return false;
        value++;
    }
    return text.at == text.end;
}

static bool is_for(const pattern *candidate, const char *name)
{
    const char *wanted = candidate->event;
    for (; *wanted && *wanted == *name; wanted++)
        name++;
    return *wanted == '*' || *wanted == *name;
}

bool ft_match_patterns(ft_slice text, ft_line *line)
{
    for (size_t i = 0; i < USP_COUNT(patterns); i++) {
        if (!is_for(&patterns[i], line->name) ||
            !match(patterns[i].text, text, line, &line->values[line->count]))
            continue;
        for (ft_slice names = ft_slice_of(patterns[i].names); ft_size(names); ft_take(&names, " "))
            line->values[line->count++].name = ft_take_until(&names, ' ');
        return true;
    }
    return false;
}
