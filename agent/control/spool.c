#include "agent/control/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/system.h"

enum {
    SPOOL_FORMAT = 1
};

static const char SUFFIX[] = ".spool";
static const char SETTINGS[] = "PRAGMA locking_mode = EXCLUSIVE;"
                               "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = NORMAL;"
                               "PRAGMA wal_autocheckpoint = 256;";
static const char SCHEMA[] = "BEGIN;"
                             "CREATE TABLE batches ("
                             " run TEXT NOT NULL,"
                             " process TEXT NOT NULL,"
                             " sequence INTEGER NOT NULL,"
                             " body BLOB NOT NULL,"
                             " PRIMARY KEY (run, process, sequence));"
                             "PRAGMA user_version = 1;"
                             "COMMIT;";

#define WHERE_KEY " WHERE run = ?1 AND process = ?2 AND sequence = ?3"

enum statement {
    STATEMENT_PUT,
    STATEMENT_GET,
    STATEMENT_REMOVE,
    STATEMENT_COUNT,
};

static const char *const STATEMENT_TEXTS[STATEMENT_COUNT] = {
    [STATEMENT_PUT] = "INSERT INTO batches VALUES (?, ?, ?, ?)",
    [STATEMENT_GET] = "SELECT body FROM batches" WHERE_KEY,
    [STATEMENT_REMOVE] = "DELETE FROM batches" WHERE_KEY,
};

struct spool {
    struct buffer path;
    int lock;
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT]; /* each is NULL until its first use */
};

/* -1 if the query fails. */
static int64_t query_number(struct spool *spool, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(spool->database, sql, -1, &statement, NULL);
    int64_t number =
        sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
    sqlite3_finalize(statement);
    return number;
}

static void release(struct spool *spool, bool delete_file)
{
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(spool->statements[i]);
    sqlite3_close(spool->database);
    if (delete_file)
        unlink(spool->path.data);
    if (spool->lock >= 0)
        close(spool->lock);
    buffer_fini(&spool->path);
    free(spool);
}

void spool_close(struct spool *spool)
{
    if (spool)
        release(spool, query_number(spool, "SELECT count(*) FROM batches") == 0);
}

static struct spool *spool_new(const char *folder, const char *name, const char *suffix)
{
    struct spool *spool = memory_new(1, sizeof *spool);
    buffer_format(&spool->path, "%s/%s%s", folder, name, suffix);
    spool->lock = -1;
    return spool;
}

/* Fails too for a file that its last holder deleted between our open and our lock. */
static bool take_lock(struct spool *spool, int open_flags)
{
    struct stat status;
    spool->lock = open(spool->path.data, O_RDWR | O_CLOEXEC | open_flags, S_IRUSR | S_IWUSR);
    return spool->lock >= 0 && flock(spool->lock, LOCK_EX | LOCK_NB) == 0 &&
           fstat(spool->lock, &status) == 0 && status.st_nlink > 0;
}

static bool open_database(struct spool *spool, struct error *error)
{
    const char *path = spool->path.data;
    if (sqlite3_open_v2(path, &spool->database, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK ||
        sqlite3_exec(spool->database, SETTINGS, NULL, NULL, NULL) != SQLITE_OK)
        return FAIL(error, "cannot open the spool %s: %s", path, sqlite3_errmsg(spool->database));
    int64_t format = query_number(spool, "PRAGMA user_version");
    if (format > SPOOL_FORMAT)
        return FAIL(error, "the spool %s was written by a newer ttfleet", path);
    if (format != SPOOL_FORMAT &&
        sqlite3_exec(spool->database, SCHEMA, NULL, NULL, NULL) != SQLITE_OK)
        return FAIL(error, "cannot write the spool %s: %s", path, sqlite3_errmsg(spool->database));
    return true;
}

/* The lock is held while a spool is created and while orphans are sought, so that a new spool is
 * not taken for an orphan before it is locked. closedir releases it. */
static DIR *lock_folder(const char *folder)
{
    DIR *listing = opendir(folder);
    if (listing)
        flock(dirfd(listing), LOCK_EX);
    return listing;
}

struct spool *spool_create(const char *folder, const char *process, struct error *error)
{
    if (!system_make_folder(folder, error))
        return NULL;
    struct spool *spool = spool_new(folder, process, SUFFIX);
    DIR *listing = lock_folder(folder);
    bool locked = listing && take_lock(spool, O_CREAT | O_EXCL);
    if (!locked)
        error_set(error, "cannot make a spool in %s: %s", folder, strerror(errno));
    if (listing)
        closedir(listing);
    if (locked && open_database(spool, error))
        return spool;
    release(spool, locked);
    return NULL;
}

static struct spool *open_orphan(const char *folder, const char *name)
{
    struct spool *spool = spool_new(folder, name, "");
    struct error error;
    if (take_lock(spool, 0)) {
        if (open_database(spool, &error))
            return spool;
        log_line("%s; it is left as it is", error.text);
    }
    release(spool, false);
    return NULL;
}

void spool_adopt_orphans(const char *folder, void (*adopt)(void *owner, struct spool *orphan),
                         void *owner)
{
    DIR *listing = lock_folder(folder);
    if (!listing)
        return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (!text_ends_with(entry->d_name, SUFFIX))
            continue;
        struct spool *orphan = open_orphan(folder, entry->d_name);
        if (orphan)
            adopt(owner, orphan);
    }
    closedir(listing);
}

void spool_process(const struct spool *spool, char process[RANDOM_ID_BYTES])
{
    text_clean(process, RANDOM_ID_BYTES, strrchr(spool->path.data, '/') + 1);
}

/* NULL on failure. Reset it after use. */
static sqlite3_stmt *statement_for(struct spool *spool, enum statement kind,
                                   const struct batch_key *key)
{
    if (!spool->statements[kind] && sqlite3_prepare_v2(spool->database, STATEMENT_TEXTS[kind], -1,
                                                       &spool->statements[kind], NULL) != SQLITE_OK)
        return NULL;
    sqlite3_stmt *statement = spool->statements[kind];
    sqlite3_bind_text(statement, 1, key->run, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, key->process, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 3, key->sequence);
    return statement;
}

bool spool_put(struct spool *spool, const struct batch_key *key, struct span body,
               struct error *error)
{
    sqlite3_stmt *insert = statement_for(spool, STATEMENT_PUT, key);
    bool written =
        insert &&
        sqlite3_bind_blob(insert, 4, body.data, (int)body.length, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(insert) == SQLITE_DONE;
    if (!written)
        error_set(error, "cannot write the spool %s: %s", spool->path.data,
                  sqlite3_errmsg(spool->database));
    sqlite3_reset(insert);
    return written;
}

bool spool_get(struct spool *spool, const struct batch_key *key, struct buffer *body)
{
    sqlite3_stmt *select = statement_for(spool, STATEMENT_GET, key);
    bool found = sqlite3_step(select) == SQLITE_ROW;
    if (found) {
        const void *bytes = sqlite3_column_blob(select, 0);
        buffer_append(body, bytes, (size_t)sqlite3_column_bytes(select, 0));
    }
    sqlite3_reset(select);
    return found;
}

/* If this fails, the batch is sent again later, and the coordinator recognizes the duplicate by its
 * key. */
void spool_remove(struct spool *spool, const struct batch_key *key)
{
    sqlite3_stmt *delete = statement_for(spool, STATEMENT_REMOVE, key);
    sqlite3_step(delete);
    sqlite3_reset(delete);
}

void spool_list(struct spool *spool,
                void (*on_key)(void *owner, struct spool *spool, const struct batch_key *key),
                void *owner)
{
    static const char sql[] = "SELECT run, process, sequence FROM batches ORDER BY 1, 2, 3";
    sqlite3_stmt *select = NULL;
    sqlite3_prepare_v2(spool->database, sql, -1, &select, NULL);
    while (sqlite3_step(select) == SQLITE_ROW) {
        struct batch_key key = {.sequence = sqlite3_column_int64(select, 2)};
        text_clean(key.run, sizeof key.run, (const char *)sqlite3_column_text(select, 0));
        text_clean(key.process, sizeof key.process, (const char *)sqlite3_column_text(select, 1));
        on_key(owner, spool, &key);
    }
    sqlite3_finalize(select);
}
