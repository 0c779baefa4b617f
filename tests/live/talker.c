/* A traced program. For each line "KIND COUNT" that it reads it emits that many events, and then
 * answers with an empty line. The kinds are tracef, tracelog and leak; "cpu N" moves it there. */
#include <lttng/tracef.h>
#include <lttng/tracelog.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile leaked;

static void move_to(long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void emit(const char *kind)
{
    static int serial;
    if (strcmp(kind, "tracef") == 0)
        lttng_ust_tracef("%d", serial++);
    else if (strcmp(kind, "tracelog") == 0)
        lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING, "%d", serial++);
    else
        leaked = malloc(12345);
}

int main(void)
{
    for (char line[64], *rest; fgets(line, sizeof line, stdin);) {
        const char *kind = strtok_r(line, " ", &rest);
        long number = strtol(rest, NULL, 10);
        if (strcmp(kind, "cpu") == 0)
            move_to(number);
        else
            while (number--)
                emit(kind);
        puts("");
        fflush(stdout);
    }
    return 0;
}
