/* watch: the variables that a Cortex-M's comparators trace. */
#include <math.h>
#include <stdlib.h>

#include "analyses/watch/names.h"
#include "engine/analysis.h"
#include "state/dialects/coresight.h"

#define COMPARATORS 4 /* a packet has two bits for the number */
#define MAX_VARIABLES 1024
#define WHOLE_MANTISSA 1e15

#define VALUE_COLUMN(name, show)                                                                   \
    {                                                                                              \
        name, UNSPOOL_CELL_FLOAT, UNSPOOL_UNIT_NONE, show                                          \
    }

static const unspool_column variable_columns[] = {
    USP_TEXT_COLUMN("variable", USP_NAME(1)),
    USP_ID_COLUMN("comparator", 0),
    USP_COUNT_COLUMN("writes", 0),
    USP_COUNT_COLUMN("reads", 0),
    USP_COUNT_COLUMN("matches", UNSPOOL_SHOW_IF_VARIED),
    VALUE_COLUMN("min", USP_NO_MEASURE),
    VALUE_COLUMN("max", USP_NO_MEASURE),
    VALUE_COLUMN("last", USP_NO_MEASURE),
    USP_TEXT_COLUMN("type", 0),
    USP_ADDRESS_COLUMN("address", 0),
    USP_TEXT_COLUMN("named_by", 0),
    USP_ID_COLUMN("cpu", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
};

static const unspool_column access_columns[] = {
    USP_INTERVAL_COLUMNS,     USP_TEXT_COLUMN("variable", 0), USP_TEXT_COLUMN("access", 0),
    VALUE_COLUMN("value", 0), USP_ADDRESS_COLUMN("pc", 0),    USP_TEXT_COLUMN("function", 0),
    USP_HOST_COLUMN,
};

static const unspool_table_info variable_table =
    USP_TABLE("variables", "Watched variables", variable_columns, .order = "-writes");
static const unspool_table_info access_table =
    USP_INTERVAL_TABLE("Each access with a value", access_columns);
static const unspool_table_info *const all_tables[] = {&variable_table, &usp_gaps_table,
                                                       &access_table};

static const unspool_column access_values[] = {
    USP_ID_COLUMN("level", 0),
    VALUE_COLUMN("value", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("access", UNSPOOL_SHOW_ON_REQUEST),
    USP_ADDRESS_COLUMN("pc", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("function", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("variable", UNSPOOL_SHOW_ON_REQUEST),
};
static const usp_track variable_track = {"variables",
                                         "variable",
                                         USP_BY_PLACE,
                                         USP_COUNTER,
                                         USP_VALUES(access_values),
                                         .table = &access_table,
                                         .heading = "Watched variables",
                                         .order = 44};
static const usp_track *const tracks[] = {&variable_track};

static const unspool_parameter_info comparator_parameter = {
    "comparator", UNSPOOL_PARAMETER_TEXT, "N=NAME",
    "what the comparator N watches: a variable of the ELF file, an address, or any other name",
    .repeats = true};
static const unspool_parameter_info *const parameters[] = {&comparator_parameter};

typedef struct variable {
    usp_watched watched;
    const char *place; /* on the timeline */
    const usp_host *host;
    int64_t core;
    unsigned comparator;
    uint64_t writes, reads, matches;
    usp_number_kind kind; /* as which its values are read; unknown if some were not of its type */
    bool has_range;
    double min, max, last;
} variable;

/* The packets before a value, which tell where the access came from and went to. */
typedef struct prelude {
    bool has_match, is_selected;
    usp_address_bits told;
    unspool_cell pc;
    const char *function;
} prelude;

typedef struct unit {
    const usp_lane *lane;
    int64_t core;
    cs_code code;
    prelude preludes[COMPARATORS];
    usp_map variables;
} unit;

typedef struct watch {
    usp_pass *pass;
    const char *given[COMPARATORS];
    USP_VECTOR(unit *) units;
    USP_VECTOR(variable *) variables;
    bool has_too_many;
} watch;

typedef struct watch_fields {
    const unspool_field *core, *comparator, *action, *value, *bits, *pc, *function;
} watch_fields;

static unit *find_unit(const watch *self, const usp_lane *lane)
{
    for (size_t i = 0; i < self->units.count; i++)
        if (self->units.items[i]->lane == lane)
            return self->units.items[i];
    return NULL;
}

static unit *unit_of(watch *self, const watch_fields *fields, const unspool_event *event)
{
    unit *found = find_unit(self, self->pass->lane);
    if (found)
        return found;
    found = usp_pass_alloc(self->pass, sizeof *found);
    if (!found || !USP_PUSH(&self->units, found)) {
        self->pass->out_of_memory = true;
        return NULL;
    }
    *found = (unit){self->pass->lane, usp_optional_integer(event, fields->core),
                    .code = cs_event_code(event)};
    return found;
}

static uint64_t key_of(unsigned comparator, usp_address_bits told)
{
    return told.value << 16 | told.count << 8 | comparator;
}

/* NULL when out of memory. */
static variable *variable_of(watch *self, unit *from, unsigned comparator, usp_address_bits told)
{
    usp_pass *pass = self->pass;
    if (self->variables.count >= MAX_VARIABLES &&
        !usp_map_get(&from->variables, key_of(comparator, told))) {
        self->has_too_many = true;
        return NULL;
    }
    variable *found = usp_entry(pass, &from->variables, key_of(comparator, told), sizeof *found);
    if (!found || found->host)
        return found;
    usp_watched watched =
        usp_name_watched(pass, from->code, comparator, self->given[comparator], told);
    *found = (variable){watched,    watched.name, from->lane->origin->host,
                        from->core, comparator,   .kind = watched.scalar.kind};
    if (from != self->units.items[0] && watched.name)
        found->place =
            usp_arena_format(&pass->arena, "%s (cpu %lld)", watched.name, (long long)from->core);
    pass->out_of_memory |= !found->place || !USP_PUSH(&self->variables, found);
    return found;
}

/* A comparator may be set to tell of accesses without their values. */
static void end_prelude(watch *self, unit *from, unsigned comparator)
{
    prelude *before = &from->preludes[comparator];
    variable *matched =
        before->is_selected ? variable_of(self, from, comparator, before->told) : NULL;
    if (matched)
        matched->matches++;
    *before = (prelude){0};
}

static double number_of(variable *of, uint32_t raw, unsigned bits)
{
    usp_scalar scalar = of->watched.scalar;
    usp_number_kind kind =
        scalar.size * 8 == bits && !scalar.offset ? scalar.kind : USP_UNKNOWN_NUMBER;
    if (kind == USP_FLOAT_NUMBER && bits == 32) {
        float number;
        memcpy(&number, &raw, sizeof number);
        return number;
    }
    if (kind == USP_SIGNED_NUMBER)
        return raw >> (bits - 1) ? raw - ldexp(1, (int)bits) : raw;
    if (kind != USP_UNSIGNED_NUMBER)
        of->kind = USP_UNKNOWN_NUMBER;
    return raw;
}

static unspool_cell value_cell(bool known, double value)
{
    return known ? (unspool_cell){UNSPOOL_CELL_FLOAT, {.f = value}} : usp_null_cell();
}

static void take_value(watch *self, variable *of, const prelude *before, bool writes, double value,
                       int64_t time)
{
    *(writes ? &of->writes : &of->reads) += 1;
    of->last = value;
    if (!isnan(value)) {
        of->min = of->has_range ? USP_MIN(of->min, value) : value;
        of->max = of->has_range ? USP_MAX(of->max, value) : value;
        of->has_range = true;
    }
    if (!self->pass->wants_intervals)
        return;
    int64_t level = isnan(value) ? 0 : llround(USP_CLAMP(value, -WHOLE_MANTISSA, WHOLE_MANTISSA));
    unspool_cell values[] = {usp_integer_cell(level),
                             value_cell(true, value),
                             usp_text_cell(writes ? "write" : "read"),
                             before->pc,
                             usp_text_cell(before->function),
                             usp_text_cell(of->watched.name)};
    usp_emit(self->pass, &(usp_interval){&variable_track, time, time, .place = of->place,
                                         .host = of->host, .values = values});
}

static void on_packet(void *state, void *binding, const unspool_event *event)
{
    watch *self = state;
    const watch_fields *fields = binding;
    unit *from = unit_of(self, fields, event);
    if (!from)
        return;
    unsigned comparator = (unsigned)usp_optional_integer(event, fields->comparator) % COMPARATORS;
    uint32_t raw = (uint32_t)usp_optional_integer(event, fields->value);
    unsigned bits = (unsigned)usp_optional_integer(event, fields->bits);
    prelude *before = &from->preludes[comparator];
    usp_action action = usp_read_action(event, fields->action);
    bool counts = usp_counts(self->pass, event);
    if (action == USP_ACTION_READ || action == USP_ACTION_WRITE) {
        variable *of = counts ? variable_of(self, from, comparator, before->told) : NULL;
        if (of)
            take_value(self, of, before, action == USP_ACTION_WRITE, number_of(of, raw, bits),
                       event->time);
        *before = (prelude){0};
        return;
    }
    if (action == USP_ACTION_ADDRESS ? before->told.count : before->has_match)
        end_prelude(self, from, comparator);
    before->is_selected |= counts;
    if (action == USP_ACTION_ADDRESS) {
        before->told = (usp_address_bits){raw, bits};
        return;
    }
    before->has_match = true;
    if (fields->pc)
        before->pc = usp_address_cell(usp_read_integer(event, fields->pc));
    if (fields->function && self->pass->wants_intervals)
        before->function = usp_intern(self->pass, usp_read_text(event, fields->function));
}

static void on_gap(void *state, usp_lane *lane)
{
    unit *from = find_unit(state, lane);
    for (unsigned i = 0; from && i < COMPARATORS; i++)
        end_prelude(state, from, i);
}

static void on_overflow(void *state, void *binding, const unspool_event *event)
{
    (void)binding, (void)event;
    on_gap(state, ((watch *)state)->pass->lane);
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_WATCH);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_pass *pass = ((watch *)state)->pass;
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind == USP_MEANS_FLOW_BREAK && meaning.variant == USP_BREAK_OVERFLOW)
        usp_hook(pass, on_overflow, state, 0);
    watch_fields *fields =
        uses(event_class) ? usp_hook(pass, on_packet, state, sizeof *fields) : NULL;
    if (fields)
        *fields = (watch_fields){usp_role_field(&meaning, USP_AS_CORE),
                                 usp_role_field(&meaning, USP_AS_COMPARATOR),
                                 usp_role_field(&meaning, USP_AS_ACTION),
                                 usp_role_field(&meaning, USP_AS_WATCHED_VALUE),
                                 usp_role_field(&meaning, USP_AS_WATCHED_BITS),
                                 usp_role_field(&meaning, USP_AS_SAMPLED_ADDRESS),
                                 usp_role_field(&meaning, USP_AS_FUNCTION_NAME)};
}

static unspool_status start(void *state, usp_pass *pass)
{
    watch *self = state;
    self->pass = pass;
    const usp_argument *argument;
    for (size_t i = 0;
         (argument = usp_find_argument(&pass->arguments, comparator_parameter.name, i)); i++) {
        const char *text = argument->text;
        unsigned number = (unsigned)(text[0] - '0');
        if (number >= COMPARATORS || text[1] != '=' || !text[2] || self->given[number])
            return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "--comparator takes N=NAME, once for each N from 0 to 3, and not '%s'",
                            text);
        self->given[number] = text + 2;
    }
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    watch *self = state;
    for (size_t i = 0; i < self->units.count; i++)
        for (unsigned k = 0; k < COMPARATORS; k++)
            end_prelude(self, self->units.items[i], k);
    return UNSPOOL_OK;
}

static void explain_comparator(watch *self, unsigned number)
{
    bool is_used = false, is_unnamed = false, is_inferred = false, is_label = false;
    for (size_t i = 0; i < self->variables.count; i++) {
        const usp_watched *watched = &self->variables.items[i]->watched;
        if (self->variables.items[i]->comparator != number)
            continue;
        is_used = true;
        is_unnamed |= watched->named_by == USP_NAMED_BY_NOTHING && !watched->has_address;
        is_inferred |= watched->named_by == USP_NAMED_BY_LOW_BITS;
        is_label |= watched->is_only_label;
    }
    if (self->given[number] && !is_used)
        usp_advise(self->pass, "no selected event is from comparator %u", number);
    if (is_label)
        usp_advise(self->pass,
                   "no ELF file has exactly one variable '%s', so that is only a label, and its "
                   "values are read as unsigned",
                   self->given[number]);
    if (is_unnamed)
        usp_advise(self->pass,
                   "the trace does not tell the whole address that comparator %u watches; name it "
                   "with --comparator %u=NAME",
                   number, number);
    else if (is_inferred)
        usp_advise(
            self->pass,
            "comparator %u tells only the low bits of an address, and is named after the one "
            "variable that has them; if it watches something else, give --comparator %u=NAME",
            number, number);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    static const char *const types[] = {[USP_UNSIGNED_NUMBER] = "unsigned",
                                        [USP_SIGNED_NUMBER] = "signed",
                                        [USP_FLOAT_NUMBER] = "float"};
    static const char *const namers[] = {[USP_NAMED_BY_ADDRESS] = "address",
                                         [USP_NAMED_BY_LOW_BITS] = "low bits",
                                         [USP_NAMED_BY_OPTION] = "option"};
    watch *self = state;
    for (size_t i = 0; i < self->variables.count; i++) {
        const variable *each = self->variables.items[i];
        const usp_watched *watched = &each->watched;
        USP_ADD_ROW(&tables[0], usp_text_cell(watched->name), usp_integer_cell(each->comparator),
                    usp_amount_cell(each->writes), usp_amount_cell(each->reads),
                    usp_amount_cell(each->matches), value_cell(each->has_range, each->min),
                    value_cell(each->has_range, each->max),
                    value_cell(each->writes || each->reads, each->last),
                    usp_text_cell(types[each->kind]),
                    watched->has_address ? usp_address_cell(watched->address) : usp_null_cell(),
                    usp_text_cell(namers[watched->named_by]), usp_integer_cell(each->core),
                    usp_host_cell(each->host));
    }
    for (unsigned i = 0; i < COMPARATORS; i++)
        explain_comparator(self, i);
    if (self->has_too_many)
        usp_warn(
            self->pass,
            "the comparators saw more addresses than the limit of %d; further ones are left out",
            MAX_VARIABLES);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    watch *self = state;
    for (size_t i = 0; i < self->units.count; i++)
        usp_map_free(&self->units.items[i]->variables);
    free(self->units.items);
    free(self->variables.items);
}

const usp_analysis usp_watch_analysis = {
    .info = {.name = "watch",
             .summary = "the variables that a Cortex-M's comparators trace",
             .purpose = "show the values of watched variables",
             .description =
                 "Gives the reads and writes that DWT's data trace reports, by variable. "
                 "The names and types come from the ELF file.",
             USP_TABLES(all_tables),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "DWT data trace in a CoreSight ITM source",
    .loss_effect = "accesses are missing, so counts are too low and extremes may be missed",
    .has_no_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(watch),
             .lets_threads_go = true,
             .start = start,
             .bind = bind_class,
             .gap = on_gap,
             .finish = finish,
             .destroy = destroy},
    .fill = fill,
};
