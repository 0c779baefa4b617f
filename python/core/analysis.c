/* What the analyses declare, running one for all its tables, and comparing two runs. */
#include "core.h"

#include <unspool/compare.h>

#define RESULTS_CAPSULE "unspool.results"

static PyObject *list_columns(const unspool_table_info *table)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < table->column_count; i++)
        core_append(&list,
                    Py_BuildValue("si", table->columns[i].name, (int)table->columns[i].kind));
    return list;
}

static PyObject *list_tables(const unspool_analysis_info *analysis)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < analysis->table_count; i++) {
        const unspool_table_info *table = analysis->tables[i];
        core_append(&list, Py_BuildValue("sNNN", table->name, list_columns(table),
                                         PyBool_FromLong(table->streamed),
                                         PyBool_FromLong(table->worst_cases)));
    }
    return list;
}

static PyObject *list_parameters(const unspool_analysis_info *analysis)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < analysis->parameter_count; i++)
        core_append(&list, Py_BuildValue("sN", analysis->parameters[i]->name,
                                         PyBool_FromLong(analysis->parameters[i]->repeats)));
    return list;
}

PyObject *core_analyses(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    PyObject *list = PyList_New(0);
    const unspool_analysis_info *analysis;
    for (size_t i = 0; list && (analysis = unspool_analysis_at(i)); i++)
        core_append(&list, Py_BuildValue("sNN", analysis->name, list_tables(analysis),
                                         list_parameters(analysis)));
    return list;
}

bool core_analysis_init(unspool_analysis_options *options, PyObject *arguments)
{
    const char **texts = core_strings(arguments);
    size_t count = (size_t)PyTuple_GET_SIZE(arguments) / 2;
    unspool_argument *pairs = texts ? PyMem_Calloc(count + 1, sizeof *pairs) : NULL;
    if (texts && !pairs)
        PyErr_NoMemory();
    for (size_t i = 0; pairs && i < count; i++)
        pairs[i] = (unspool_argument){texts[2 * i], texts[2 * i + 1]};
    PyMem_Free(texts);
    options->arguments = pairs;
    options->argument_count = count;
    return pairs;
}

void core_analysis_clear(unspool_analysis_options *options)
{
    PyMem_Free((void *)options->arguments);
}

const unspool_results *core_results(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, RESULTS_CAPSULE);
}

static void free_results(PyObject *capsule)
{
    unspool_results_free(PyCapsule_GetPointer(capsule, RESULTS_CAPSULE));
}

PyObject *core_analyze(PyObject *trace, PyObject *arguments)
{
    const char *name;
    PyObject *request, *given;
    unsigned long long worst;
    unspool_analysis_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "szO!KO!", &name, &options.table, &PyTuple_Type, &request,
                          &worst, &PyTuple_Type, &given))
        return NULL;
    options.worst = (size_t)worst;
    core_job job;
    PyObject *capsule = NULL;
    if (core_job_init(&job, request) && core_analysis_init(&options, given)) {
        unspool_results *results = NULL;
        unspool_error error;
        PyThreadState *thread = PyEval_SaveThread();
        unspool_status status = unspool_analyze(((core_trace *)trace)->trace, name, &job.selection,
                                                &options, &results, &error);
        PyEval_RestoreThread(thread);
        if (core_job_check(&job, status, &error))
            capsule = PyCapsule_New(results, RESULTS_CAPSULE, free_results);
        if (!capsule)
            unspool_results_free(results);
    }
    core_analysis_clear(&options);
    core_job_clear(&job);
    return capsule;
}

typedef struct side {
    core_job job;
    unspool_analysis_options options;
    unspool_run_options run;
} side;

/* Clear it whatever the result. */
static bool side_init(side *each, PyObject *trace, PyObject *request, PyObject *given)
{
    each->options.size = sizeof each->options;
    each->run = (unspool_run_options){sizeof each->run, ((core_trace *)trace)->trace,
                                      &each->job.selection, &each->options};
    return core_job_init(&each->job, request) && core_analysis_init(&each->options, given);
}

static void side_clear(side *each)
{
    core_analysis_clear(&each->options);
    core_job_clear(&each->job);
}

PyObject *core_compare(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    PyObject *traces[2], *requests[2], *given, *measures;
    int has_fail_over;
    unsigned long long ignore_under;
    unspool_compare_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "sO!O!O!O!O!zO!pdK", &name, &core_trace_type, &traces[0],
                          &PyTuple_Type, &requests[0], &core_trace_type, &traces[1], &PyTuple_Type,
                          &requests[1], &PyTuple_Type, &given, &options.table, &PyTuple_Type,
                          &measures, &has_fail_over, &options.fail_over, &ignore_under))
        return NULL;
    options.has_fail_over = has_fail_over;
    options.ignore_under = ignore_under;
    options.measures = core_strings(measures);
    options.measure_count = (size_t)PyTuple_GET_SIZE(measures);
    side before = {0}, after = {0};
    PyObject *capsule = NULL;
    if (options.measures && side_init(&before, traces[0], requests[0], given) &&
        side_init(&after, traces[1], requests[1], given)) {
        unspool_results *results;
        unspool_error error;
        PyThreadState *thread = PyEval_SaveThread();
        unspool_status status =
            unspool_compare(name, &before.run, &after.run, &options, &results, &error);
        PyEval_RestoreThread(thread);
        if (core_job_check(&before.job, UNSPOOL_OK, &error) &&
            core_job_check(&after.job, status, &error))
            capsule = PyCapsule_New(results, RESULTS_CAPSULE, free_results);
        if (!capsule)
            unspool_results_free(results);
    }
    side_clear(&before);
    side_clear(&after);
    PyMem_Free((void *)options.measures);
    return capsule;
}
