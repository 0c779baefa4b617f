/* The events that unspool itself makes of Arm's hardware trace. */
#include "state/dialects/coresight.h"

#include <string.h>

#include "state/dialects/dialect.h"

/* A CTF trace may have events of these names, but has no code behind them. */
static bool has_code(const unspool_class *event_class)
{
    return usp_source_has(event_class->info.source, USP_HAS_INSTRUCTIONS);
}

static bool is_exception(const unspool_class *event_class)
{
    return unspool_class_field(event_class, "fields.action");
}

static bool is_watch(const unspool_class *event_class)
{
    return has_code(event_class) && unspool_class_field(event_class, "fields.comparator");
}

static const usp_dialect_rule rules[] = {
    {"cs:range", USP_MEANS_INSTRUCTIONS, 0, has_code},
    {"cs:no_image cs:exception", USP_MEANS_FLOW_BREAK, USP_BREAK_AT_ADDRESS, has_code},
    {"cs:range_no_path cs:exception_return cs:trace_on cs:context", USP_MEANS_FLOW_BREAK,
     USP_BREAK_BLIND, has_code},
    {"cs:itm_overflow", USP_MEANS_FLOW_BREAK, USP_BREAK_OVERFLOW, NULL},
    {"cs:itm_hardware", USP_MEANS_EXCEPTION_STEP, 0, is_exception},
    {"cs:itm_hardware", USP_MEANS_WATCH, 0, is_watch},
    {"cs:itm_hardware", USP_MEANS_CORE_SAMPLE, 0, has_code},
};

const usp_dialect usp_coresight_dialect = {
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            [USP_AS_CORE] = "packet.cpu_id packet.source",
            [USP_AS_ACTION] = "fields.action fields.kind",
            [USP_AS_IRQ_NUMBER] = "fields.exception",
            [USP_AS_IRQ_NAME] = "fields.exception_name",
            [USP_AS_SAMPLED_ADDRESS] = "fields.pc",
            [USP_AS_FUNCTION_NAME] = "fields.function",
            [USP_AS_COMPARATOR] = "fields.comparator",
            [USP_AS_WATCHED_VALUE] = "fields.value",
            [USP_AS_WATCHED_BITS] = "fields.bits",
        },
    .advice =
        {
            [USP_RECORD_INTERRUPTS] = "; on Cortex-M, set EXCTRCENA in DWT_CTRL and read the ITM",
        },
};

usp_action usp_read_action(const unspool_event *event, const unspool_field *field)
{
    static const struct {
        const char *word;
        usp_action action;
    } words[] = {
        {"enter", USP_ACTION_ENTER},          {"exit", USP_ACTION_EXIT},
        {"return", USP_ACTION_RETURN},        {"sleep", USP_ACTION_SLEEP},
        {"data_write", USP_ACTION_WRITE},     {"data_read", USP_ACTION_READ},
        {"data_pc", USP_ACTION_MATCH},        {"data_match", USP_ACTION_MATCH},
        {"data_address", USP_ACTION_ADDRESS},
    };
    usp_text text = field ? usp_read_text(event, field) : (usp_text){"", 0};
    for (size_t i = 0; i < USP_COUNT(words); i++)
        if (text.size == strlen(words[i].word) && memcmp(text.bytes, words[i].word, text.size) == 0)
            return words[i].action;
    return USP_ACTION_OTHER;
}
