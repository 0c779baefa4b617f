#include "analyses/ros2/paths.h"

#include <stdlib.h>

#define SEPARATOR " > "

const unspool_parameter_info ros_path_parameter = {
    "path", UNSPOOL_PARAMETER_TEXT, "TOPIC,TOPIC...",
    "time this chain of topics, in place of the longest ones", .repeats = true};

static const unspool_column columns[] = {
    USP_TEXT_COLUMN("path", USP_NAME(1)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("mean_ns", USP_MEAN),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_NS_COLUMN("min_ns", UNSPOOL_SHOW_ON_REQUEST | USP_LEAST),
    USP_NS_COLUMN("p50_ns", USP_PERCENTILE(50)),
    USP_NS_COLUMN("p90_ns", UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(90)),
    USP_NS_COLUMN("p99_ns", USP_PERCENTILE(99)),
    USP_COUNT_COLUMN("gaps", UNSPOOL_SHOW_IF_VARIED | USP_NO_MEASURE),
};

const unspool_table_info ros_path_table = USP_TABLE(
    "paths", "From a chain's first publish to its last callback", columns, .order = "-mean_ns");

bool ros_is_housekeeping(const char *topic)
{
    return strcmp(topic, "/rosout") == 0 || strcmp(topic, "/parameter_events") == 0;
}

/* ---- Named paths ---- */

static size_t place_of(const ros_named_path *path, const char *topic)
{
    size_t place = 0;
    while (place < path->topic_count && path->topics[place] != topic)
        place++;
    return place;
}

static unspool_status name_path(usp_pass *pass, ros_named_path *path, const char *list)
{
    path->topics = usp_pass_alloc(pass, (strlen(list) + 1) * sizeof *path->topics);
    for (const char *at = list; path->topics;) {
        at += strspn(at, " ");
        size_t size = strcspn(at, ", ");
        const char *topic = usp_intern(pass, (usp_text){at, size});
        at += size + strspn(at + size, " ");
        if (!topic)
            break;
        if (!size || (*at && *at != ',') || place_of(path, topic) < path->topic_count)
            return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "--path takes different topics between commas, not '%s'", list);
        path->topics[path->topic_count++] = topic;
        path->text = path->text
                         ? usp_arena_format(&pass->arena, "%s" SEPARATOR "%s", path->text, topic)
                         : topic;
        if (!*at++)
            break;
    }
    return usp_pass_status(pass);
}

unspool_status ros_paths_start(ros_paths *paths, usp_pass *pass)
{
    paths->pass = pass;
    for (const usp_argument *given;
         (given = usp_find_argument(&pass->arguments, "path", paths->named_count));) {
        if (paths->named_count == ROS_MAX_NAMED_PATHS)
            return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "--path can be given at most %d times", ROS_MAX_NAMED_PATHS);
        USP_TRY(name_path(pass, &paths->named[paths->named_count++], given->text));
    }
    return UNSPOOL_OK;
}

void ros_paths_free(ros_paths *paths)
{
    for (size_t i = 0; i < paths->chains.count; i++)
        usp_distribution_free(&paths->chains.items[i]->latencies);
    for (size_t i = 0; i < paths->named_count; i++)
        usp_distribution_free(&paths->named[i].latencies);
    free(paths->chains.items);
    usp_map_free(&paths->roots);
}

/* ---- Chains ---- */

static ros_chain *add_chain(ros_paths *paths, ros_chain *shorter, const char *topic)
{
    usp_pass *pass = paths->pass;
    ros_chain *chain = usp_pass_alloc(pass, sizeof *chain);
    if (!chain || !USP_PUSH(&paths->chains, chain) ||
        (!shorter && !usp_map_put(&paths->roots, (uintptr_t)topic, chain))) {
        pass->out_of_memory = true;
        return NULL;
    }
    *chain = (ros_chain){topic, topic, shorter};
    if (shorter) {
        chain->text = usp_arena_format(&pass->arena, "%s" SEPARATOR "%s", shorter->text, topic);
        chain->sibling = shorter->first_longer;
        shorter->first_longer = chain;
    }
    return chain;
}

/* NULL where the chain ends, as it does before a topic repeats. */
static ros_chain *longer_chain(ros_paths *paths, ros_chain *shorter, const char *topic)
{
    for (ros_chain *each = shorter->first_longer; each; each = each->sibling)
        if (each->topic == topic)
            return each;
    for (const ros_chain *each = shorter; each; each = each->shorter)
        if (each->topic == topic)
            return NULL;
    if (paths->chains.count < ROS_MAX_CHAINS)
        return ros_is_housekeeping(topic) || !shorter->text ? NULL
                                                            : add_chain(paths, shorter, topic);
    paths->has_too_many = true;
    return NULL;
}

void ros_extend_lineage(ros_paths *paths, const ros_lineage *cause, const char *topic, int64_t time,
                        ros_lineage *made)
{
    cause = cause && cause->chain ? cause : NULL;
    made->chain = cause ? longer_chain(paths, cause->chain, topic) : NULL;
    made->begin = made->chain ? cause->begin : time;
    if (!made->chain && !(made->chain = usp_map_get(&paths->roots, (uintptr_t)topic)))
        made->chain = add_chain(paths, NULL, topic);
    for (size_t i = 0; i < paths->named_count; i++) {
        const ros_named_path *path = &paths->named[i];
        size_t place = place_of(path, topic);
        bool follows = place && place < path->topic_count && cause &&
                       cause->chain->topic == path->topics[place - 1];
        made->named_begins[i] = !place ? time : follows ? cause->named_begins[i] : UNSPOOL_NO_TIME;
    }
}

static void add_latency(ros_paths *paths, usp_distribution *latencies, int64_t begin, int64_t end)
{
    if (paths->pass->wants_tables)
        paths->pass->out_of_memory |= !usp_distribution_add(latencies, usp_elapsed(begin, end));
}

const char *ros_count_path(ros_paths *paths, const ros_lineage *lineage, int64_t time,
                           int64_t *begin)
{
    ros_chain *chain = lineage->chain;
    const char *text = NULL;
    for (size_t i = paths->named_count; chain && i--;) {
        ros_named_path *path = &paths->named[i];
        if (lineage->named_begins[i] == UNSPOOL_NO_TIME ||
            path->topics[path->topic_count - 1] != chain->topic)
            continue;
        add_latency(paths, &path->latencies, *begin = lineage->named_begins[i], time);
        text = path->text;
    }
    if (paths->named_count || !chain || !chain->shorter)
        return text;
    add_latency(paths, &chain->latencies, *begin = lineage->begin, time);
    chain->shorter->has_longer_deliveries = true;
    return chain->text;
}

static void add_row(unspool_table *table, const char *text, usp_distribution *latencies,
                    uint64_t gaps)
{
    unspool_cell values = usp_values_cell(latencies);
    USP_ADD_ROW(table, usp_text_cell(text), usp_amount_cell(latencies->count), values, values,
                values, values, values, values, usp_amount_cell(gaps));
}

static void check_topics(const ros_paths *paths, const ros_named_path *path)
{
    for (size_t i = 0; i < path->topic_count; i++) {
        bool seen = false;
        for (size_t j = 0; !seen && j < paths->chains.count; j++)
            seen = paths->chains.items[j]->topic == path->topics[i];
        if (!seen) {
            usp_advise(paths->pass, "nothing was published on '%s', which --path names",
                       path->topics[i]);
            return;
        }
    }
    usp_advise(paths->pass,
               "no message went along %s; a path breaks where a node keeps a message and publishes "
               "from another callback",
               path->text);
}

void ros_add_paths(ros_paths *paths, ros_gap_counter gaps, unspool_table *table)
{
    for (size_t i = 0; paths->pass->wants_tables && i < paths->named_count; i++) {
        ros_named_path *path = &paths->named[i];
        uint64_t most = 0;
        for (size_t j = 0; j < path->topic_count; j++)
            most = USP_MAX(most, gaps.count(gaps.context, path->topics[j]));
        add_row(table, path->text, &path->latencies, most);
        if (!path->latencies.count)
            check_topics(paths, path);
    }
    for (size_t i = 0; i < paths->chains.count; i++) {
        ros_chain *chain = paths->chains.items[i];
        if (!chain->latencies.count || chain->has_longer_deliveries)
            continue;
        uint64_t most = 0;
        for (const ros_chain *each = chain; each; each = each->shorter)
            most = USP_MAX(most, gaps.count(gaps.context, each->topic));
        add_row(table, chain->text, &chain->latencies, most);
    }
    if (paths->has_too_many && !paths->named_count)
        usp_advise(paths->pass,
                   "there are more than %d chains of topics, so some paths are cut short; name one "
                   "with --path",
                   ROS_MAX_CHAINS);
}
