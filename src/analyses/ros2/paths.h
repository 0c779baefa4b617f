/* Chains of topics. A message that is published in a subscription's callback continues the chain
 * of the message that the callback handles. */
#ifndef USP_ANALYSES_ROS2_PATHS_H
#define USP_ANALYSES_ROS2_PATHS_H

#include "engine/analysis.h"

#define ROS_MAX_NAMED_PATHS 8
#define ROS_MAX_CHAINS 10000

/* A chain's topics are those of the shorter ones that lead to it, and then its own. */
typedef struct ros_chain {
    const char *topic, *text;
    struct ros_chain *shorter, *first_longer, *sibling;
    usp_distribution latencies;
    bool has_longer_deliveries;
} ros_chain;

/* Where a message comes from. */
typedef struct ros_lineage {
    ros_chain *chain;                          /* NULL only when out of memory */
    int64_t begin;                             /* of the chain's first message */
    int64_t named_begins[ROS_MAX_NAMED_PATHS]; /* likewise, or UNSPOOL_NO_TIME if it is not on that
                                                  path */
} ros_lineage;

typedef struct ros_named_path {
    const char **topics, *text;
    size_t topic_count;
    usp_distribution latencies;
} ros_named_path;

typedef struct ros_paths {
    usp_pass *pass;
    usp_map roots; /* by the address of the topic's name */
    USP_VECTOR(ros_chain *) chains;
    bool has_too_many;
    ros_named_path named[ROS_MAX_NAMED_PATHS];
    size_t named_count;
} ros_paths;

extern const unspool_parameter_info ros_path_parameter;
extern const unspool_table_info ros_path_table;

/* Reads the arguments. All names of topics here are interned. */
unspool_status ros_paths_start(ros_paths *paths, usp_pass *pass);
void ros_paths_free(ros_paths *paths);

/* For a message that is published at `time`. `cause` is of the one being handled, or NULL. */
void ros_extend_lineage(ros_paths *paths, const ros_lineage *cause, const char *topic, int64_t time,
                        ros_lineage *made);
/* Counts a delivery. Gives the path that it ends and that path's beginning, or NULL. */
const char *ros_count_path(ros_paths *paths, const ros_lineage *lineage, int64_t time,
                           int64_t *begin);

/* Tells how many gaps touch a topic. */
typedef struct ros_gap_counter {
    uint64_t (*count)(const void *context, const char *topic);
    const void *context;
} ros_gap_counter;

void ros_add_paths(ros_paths *paths, ros_gap_counter gaps, unspool_table *table);

/* Whether every node has this topic, whatever it does. */
bool ros_is_housekeeping(const char *topic);

#endif
