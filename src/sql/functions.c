/* unsigned() and REGEXP, and what the aggregates share. */
#include "sql/functions.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>
#include <stdarg.h>

#include "base/digits.h"

/* As in SQLite's regexp extension, '.' takes a line end too, and '$' is the very end. */
#define PATTERN_OPTIONS (PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY)

void sql_function_fail(sqlite3_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (message)
        sqlite3_result_error(context, message, -1);
    else
        sqlite3_result_error_nomem(context);
    sqlite3_free(message);
}

bool sql_takes_number(sqlite3_context *context, const char *function, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER || (type == SQLITE_FLOAT && isfinite(sqlite3_value_double(value))))
        return true;
    if (type != SQLITE_NULL)
        sql_function_fail(context, "%s() takes finite numbers, and was given %s", function,
                          type == SQLITE_FLOAT  ? "an infinity"
                          : type == SQLITE_TEXT ? "text"
                                                : "a BLOB");
    return false;
}

static void unsigned_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(arguments[0]) != SQLITE_INTEGER) {
        sqlite3_result_value(context, arguments[0]);
        return;
    }
    char digits[USP_DIGITS_ROOM];
    const char *end = usp_put_unsigned(digits, (uint64_t)sqlite3_value_int64(arguments[0]));
    sqlite3_result_text(context, digits, (int)(end - digits), SQLITE_TRANSIENT);
}

static void fail_pattern(sqlite3_context *context, sqlite3_value *pattern, int code)
{
    PCRE2_UCHAR cause[160];
    pcre2_get_error_message(code, cause, sizeof cause);
    sql_function_fail(context, "REGEXP %.200Q: %s", sqlite3_value_text(pattern), cause);
}

static void free_pattern(void *compiled)
{
    pcre2_code_free(compiled);
}

/* "TEXT REGEXP PATTERN" is regexp(PATTERN, TEXT). SQLite keeps a constant pattern compiled. */
static void regexp(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const unsigned char *pattern = sqlite3_value_text(arguments[0]);
    const unsigned char *text = sqlite3_value_text(arguments[1]);
    if (!pattern || !text)
        return;
    pcre2_code *kept = sqlite3_get_auxdata(context, 0), *compiled = kept;
    int code = 0;
    PCRE2_SIZE offset;
    if (!kept)
        compiled = pcre2_compile(pattern, (size_t)sqlite3_value_bytes(arguments[0]),
                                 PATTERN_OPTIONS, &code, &offset, NULL);
    if (!compiled) {
        fail_pattern(context, arguments[0], code);
        return;
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    code = match ? pcre2_match(compiled, text, (size_t)sqlite3_value_bytes(arguments[1]), 0, 0,
                               match, NULL)
                 : PCRE2_ERROR_NOMEMORY;
    pcre2_match_data_free(match);
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        sqlite3_result_int(context, code >= 0);
    else
        fail_pattern(context, arguments[0], code);
    if (!kept)
        sqlite3_set_auxdata(context, 0, compiled, free_pattern);
}

bool sql_add_functions(sqlite3 *db)
{
    return sqlite3_create_function(db, "unsigned", 1, SQL_PURE_FUNCTION, NULL, unsigned_text, NULL,
                                   NULL) == SQLITE_OK &&
           sqlite3_create_function(db, "regexp", 2, SQL_PURE_FUNCTION, NULL, regexp, NULL, NULL) ==
               SQLITE_OK &&
           sql_add_percentiles(db) && sql_add_deviations(db) && sql_add_member_operator(db);
}
