/* coordinator/store/sql.h: small SQL statements, with parameters and rows as JSON.
 *
 * Each function takes over `parameters`, which is an array or NULL. A parameter that is itself an
 * object or an array is bound as its JSON text. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"

bool sql_run(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);

/* The caller owns the result: an array with an object for each row, keyed by column; NULL on
 * failure. A column named NAME_json is parsed, and keyed as NAME. */
json_t *sql_rows(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);

/* These keep the statement with the connection, for the few that run for every batch. Nothing else
 * may prepare the same text. Return a borrowed one, which is NULL on failure, before the next. */
bool sql_run_cached(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);
json_t *sql_rows_cached(sqlite3 *database, const char *sql, json_t *parameters,
                        struct error *error);
sqlite3_stmt *sql_borrow_cached(sqlite3 *database, const char *sql, struct error *error);
void sql_return_cached(sqlite3_stmt *statement);
void sql_clear_cache(sqlite3 *database); /* once no other statement is open */

/* The first column of each row, as int64_t. It takes far less memory than sql_rows. */
GArray *sql_integers(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);

/* For a statement that the caller steps through itself. NULL on failure. */
sqlite3_stmt *sql_prepare(sqlite3 *database, const char *sql, struct error *error);

/* Frees the statement; false if its last step failed. */
bool sql_finish(sqlite3_stmt *statement, struct error *error);

/* Sets `error` from the connection's last failure, and returns false. */
bool sql_fail(sqlite3 *database, struct error *error);
