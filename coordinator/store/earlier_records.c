#include "coordinator/store/earlier_records.h"

#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

static const char SELECT_FIRST[] =
    "SELECT region, target, status, warmup, coalesce(ttft_us, -1), e2e_us, start_us"
    " FROM records WHERE run = ? ORDER BY rowid LIMIT ?";

static void read_text(sqlite3_stmt *select, int column, char *text, size_t size)
{
    const char *value = (const char *)sqlite3_column_text(select, column);
    text_clean(text, size, value ? value : "");
}

static void read_record(sqlite3_stmt *select, struct record *record)
{
    read_text(select, 0, record->region, sizeof record->region);
    read_text(select, 1, record->target, sizeof record->target);
    read_text(select, 2, record->status, sizeof record->status);
    record->warmup = sqlite3_column_int64(select, 3);
    record->ttft_us = sqlite3_column_int64(select, 4);
    record->e2e_us = sqlite3_column_int64(select, 5);
    record->start_us = sqlite3_column_int64(select, 6);
}

static bool visit_rows(sqlite3_stmt *select, earlier_record_visitor *visit, void *owner)
{
    struct record record = {0};
    for (;;) {
        int result = sqlite3_step(select);
        if (result != SQLITE_ROW)
            return result == SQLITE_DONE;
        read_record(select, &record);
        if (!visit(owner, &record))
            return true;
    }
}

bool earlier_records_visit(struct earlier_records records, earlier_record_visitor *visit,
                           void *owner, struct error *error)
{
    sqlite3 *database = store_open(records.store_path, STORE_TO_READ, error);
    if (!database)
        return false;
    sqlite3_stmt *select = NULL;
    bool read = sqlite3_prepare_v2(database, SELECT_FIRST, -1, &select, NULL) == SQLITE_OK &&
                sqlite3_bind_int64(select, 1, records.run) == SQLITE_OK &&
                sqlite3_bind_int64(select, 2, records.count) == SQLITE_OK &&
                visit_rows(select, visit, owner);
    if (!read)
        sql_fail(database, error);
    sqlite3_finalize(select);
    store_close(database);
    return read;
}
