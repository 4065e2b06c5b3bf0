#include "coordinator/store/sql.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

static const char JSON_SUFFIX[] = "_json";

bool sql_fail(sqlite3 *database, struct error *error)
{
    int cause = sqlite3_errcode(database) == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
    return FAIL(error, "the store %s: %s%s%s", sqlite3_db_filename(database, "main"),
                sqlite3_errmsg(database), cause ? ": " : "", cause ? strerror(cause) : "");
}

static void bind_value(sqlite3_stmt *statement, int position, const json_t *value)
{
    if (json_is_integer(value))
        sqlite3_bind_int64(statement, position, json_integer_value(value));
    else if (json_is_real(value))
        sqlite3_bind_double(statement, position, json_real_value(value));
    else if (json_is_string(value))
        sqlite3_bind_text(statement, position, json_string_value(value), -1, SQLITE_STATIC);
    else if (json_is_object(value) || json_is_array(value))
        sqlite3_bind_text(statement, position, json_dumps(value, JSON_COMPACT), -1, free);
}

static void bind_values(sqlite3_stmt *statement, const json_t *parameters)
{
    for (size_t i = 0; i < json_array_size(parameters); i++)
        bind_value(statement, (int)i + 1, json_array_get(parameters, i));
}

static json_t *read_value(sqlite3_stmt *statement, int column, bool is_json)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return json_real(sqlite3_column_double(statement, column));
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (!text)
        return NULL;
    return is_json ? json_loads(text, JSON_ALLOW_NUL, NULL) : json_string(text);
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        bool is_json = text_ends_with(name, JSON_SUFFIX);
        json_t *value = read_value(statement, column, is_json);
        json_object_setn_new(row, name, strlen(name) - (is_json ? strlen(JSON_SUFFIX) : 0),
                             value ? value : json_null());
    }
    return row;
}

/* The statement may be NULL, after a failure. */
static json_t *read_rows(sqlite3_stmt *statement, const json_t *parameters, struct error *error)
{
    if (!statement)
        return NULL;
    json_t *rows = json_array();
    bind_values(statement, parameters);
    int result = sqlite3_step(statement);
    for (; result == SQLITE_ROW; result = sqlite3_step(statement))
        json_array_append_new(rows, read_row(statement));
    if (result == SQLITE_DONE)
        return rows;
    sql_fail(sqlite3_db_handle(statement), error);
    json_decref(rows);
    return NULL;
}

json_t *sql_rows(sqlite3 *database, const char *sql, json_t *parameters, struct error *error)
{
    sqlite3_stmt *statement = sql_prepare(database, sql, error);
    json_t *rows = read_rows(statement, parameters, error);
    sqlite3_finalize(statement);
    json_decref(parameters);
    return rows;
}

/* SQLite lists a connection's statements, so that list is the cache. */
sqlite3_stmt *sql_borrow_cached(sqlite3 *database, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = sqlite3_next_stmt(database, NULL);
    while (statement && !text_equals(sqlite3_sql(statement), sql))
        statement = sqlite3_next_stmt(database, statement);
    return statement ? statement : sql_prepare(database, sql, error);
}

void sql_return_cached(sqlite3_stmt *statement)
{
    if (!statement)
        return;
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

void sql_clear_cache(sqlite3 *database)
{
    while (sqlite3_next_stmt(database, NULL))
        sqlite3_finalize(sqlite3_next_stmt(database, NULL));
}

json_t *sql_rows_cached(sqlite3 *database, const char *sql, json_t *parameters, struct error *error)
{
    sqlite3_stmt *statement = sql_borrow_cached(database, sql, error);
    json_t *rows = read_rows(statement, parameters, error);
    sql_return_cached(statement);
    json_decref(parameters);
    return rows;
}

sqlite3_stmt *sql_prepare(sqlite3 *database, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        sql_fail(database, error);
    return statement;
}

bool sql_finish(sqlite3_stmt *statement, struct error *error)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    return sqlite3_finalize(statement) == SQLITE_OK || sql_fail(database, error);
}

GArray *sql_integers(sqlite3 *database, const char *sql, json_t *parameters, struct error *error)
{
    sqlite3_stmt *statement = sql_prepare(database, sql, error);
    GArray *integers = NULL;
    if (statement) {
        integers = g_array_new(false, false, sizeof(int64_t));
        bind_values(statement, parameters);
        while (sqlite3_step(statement) == SQLITE_ROW) {
            int64_t integer = sqlite3_column_int64(statement, 0);
            g_array_append_val(integers, integer);
        }
        if (!sql_finish(statement, error))
            g_clear_pointer(&integers, g_array_unref);
    }
    json_decref(parameters);
    return integers;
}

static bool discard_rows(json_t *rows)
{
    bool done = rows != NULL;
    json_decref(rows);
    return done;
}

bool sql_run(sqlite3 *database, const char *sql, json_t *parameters, struct error *error)
{
    return discard_rows(sql_rows(database, sql, parameters, error));
}

bool sql_run_cached(sqlite3 *database, const char *sql, json_t *parameters, struct error *error)
{
    return discard_rows(sql_rows_cached(database, sql, parameters, error));
}
