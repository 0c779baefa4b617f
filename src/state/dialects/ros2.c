/* ros2_tracing's events, and those that CARET adds. LTTng records both. */
#include "state/dialects/dialect.h"

/* CARET repeats the init events under its own provider when a recording starts. */
#define INIT(name, variant)                                                                        \
    {                                                                                              \
        "ros2:" name " ros2_caret:" name, USP_MEANS_ROS_INIT, variant, NULL                        \
    }
#define STEP(names, variant)                                                                       \
    {                                                                                              \
        names, USP_MEANS_ROS_STEP, variant, NULL                                                   \
    }

static const usp_dialect_rule rules[] = {
    INIT("rcl_node_init", USP_ROS_NODE),
    INIT("rcl_publisher_init", USP_ROS_PUBLISHER),
    INIT("rcl_subscription_init", USP_ROS_SUBSCRIPTION),
    INIT("rcl_timer_init", USP_ROS_TIMER),
    INIT("rcl_service_init", USP_ROS_SERVICE),
    INIT("rclcpp_subscription_init", USP_ROS_SUBSCRIPTION_OBJECT),
    INIT("rclcpp_subscription_callback_added", USP_ROS_SUBSCRIPTION_CALLBACK),
    INIT("rclcpp_timer_callback_added", USP_ROS_TIMER_CALLBACK),
    INIT("rclcpp_service_callback_added", USP_ROS_SERVICE_CALLBACK),
    INIT("rclcpp_timer_link_node", USP_ROS_TIMER_NODE),
    INIT("rclcpp_callback_register", USP_ROS_SYMBOL),

    STEP("ros2:callback_start", USP_ROS_CALL),
    STEP("ros2:callback_end", USP_ROS_RETURN),
    STEP("ros2:rclcpp_executor_wait_for_work", USP_ROS_WAIT),
    STEP("ros2:rclcpp_executor_get_next_ready", USP_ROS_CHOOSE),
    STEP("ros2:rclcpp_executor_execute", USP_ROS_EXECUTE),

    STEP("ros2:rclcpp_publish", USP_ROS_PREPARE),
    STEP("ros2:rcl_publish", USP_ROS_PUBLISH),
    STEP("ros2:rmw_publish ros2_caret:dds_write", USP_ROS_SEND),
    STEP("ros2_caret:dds_bind_addr_to_addr", USP_ROS_COPY),
    STEP("dds:write ros2_caret:dds_bind_addr_to_stamp", USP_ROS_STAMP),
    STEP("ros2_caret:on_data_available", USP_ROS_ARRIVE),
    STEP("ros2:rmw_take", USP_ROS_TAKE),
    STEP("ros2:dispatch_subscription_callback", USP_ROS_DISPATCH),

    STEP("ros2:rclcpp_intra_publish", USP_ROS_PUBLISH_WITHIN),
    STEP("ros2:message_construct", USP_ROS_COPY_WITHIN),
    STEP("ros2:rclcpp_ring_buffer_enqueue", USP_ROS_ENQUEUE),
    STEP("ros2:rclcpp_ring_buffer_dequeue", USP_ROS_DEQUEUE),
    STEP("ros2:dispatch_intra_process_subscription_callback", USP_ROS_DISPATCH_WITHIN),
};

const usp_dialect usp_ros2_dialect = {
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            [USP_AS_HANDLE] = "publisher_handle subscription_handle timer_handle service_handle",
            [USP_AS_MIDDLEWARE_HANDLE] = "rmw_subscription_handle",
            [USP_AS_NODE] = "node_handle",
            [USP_AS_OBJECT] = "subscription buffer",
            [USP_AS_CALLBACK] = "callback",
            [USP_AS_PERIOD] = "period",
            [USP_AS_QUEUE_DEPTH] = "queue_depth",
            [USP_AS_QUEUE_INDEX] = "fields.index",
            [USP_AS_MESSAGE] = "message addr addr_from original_message",
            [USP_AS_MESSAGE_COPY] = "addr_to constructed_message",
            [USP_AS_STAMP] = "source_timestamp source_stamp fields.timestamp",
            [USP_AS_TAKEN] = "taken",
            [USP_AS_LONGEST_WAIT] = "timeout",
            [USP_AS_FIRST_TOLD] = "init_timestamp",
            [USP_AS_NAME] = "topic_name service_name node_name symbol",
            [USP_AS_NODE_SPACE] = "namespace",
        },
    .advice =
        {
            [USP_RECORD_ROS_NODES] = "; run `ros2 trace` before the nodes are launched",
            [USP_RECORD_ROS_EXECUTORS] = "; record with: ros2 trace --ust 'ros2:*'",
        },
    .state_events = "ros2:*_init ros2_caret:*_init ros2:*_callback_added "
                    "ros2_caret:*_callback_added *:rclcpp_timer_link_node "
                    "*:rclcpp_callback_register",
};
