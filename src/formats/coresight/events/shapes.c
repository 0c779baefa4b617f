/* Every kind of event, with its fields in order. docs/coresight-events.md lists them. */
#include <unspool/coresight.h>

#include "formats/coresight/events/classes.h"

#define PTM (1u << UNSPOOL_PROTOCOL_PTM)
#define ETM3 (1u << UNSPOOL_PROTOCOL_ETM3)
#define ETE (1u << UNSPOOL_PROTOCOL_ETE)
#define ETM4 (1u << UNSPOOL_PROTOCOL_ETM4 | ETE)
#define STM (1u << UNSPOOL_PROTOCOL_STM)
#define ITM (1u << UNSPOOL_PROTOCOL_ITM)
#define FLOW (PTM | ETM3 | ETM4)
#define ALL (FLOW | STM | ITM)

static const char *const isas[] = {"a32", "t32", "a64", "jazelle"};
static const char *const securities[] = {"secure", "nonsecure", "root", "realm"};
static const char *const reasons[] = {"periodic", "normal", "overflow", "debug"};
static const char *const transactions[] = {"start", "commit", "fail", "init"};
static const char *const relations[] = {"sync", "time_late", "data_late", "both_late"};
static const char *const followers[] = {"nothing", "return_address", "branch_target"};
static const char *const actions[] = {"none", "enter", "exit", "return"};
static const char *const hardware_kinds[] = {
    "other",   "counter_wrap", "exception",    "pc_sample", "sleep",
    "data_pc", "data_match",   "data_address", "data_read", "data_write",
};

// clang-format off
#define FIELD(name, member, needs, form, words) \
    {name, words, needs, offsetof(cs_packet, member), sizeof(((cs_packet *)0)->member), form}
#define NUMBER(name, member) FIELD(name, member, 0, CS_DECIMAL, NULL)
#define HEX(name, member) FIELD(name, member, 0, CS_HEXADECIMAL, NULL)
#define WORD(name, member, words) FIELD(name, member, 0, CS_WORD, words)
#define MAYBE(name, member, needs) FIELD(name, member, needs, CS_DECIMAL, NULL)
#define MAYBE_ADDRESS(name) FIELD(name, address, CS_HAS_ADDRESS, CS_HEXADECIMAL, NULL)

#define CYCLES MAYBE("cycles", cycles, CS_HAS_CYCLES)
#define TIMESTAMP MAYBE("timestamp", timestamp, CS_HAS_TIMESTAMP)
#define IDS MAYBE("vmid", vmid, CS_HAS_VMID), MAYBE("context_id", context_id, CS_HAS_CONTEXT_ID)
#define SECURITY FIELD("security", security, CS_HAS_CONTEXT, CS_WORD, securities)
#define CONTEXT MAYBE("el", el, CS_HAS_CONTEXT), SECURITY, MAYBE("bits", bits, CS_HAS_CONTEXT), IDS
#define ADDRESS HEX("address", address), WORD("isa", isa, isas)
#define MAYBE_ISA FIELD("isa", isa, CS_HAS_ADDRESS, CS_WORD, isas)
#define EXCEPTION_NAME FIELD("exception_name", exception, CS_HAS_NAME, CS_EXCEPTION_NAME, NULL)
#define CHANNEL NUMBER("master", master), NUMBER("channel", channel)
#define DATA NUMBER("bits", bits), HEX("value", value)
#define HARDWARE NUMBER("id", number), DATA, WORD("kind", reason, hardware_kinds)

#define EVENT(name, protocols, ...) {"cs:" name, protocols, false, {__VA_ARGS__}}
#define PLACED(name, protocols, ...) {"cs:" name, protocols, true, {__VA_ARGS__}}
#define PACKET(kind, name, protocols, ...) \
    [CS_FIRST_PACKET_SHAPE + CS_PACKET_##kind] = \
        EVENT("packet:" name, protocols, NUMBER("offset", offset), HEX("header", header), __VA_ARGS__)
#define NONE {0}

const cs_shape cs_shapes[CS_SHAPE_COUNT] = {
    [CS_RANGE] = PLACED("range", FLOW, HEX("start", address), HEX("end", value),
        NUMBER("count", count), FIELD("isa", isa, 0, CS_ISA_WORD, NULL),
        NUMBER("executed", marked), CYCLES),
    [CS_RANGE_NO_PATH] = EVENT("range_no_path", ETM4, MAYBE_ADDRESS("start"), HEX("next", value),
        NUMBER("count", count)),
    [CS_NO_IMAGE] = EVENT("no_image", FLOW, HEX("address", address), CYCLES),
    [CS_EXCEPTION] = EVENT("exception", FLOW, NUMBER("number", number),
        MAYBE_ADDRESS("return_address"), CYCLES, MAYBE("exception", exception, CS_HAS_EXCEPTION),
        EXCEPTION_NAME),
    [CS_EXCEPTION_RETURN] = EVENT("exception_return", FLOW, NONE),
    [CS_CONTEXT] = EVENT("context", FLOW, MAYBE("el", el, CS_HAS_EL),
        WORD("security", security, securities), NUMBER("bits", bits), IDS),
    [CS_TRACE_ON] = EVENT("trace_on", FLOW, WORD("reason", reason, reasons), CYCLES),
    [CS_TIMESTAMP] = EVENT("timestamp", FLOW | ITM, NUMBER("value", timestamp), CYCLES),
    [CS_TIMESTAMP_MARKER] = EVENT("timestamp_marker", ETM4, NONE),
    [CS_CYCLES] = EVENT("cycles", FLOW, NUMBER("count", cycles)),
    [CS_EVENT] = EVENT("event", ETM4, NUMBER("mask", number)),
    [CS_TRIGGER] = EVENT("trigger", PTM | ETM3, NONE),
    [CS_TRANSACTION] = EVENT("transaction", ETE, WORD("state", reason, transactions)),
    [CS_INSTRUMENTATION] = EVENT("instrumentation", ETE, NUMBER("el", el), HEX("value", value)),
    [CS_STM_DATA] = EVENT("stm_data", STM, CHANNEL, DATA, NUMBER("marked", marked), TIMESTAMP),
    [CS_STM_FLAG] = EVENT("stm_flag", STM, CHANNEL, TIMESTAMP),
    [CS_STM_FREQUENCY] = EVENT("stm_frequency", STM, NUMBER("hz", value)),
    [CS_ITM_DATA] = EVENT("itm_data", ITM, NUMBER("port", number), DATA),
    [CS_ITM_HARDWARE] = EVENT("itm_hardware", ITM, HARDWARE),
    [CS_ITM_EXCEPTION] = EVENT("itm_hardware", ITM, HARDWARE, NUMBER("exception", count),
        WORD("action", follows, actions), EXCEPTION_NAME),
    [CS_ITM_PC] = PLACED("itm_hardware", ITM, HARDWARE, MAYBE("comparator", count, CS_HAS_COUNT),
        HEX("pc", address)),
    [CS_ITM_WATCH] = EVENT("itm_hardware", ITM, HARDWARE, NUMBER("comparator", count)),
    [CS_ITM_LOCAL_TIME] = EVENT("itm_local_time", ITM, NUMBER("delta", value),
        WORD("relation", reason, relations)),
    [CS_ITM_OVERFLOW] = EVENT("itm_overflow", ITM, NONE),

    PACKET(SKIPPED, "skipped", 0, NONE),
    PACKET(BAD, "bad", ALL, NONE),
    PACKET(SYNC, "sync", ALL, NONE),
    PACKET(IGNORE, "ignore", FLOW, NONE),
    PACKET(OVERFLOW, "overflow", ETM4 | ITM, NONE),
    PACKET(TIMESTAMP, "timestamp", FLOW | STM, NUMBER("value", timestamp), CYCLES),
    PACKET(TRIGGER, "trigger", PTM | ETM3 | STM, HEX("value", value), TIMESTAMP),
    PACKET(ATOMS, "atoms", FLOW, FIELD("atoms", atoms, 0, CS_ATOM_STRING, NULL), CYCLES),
    PACKET(ADDRESS, "address", ETM4, ADDRESS, CONTEXT),
    PACKET(CONTEXT, "context", FLOW, CONTEXT),
    PACKET(CYCLES, "cycles", ETM3 | ETM4, CYCLES, MAYBE("commit", commit, CS_HAS_COMMIT)),
    PACKET(EXCEPTION, "exception", ETM3 | ETM4, NUMBER("number", number),
        WORD("follows", follows, followers)),
    PACKET(EXCEPTION_RETURN, "exception_return", FLOW, NONE),
    PACKET(I_SYNC, "i_sync", PTM | ETM3, MAYBE_ADDRESS("address"), MAYBE_ISA,
        WORD("reason", reason, reasons), WORD("security", security, securities),
        NUMBER("hyp", hyp), MAYBE("context_id", context_id, CS_HAS_CONTEXT_ID), CYCLES),
    PACKET(BRANCH, "branch", PTM | ETM3, ADDRESS, MAYBE("exception", number, CS_HAS_EXCEPTION),
        MAYBE("cancel", cancel, CS_HAS_EXCEPTION), SECURITY, CYCLES),
    PACKET(WAYPOINT, "waypoint", PTM, ADDRESS),
    PACKET(DATA, "data", ETM3, MAYBE_ADDRESS("address"),
        FIELD("value", value, CS_HAS_VALUE, CS_HEXADECIMAL, NULL)),
    PACKET(TRACE_INFO, "trace_info", ETM4, HEX("info", value), NUMBER("key", number),
        NUMBER("speculation", count), NUMBER("threshold", cycles)),
    PACKET(TRACE_ON, "trace_on", ETM4, NONE),
    PACKET(DISCARD, "discard", ETM4, NONE),
    PACKET(FUNCTION_RETURN, "function_return", ETM4, NONE),
    PACKET(COMMIT, "commit", ETM4, NUMBER("commit", commit)),
    PACKET(CANCEL, "cancel", ETM4, FIELD("atoms", atoms, CS_HAS_ATOMS, CS_ATOM_STRING, NULL),
        NUMBER("cancel", cancel), NUMBER("mispredict", mispredict)),
    PACKET(EVENT, "event", ETM4, NUMBER("mask", number)),
    PACKET(Q, "q", ETM4, MAYBE("count", count, CS_HAS_COUNT), MAYBE_ADDRESS("address"), MAYBE_ISA),
    PACKET(SOURCE_ADDRESS, "source_address", ETE, ADDRESS),
    PACKET(TIMESTAMP_MARKER, "timestamp_marker", ETM4, NONE),
    PACKET(TRANSACTION, "transaction", ETE, WORD("state", reason, transactions)),
    PACKET(INSTRUMENTATION, "instrumentation", ETE, NUMBER("el", el), HEX("value", value)),
    PACKET(CONDITIONAL, "conditional", ETM4, NONE),
    PACKET(DATA_SYNC, "data_sync", ETM4, NONE),
    PACKET(STM_DATA, "stm_data", STM, CHANNEL, DATA, NUMBER("marked", marked), TIMESTAMP),
    PACKET(STM_FLAG, "stm_flag", STM, CHANNEL, TIMESTAMP),
    PACKET(STM_SELECT, "stm_select", STM, CHANNEL),
    PACKET(STM_VERSION, "stm_version", STM, NUMBER("version", value)),
    PACKET(STM_FREQUENCY, "stm_frequency", STM, NUMBER("hz", value)),
    PACKET(STM_ERROR, "stm_error", STM, HEX("code", value)),
    PACKET(ITM_DATA, "itm_data", ITM, NUMBER("port", number), DATA),
    PACKET(ITM_HARDWARE, "itm_hardware", ITM, NUMBER("id", number), DATA),
    PACKET(ITM_LOCAL_TIME, "itm_local_time", ITM, NUMBER("delta", value),
        WORD("relation", reason, relations)),
    PACKET(ITM_GLOBAL_TIME, "itm_global_time", ITM, NUMBER("part", value), TIMESTAMP),
    PACKET(ITM_EXTENSION, "itm_extension", ITM, NUMBER("value", value)),
};
// clang-format on
