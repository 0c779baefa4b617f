/* The operator ->>. SQLite builds a tree of the whole text for each row. Most events' fields are a
 * flat object, which one pass can check and search, so only other texts and paths go to SQLite's
 * own operator, on a connection that still has it. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "sql/functions.h"

typedef struct original {
    sqlite3 *db;
    sqlite3_stmt *statement; /* both NULL until they are needed */
} original;

USP_INLINE bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The name in a path such as 'tid' or '$.tid'; NULL for any other kind of path. */
static const char *name_in(const char *path, size_t *size)
{
    const char *name = path[0] == '$' && path[1] == '.' ? path + 2 : path, *end = name;
    while ((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z')
        end++;
    while (end > name &&
           (((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z') || *end == '_' || is_digit(*end)))
        end++;
    *size = (size_t)(end - name);
    return *size && !*end ? name : NULL;
}

/* These give the end of a string with no escapes, or of a whole number; else NULL. */
USP_INLINE const char *pass_string(const char *at)
{
    if (*at++ != '"')
        return NULL;
    while ((unsigned char)*at > '"' ? *at != '\\' : *at == ' ' || *at == '!')
        at++;
    return *at == '"' ? at + 1 : NULL;
}

USP_INLINE const char *pass_integer(const char *at)
{
    at += *at == '-';
    if (*at == '0')
        return at + 1;
    if (!is_digit(*at))
        return NULL;
    while (is_digit(*at))
        at++;
    return at;
}

/* Gives false unless the text is an object of such strings and numbers, with no spaces. `value` is
 * then the first member of that name, or NULL. */
static bool find_member(const char *at, const char *name, size_t size, const char **value)
{
    *value = NULL;
    if (*at != '{')
        return false;
    if (at[1] == '}')
        return !at[2];
    do {
        const char *key = ++at;
        if (!(at = pass_string(key)) || *at++ != ':')
            return false;
        if ((size_t)(at - key) == size + 3 && !*value && memcmp(key + 1, name, size) == 0)
            *value = at;
        at = *at == '"' ? pass_string(at) : pass_integer(at);
    } while (at && *at == ',');
    return at && at[0] == '}' && !at[1];
}

/* Gives false for a number that is no 64-bit integer. */
static bool give_value(sqlite3_context *context, const char *value)
{
    if (*value == '"') {
        sqlite3_result_text(context, value + 1, (int)(pass_string(value) - value - 2),
                            SQLITE_TRANSIENT);
        return true;
    }
    int64_t size = 0;
    for (const char *at = value + (*value == '-'); is_digit(*at); at++)
        if (__builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *at - '0', &size))
            return false;
    sqlite3_result_int64(context, *value == '-' ? -size : size);
    return true;
}

static void ask_original(sqlite3_context *context, sqlite3_value **arguments)
{
    original *own = sqlite3_user_data(context);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX;
    if (!own->statement &&
        (sqlite3_open_v2(":memory:", &own->db, flags, NULL) != SQLITE_OK ||
         sqlite3_prepare_v2(own->db, "SELECT ? ->> ?", -1, &own->statement, NULL) != SQLITE_OK)) {
        sqlite3_close(own->db);
        own->db = NULL;
        sqlite3_result_error_nomem(context);
        return;
    }
    int code = sqlite3_bind_value(own->statement, 1, arguments[0]);
    if (code == SQLITE_OK)
        code = sqlite3_bind_value(own->statement, 2, arguments[1]);
    if (code == SQLITE_OK)
        code = sqlite3_step(own->statement);
    if (code == SQLITE_ROW) {
        sqlite3_result_value(context, sqlite3_column_value(own->statement, 0));
    } else if (code == SQLITE_NOMEM) {
        sqlite3_result_error_nomem(context);
    } else {
        sqlite3_result_error(context, sqlite3_errmsg(own->db), -1);
    }
    sqlite3_reset(own->statement);
}

static const char *text_of(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value)
                                                    : NULL;
}

static void member(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    size_t size = 0;
    const char *text = text_of(arguments[0]), *path = text_of(arguments[1]), *value;
    const char *name = text && path ? name_in(path, &size) : NULL;
    /* Most events lack any one field, and their own text needs no check. */
    if (name && sqlite3_value_subtype(arguments[0]) == SQL_PAYLOAD_SUBTYPE && !strstr(text, name))
        return;
    if (!name || !find_member(text, name, size, &value) || (value && !give_value(context, value)))
        ask_original(context, arguments);
}

static void close_original(void *data)
{
    original *own = data;
    sqlite3_finalize(own->statement);
    sqlite3_close(own->db);
    free(own);
}

bool sql_add_member_operator(sqlite3 *db)
{
    original *own = calloc(1, sizeof *own);
    return own && sqlite3_create_function_v2(db, "->>", 2, SQL_PURE_FUNCTION, own, member, NULL,
                                             NULL, close_original) == SQLITE_OK;
}
