#include "coordinator/analysis/run_snapshot.h"

#include "coordinator/analysis/summary.h"
#include "coordinator/import/records_file.h"
#include "coordinator/store/run_rows.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

static bool open_in(struct snapshot *snapshot, sqlite3 *database, const char *reference,
                    struct error *error)
{
    *snapshot = (struct snapshot){.database = database, .cut = WHOLE_RUN};
    if (database && sql_run(database, "BEGIN", NULL, error))
        snapshot->run = run_rows_find(database, reference, error);
    return snapshot->run != NULL;
}

bool snapshot_open(struct snapshot *snapshot, const char *store_path, const char *reference,
                   struct error *error)
{
    return open_in(snapshot, store_open(store_path, STORE_TO_READ, error), reference, error);
}

bool snapshot_open_records_file(struct snapshot *snapshot, const char *path, struct error *error)
{
    return open_in(snapshot, records_file_load(path, error), "last", error);
}

void snapshot_close(struct snapshot *snapshot)
{
    json_decref(snapshot->summary);
    json_decref(snapshot->run);
    sqlite3_close(snapshot->database);
}

bool snapshot_lacks_run(const struct snapshot *snapshot)
{
    return snapshot->database && sqlite3_errcode(snapshot->database) == SQLITE_OK;
}

json_t *snapshot_summary(struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->summary)
        snapshot->summary = summary_make(snapshot->database, snapshot->run, snapshot->cut, error);
    return snapshot->summary;
}
