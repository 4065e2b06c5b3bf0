/* coordinator/store/sql.h: small SQL statements, with parameters and rows as JSON.
 *
 * Each takes over `parameters`, an array or NULL. An object or array is bound as its JSON text. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"

bool sql_run(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);

/* An array of objects keyed by column, or NULL. A column named NAME_json comes parsed, as NAME. */
json_t *sql_rows(sqlite3 *database, const char *sql, json_t *parameters, struct error *error);

/* Explains the connection's last failure, and returns false. */
bool sql_fail(sqlite3 *database, struct error *error);
