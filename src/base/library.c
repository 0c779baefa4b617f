#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

unspool_status usp_library_load(const char *soname, const char *purpose, const char *const *names,
                                void *functions, unspool_error *error)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    bool is_whole = library != NULL;
    for (size_t i = 0; is_whole && names[i]; i++) {
        void *function = dlsym(library, names[i]);
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
        is_whole = function != NULL;
    }
    unspool_status status = UNSPOOL_OK;
    if (!is_whole)
        status = usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE, "%s is needed %s: %s",
                          soname, purpose, dlerror());
    if (library)
        dlclose(library);
    return status;
}
