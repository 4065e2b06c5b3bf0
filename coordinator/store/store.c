#include "coordinator/store/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/system.h"
#include "coordinator/store/migrations.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/sql.h"

enum {
    APPLICATION_ID = 0x54544654, /* "TTFT" */
    BUSY_TIMEOUT_MS = 20 * 1000,
    WAL_ATTEMPTS = 200,
    WAL_RETRY_MS = 10,
};

static bool execute(sqlite3 *database, const char *script, struct error *error)
{
    return sqlite3_exec(database, script, NULL, NULL, NULL) == SQLITE_OK ||
           sql_fail(database, error);
}

static bool read_format(sqlite3 *database, int64_t *format, struct error *error)
{
    json_t *rows = sql_rows(database,
                            "SELECT user_version, application_id,"
                            " (SELECT count(*) FROM sqlite_schema) AS tables"
                            " FROM pragma_user_version, pragma_application_id",
                            NULL, error);
    if (!rows)
        return false;
    const json_t *row = json_array_get(rows, 0);
    *format = field_integer(row, "user_version");
    bool is_ours = field_integer(row, "application_id") == APPLICATION_ID ||
                   (field_integer(row, "tables") == 0 && *format == 0);
    json_decref(rows);
    const char *path = sqlite3_db_filename(database, "main");
    if (!is_ours || *format < 0)
        return FAIL(error, "%s is another program's database, not a ttfleet store", path);
    if (*format > CURRENT_FORMAT)
        return FAIL(error, "the store %s has format %lld, from a newer ttfleet; upgrade to read it",
                    path, (long long)*format);
    return true;
}

/* SQLite's busy timeout does not apply to this pragma, so it is retried here. */
static bool switch_to_wal(sqlite3 *database, struct error *error)
{
    for (int attempt = 0; attempt < WAL_ATTEMPTS; attempt++) {
        if (execute(database, "PRAGMA journal_mode = WAL", error))
            return true;
        if (sqlite3_errcode(database) != SQLITE_BUSY)
            break;
        sqlite3_sleep(WAL_RETRY_MS);
    }
    return false;
}

/* Whoever holds a lock on a store of an older format is an older ttfleet. After an upgrade it would
 * refuse its own store each time that it opened it again, as it does for every report. */
static bool check_not_in_use(sqlite3 *database, int64_t format, struct error *error)
{
    const char *path = sqlite3_db_filename(database, "main");
    if (format == 0 || format == CURRENT_FORMAT || !run_lock_any_is_held(path))
        return true;
    if (run_lock_is_held(path, SERVE_LOCK_KEY))
        return FAIL(error,
                    "an older `ttfleet serve` is running on the store %s, which this version would "
                    "have to upgrade under it; go through that serve with --on URL, or stop it and "
                    "start this version's",
                    path);
    return FAIL(error,
                "an older `ttfleet run` is writing to the store %s, which this version would have "
                "to upgrade under it; wait for its end, or give another --db",
                path);
}

static bool migrate(sqlite3 *database, struct error *error)
{
    int64_t format = 0;
    /* Read again under the lock: another process may have got here first. */
    if (!switch_to_wal(database, error) || !execute(database, "BEGIN IMMEDIATE", error) ||
        !read_format(database, &format, error) || !check_not_in_use(database, format, error))
        return false;
    for (; format < CURRENT_FORMAT; format++) {
        if (!execute(database, MIGRATIONS[format], error))
            return false;
    }
    struct buffer stamp = {0};
    buffer_format(&stamp, "PRAGMA application_id = %d; PRAGMA user_version = %lld; COMMIT",
                  APPLICATION_ID, (long long)CURRENT_FORMAT);
    bool done = execute(database, stamp.data, error);
    buffer_fini(&stamp);
    return done;
}

static bool make_parent_folder(const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return true;
    char *folder = memory_checked(strndup(path, (size_t)(slash - path)));
    bool made = system_make_folder(folder, error);
    free(folder);
    return made;
}

static bool set_up_connection(sqlite3 *database, struct error *error)
{
    int64_t format = 0;
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    /* A commit must reach the disk, because an agent deletes a batch once it is acknowledged. */
    return read_format(database, &format, error) && records_add_functions(database, error) &&
           execute(database, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216",
                   error) &&
           (format == CURRENT_FORMAT || migrate(database, error));
}

sqlite3 *store_open(const char *path, enum store_access mode, struct error *error)
{
    if (mode == STORE_TO_READ && access(path, F_OK) != 0) {
        error_set(error, "there is no store at %s; `ttfleet run` makes one, and --db names another",
                  path);
        return NULL;
    }
    if (mode == STORE_TO_WRITE && !make_parent_folder(path, error))
        return NULL;
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &database, flags, NULL) != SQLITE_OK)
        error_set(error, "cannot open the store %s: %s", path,
                  strerror(sqlite3_system_errno(database)));
    else if (set_up_connection(database, error))
        return database;
    sqlite3_close(database);
    return NULL;
}

bool store_begin_snapshot(sqlite3 *database, struct error *error)
{
    return sql_run(database, "BEGIN", NULL, error);
}

void store_close(sqlite3 *database)
{
    if (database)
        sql_clear_cache(database);
    sqlite3_close(database);
}

bool store_choose_path(struct buffer *path, const char *given, struct error *error)
{
    if (given && !given[0])
        return FAIL(error, "--db needs a file's path");
    if (given) {
        /* SQLite gives a meaning of its own to ":memory:" and "file:". */
        buffer_format(path, "%s%s", given[0] != '/' && strchr(given, ':') ? "./" : "", given);
        return true;
    }
    if (!system_user_folder(path, "XDG_DATA_HOME", ".local/share", error))
        return FAIL(error, "%s; give --db", error->text);
    buffer_append_text(path, "/ttfleet.db");
    return true;
}
