/* The program that the CoreSight benchmark traces: the C library's formatting, parsing, regular
 * expressions, sorting and trees, over data that never repeats. */
#include <regex.h>
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORDS 2000
#define RECORD_SIZE 64

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(void)
{
    static char records[RECORDS][RECORD_SIZE];
    regex_t pattern;
    if (regcomp(&pattern, "([0-9]+)\\.([0-9]*[13579]) [a-f]+", REG_EXTENDED) != 0)
        return 1;
    double sum = 0;
    for (size_t i = 0; i < RECORDS; i++) {
        double number = (double)next_random() / (double)(next_random() % 9999 + 1);
        int digits = (int)(next_random() % 9);
        snprintf(records[i], RECORD_SIZE, "%.*f %x", digits, number, (unsigned)next_random());
        regmatch_t parts[3];
        if (regexec(&pattern, records[i], 3, parts, 0) == 0)
            sum += strtod(records[i], NULL);
    }
    qsort(records, RECORDS, RECORD_SIZE, compare);
    void *tree = NULL;
    for (size_t i = 0; i < RECORDS; i++)
        if (!tsearch(records[next_random() % RECORDS], &tree, compare))
            return 1;
    return sum > 0 ? 0 : 1;
}
