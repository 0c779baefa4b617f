#include "table/sink.h"

int usp_write_to_buffer(void *buffer, const void *bytes, size_t size)
{
    usp_append(buffer, bytes, size);
    return 0;
}

unspool_status usp_write_buffer(usp_buffer *buffer, unspool_write_fn *write, void *context,
                                unspool_error *error)
{
    if (buffer->failed)
        return usp_fail_memory(error);
    int failure = buffer->size ? write(context, buffer->data, buffer->size) : 0;
    buffer->size = 0;
    return failure ? usp_fail_system(error, failure, NULL, "write the output") : UNSPOOL_OK;
}
