/* coordinator/store/store.h: the SQLite file that holds runs and their records.
 *
 * It is in WAL mode, so readers never wait for the writer. Its format is numbered: an older file is
 * brought up to date when opened, unless an older ttfleet is running on it. A newer one is refused.
 */
#pragma once

#include <sqlite3.h>

#include "common/buffer.h"
#include "common/error.h"

enum store_access {
    STORE_TO_READ,  /* it must exist */
    STORE_TO_WRITE, /* it is made if need be */
};

/* A connection is for one thread at a time. NULL on failure. */
sqlite3 *store_open(const char *path, enum store_access mode, struct error *error);
void store_close(sqlite3 *database); /* accepts NULL */

/* Until it is closed, the connection sees the store as it is at its next read. */
bool store_begin_snapshot(sqlite3 *database, struct error *error);

/* Appends the path that --db gave or, if `given` is NULL, the default in the user's data folder. */
bool store_choose_path(struct buffer *path, const char *given, struct error *error);
