/* unspool metadata */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unspool/summary.h>

#include "framework.h"

#define SIGNATURE "/* CTF 1.8"

static const char *output_path;

static int write_safely(void *context, const void *text, size_t size)
{
    if (!cli_output_is_terminal())
        return cli_write(context, text, size);
    unspool_error error;
    if (unspool_write_printable(text, size, cli_write, context, &error) == UNSPOOL_OK)
        return 0;
    return error.system_error ? error.system_error : ENOMEM;
}

/* As babeltrace2 does, adds a line end, and to TSDL the first line that a plain file must have. */
static int write_text(void *context, const void *text, size_t size)
{
    static const char first_line[] = SIGNATURE " */\n\n";
    bool is_json = size && *(const char *)text == '\x1E';
    bool is_signed = memmem(text, size < 16 ? size : 16, SIGNATURE, strlen(SIGNATURE));
    int error = is_json || is_signed ? 0 : cli_write(context, first_line, strlen(first_line));
    if (!error)
        error = write_safely(context, text, size);
    return error ? error : cli_write(context, "\n", 1);
}

unspool_status cli_write_metadata(cli_job *job)
{
    size_t count = unspool_source_count(job->trace), written = 0;
    for (size_t i = 0; i < count; i++) {
        const char *text = unspool_source_describe(unspool_source_at(job->trace, i))->metadata;
        if (!text)
            continue;
        if (write_text(NULL, text, strlen(text)))
            return UNSPOOL_ERROR_IO;
        written++;
    }
    if (!written)
        cli_fail("the input has no CTF metadata; 'unspool info' describes it");
    if (written > 1)
        cli_warn("this is the metadata of %zu traces, in the order that 'unspool info' lists them",
                 written);
    return UNSPOOL_OK;
}

/* Whether `path` is one trace's folder or metadata file. */
static bool find_file(const char *path, char file[PATH_MAX])
{
    struct stat about;
    bool is_folder = !stat(path, &about) && S_ISDIR(about.st_mode);
    snprintf(file, PATH_MAX, "%s%s", path, is_folder ? "/metadata" : "");
    return !strcmp(basename(file), "metadata") && !stat(file, &about) && S_ISREG(about.st_mode);
}

static int run(cli_list operands)
{
    cli_job job;
    char file[PATH_MAX];
    cli_warn_unused(CLI_CLOCK_OPTIONS " sysroot", "on metadata");
    /* The text is needed most when an error names one of its lines, so it is not parsed. Only
     * an opened trace can keep an output file off its own files. */
    if (!output_path && operands.count == 1 && find_file(operands.items[0], file)) {
        cli_prepare(&job);
        cli_warn_unused("wait", "on a stored trace");
        return cli_finish(
            &job, unspool_unpack_metadata(file, &job.options, write_text, NULL, &job.error));
    }
    cli_open(&job, operands);
    cli_redirect_output(&job, output_path);
    return cli_finish(&job, cli_write_metadata(&job));
}

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(&output_path),
    {0},
};
static const cli_group group = {.title = "Output", .options = options};

const cli_command cli_metadata_command = {
    .name = "metadata",
    .summary = "print a CTF trace's metadata as text",
    .operands = "TRACE...",
    .description =
        "Given one trace's own folder, and no -o, it prints the text even if that has errors.\n",
    .groups = {&group, &cli_input_group},
    .run = run,
};
