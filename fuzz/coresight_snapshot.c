/* The snapshot reader. Form feeds part the input into snapshot.ini and the files "a" to "e". */
#include <string.h>

#include "drain.h"

static const char *const names[] = {"snapshot.ini", "a", "b", "c", "d", "e"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The input must not name a file outside its folder. */
    if (memchr(data, '/', size) || memchr(data, '\\', size))
        return 0;
    char folder[] = "/tmp/unspool-fuzz-XXXXXX", paths[USP_COUNT(names)][64];
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < USP_COUNT(names); i++) {
        const uint8_t *end = memchr(data, '\f', size);
        size_t part = end ? (size_t)(end - data) : size;
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        FILE *file = fopen(paths[i], "wbe");
        if (!file || fwrite(data, 1, part, file) != part || fclose(file) != 0)
            abort();
        data += part + !!end;
        size -= part + !!end;
    }
    drain(folder, NULL);
    for (size_t i = 0; i < USP_COUNT(names); i++)
        unlink(paths[i]);
    rmdir(folder);
    return 0;
}
