#include "analyses/ros2/dot.h"

#include "analyses/ros2/paths.h"
#include "base/text.h"
#include "table/cell.h"

typedef struct drawing {
    usp_buffer *text;
    const unspool_table_info *info;
    const unspool_cell *row;
    usp_name_map written; /* the statements so far */
    usp_buffer statement;
} drawing;

static const unspool_cell *cell(const drawing *graph, const char *column)
{
    return &graph->row[usp_column_index(graph->info, column)];
}

/* A node and a topic may have one name, so an ID begins with its sort. */
static void append_quoted(usp_buffer *text, const char *sort, const char *name)
{
    usp_buffer printable = {0};
    usp_append_printable(&printable, name, strlen(name));
    usp_append_format(text, "\"%s", sort);
    for (const char *at = usp_buffer_string(&printable); *at; at++) {
        if (*at == '"' || *at == '\\')
            usp_append_char(text, '\\');
        if (*at == '&')
            usp_append_string(text, "&amp;");
        else
            usp_append_char(text, *at);
    }
    usp_append_char(text, '"');
    text->failed |= printable.failed;
    usp_buffer_free(&printable);
}

/* Several rows may give the same statement. */
static void end_statement(drawing *graph)
{
    usp_buffer *statement = &graph->statement;
    graph->text->failed |= statement->failed;
    if (!statement->failed &&
        !usp_name_map_get(&graph->written, statement->data, statement->size)) {
        usp_append_format(graph->text, "    %s;\n", usp_buffer_string(statement));
        graph->text->failed |=
            !usp_name_map_put(&graph->written, statement->data, statement->size, graph);
    }
    statement->size = 0;
}

static void add_vertex(drawing *graph, const char *sort, const char *name, const char *shape)
{
    append_quoted(&graph->statement, sort, name);
    usp_append_format(&graph->statement, " [shape=%s, label=", shape);
    append_quoted(&graph->statement, "", name);
    usp_append_char(&graph->statement, ']');
    end_statement(graph);
}

static void begin_edge(drawing *graph, const char *from_sort, const char *from, const char *to_sort,
                       const char *to)
{
    append_quoted(&graph->statement, from_sort, from);
    usp_append_string(&graph->statement, " -> ");
    append_quoted(&graph->statement, to_sort, to);
    usp_append_string(&graph->statement, " [label=\"");
}

static void add_figure(drawing *graph, const char *column, unspool_unit unit, const char *words)
{
    const unspool_cell *figure = cell(graph, column);
    if (figure->kind == UNSPOOL_CELL_NULL || (unit == UNSPOOL_UNIT_COUNT && !figure->as.i))
        return;
    usp_append_cell(&graph->statement, figure, unit);
    usp_append_format(&graph->statement, " %s\\n", words);
}

static void end_edge(drawing *graph)
{
    usp_append_string(&graph->statement, "\"]");
    end_statement(graph);
}

static void add_row(drawing *graph)
{
    const char *topic = cell(graph, "topic")->as.text;
    const unspool_cell *from = cell(graph, "publisher"), *to = cell(graph, "subscriber");
    if (ros_is_housekeeping(topic))
        return;
    add_vertex(graph, "topic ", topic, "box");
    if (from->kind == UNSPOOL_CELL_TEXT) {
        add_vertex(graph, "node ", from->as.text, "ellipse");
        begin_edge(graph, "node ", from->as.text, "topic ", topic);
        add_figure(graph, "hz", UNSPOOL_UNIT_NONE, "Hz");
        end_edge(graph);
    }
    if (to->kind == UNSPOOL_CELL_TEXT) {
        add_vertex(graph, "node ", to->as.text, "ellipse");
        begin_edge(graph, "topic ", topic, "node ", to->as.text);
        add_figure(graph, "mean_ns", UNSPOOL_UNIT_DURATION, "mean");
        add_figure(graph, "max_ns", UNSPOOL_UNIT_DURATION, "max");
        add_figure(graph, "dropped", UNSPOOL_UNIT_COUNT, "dropped");
        end_edge(graph);
    }
}

static unspool_status write_dot(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = unspool_results_table(results, "topics");
    drawing graph = {&out->text, table->info};
    usp_append_string(graph.text, "digraph ros2 {\n    rankdir=LR;\n");
    for (size_t i = 0; i < usp_rows_to_write(out, table); i++) {
        graph.row = unspool_table_row(table, i);
        add_row(&graph);
    }
    usp_append_string(graph.text, "}\n");
    usp_name_map_free(&graph.written);
    usp_buffer_free(&graph.statement);
    return graph.text->failed ? usp_fail_memory(out->error) : UNSPOOL_OK;
}

const usp_format ros_dot_format = {
    {"dot", "the graph of nodes and topics for Graphviz, with rates and latencies", "topics"},
    write_dot};
