#include "coordinator/report/snapshot.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "coordinator/import/records_file.h"
#include "coordinator/report/export.h"
#include "coordinator/report/html.h"
#include "coordinator/report/markdown.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/sweep.h"
#include "coordinator/report/table.h"
#include "coordinator/report/vllm.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

const char *const OUTPUT_FORMAT_NAMES[] = {"table", "json", "jsonl", "csv",
                                           "html",  "md",   "vllm",  NULL};

void outputs_print_json(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

static bool names_a_file(const char *reference)
{
    bool names_a_run = !reference[strspn(reference, "0123456789")] ||
                       text_equals(reference, "last") || text_ends_with(reference, "@last");
    return !names_a_run && (strpbrk(reference, "./") || access(reference, F_OK) == 0);
}

bool snapshot_open(struct snapshot *snapshot, const char *store_path, const char *reference,
                   struct error *error)
{
    bool is_file = names_a_file(reference);
    *snapshot = (struct snapshot){.cut = WHOLE_RUN};
    snapshot->database = is_file ? records_file_load(reference, error)
                                 : store_open(store_path, STORE_TO_READ, error);
    if (snapshot->database && sql_run(snapshot->database, "BEGIN", NULL, error))
        snapshot->run = runs_find(snapshot->database, is_file ? "last" : reference, error);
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
        snapshot->summary = summary_make(snapshot->database, snapshot->run, snapshot->cut, error);
    return snapshot->summary;
}

/* One line for each target of each step, as vLLM's --append-result writes them. */
static void print_vllm_results(FILE *out, const json_t *summary)
{
    const json_t *sweep = json_object_get(summary, "sweep");
    for (size_t step = 0; step < json_array_size(json_object_get(sweep, "steps")); step++)
        print_vllm_results(out, json_array_get(json_object_get(sweep, "steps"), step));
    for (size_t target = 0; !sweep && target < summary_target_count(summary); target++) {
        json_t *result = vllm_result(summary, target);
        json_dumpf(result, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        fputc('\n', out);
        json_decref(result);
    }
}

static void print_table(FILE *out, const json_t *summary)
{
    if (json_object_get(summary, "sweep"))
        sweep_print(out, summary);
    else
        table_print(out, summary);
}

bool snapshot_write(struct snapshot *snapshot, FILE *out, enum output_format format,
                    struct error *error)
{
    static void (*const printers[])(FILE *, const json_t *) = {
        [OUTPUT_TABLE] = print_table,       [OUTPUT_JSON] = outputs_print_json,
        [OUTPUT_HTML] = html_print,         [OUTPUT_MARKDOWN] = markdown_print,
        [OUTPUT_VLLM] = print_vllm_results,
    };
    if (!printers[format])
        return export_records(out, snapshot->database, snapshot->run, snapshot->cut,
                              format == OUTPUT_CSV ? EXPORT_CSV : EXPORT_JSON_LINES, error);
    if (!snapshot_summary(snapshot, error))
        return false;
    printers[format](out, snapshot->summary);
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
