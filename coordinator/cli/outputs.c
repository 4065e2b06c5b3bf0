#include "coordinator/cli/outputs.h"

#include <errno.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/report/export.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/table.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

const char *const OUTPUT_FORMAT_NAMES[] = {"table", "json", "jsonl", "csv", NULL};

bool snapshot_open(struct snapshot *snapshot, const char *store_path, const char *reference,
                   struct error *error)
{
    *snapshot = (struct snapshot){.database = store_open(store_path, STORE_TO_READ, error)};
    if (snapshot->database && sql_run(snapshot->database, "BEGIN", NULL, error))
        snapshot->run = runs_find(snapshot->database, reference, error);
    return snapshot->run != NULL;
}

void snapshot_close(struct snapshot *snapshot)
{
    json_decref(snapshot->summary);
    json_decref(snapshot->run);
    sqlite3_close(snapshot->database);
}

json_t *snapshot_summary(struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->summary)
        snapshot->summary = summary_make(snapshot->database, snapshot->run, error);
    return snapshot->summary;
}

bool snapshot_write(struct snapshot *snapshot, FILE *out, enum output_format format,
                    struct error *error)
{
    if (format == OUTPUT_JSON_LINES || format == OUTPUT_CSV)
        return export_records(out, snapshot->database, snapshot->run,
                              format == OUTPUT_CSV ? EXPORT_CSV : EXPORT_JSON_LINES, error);
    const json_t *summary = snapshot_summary(snapshot, error);
    if (!summary)
        return false;
    if (format == OUTPUT_TABLE) {
        table_print(out, summary);
    } else {
        json_dumpf(summary, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        fputc('\n', out);
    }
    return true;
}

bool snapshot_write_file(struct snapshot *snapshot, const char *path, enum output_format format,
                         struct error *error)
{
    if (text_equals(path, "-"))
        return snapshot_write(snapshot, stdout, format, error);
    FILE *out = fopen(path, "we");
    if (!out)
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    bool made = snapshot_write(snapshot, out, format, error);
    bool written = !ferror(out);
    if (fclose(out) != 0 || !written)
        return FAIL(error, "cannot write %s: %s; the run is in the store", path, strerror(errno));
    return made;
}
