/* `ttfleet runs` and `ttfleet report`: what is in the store. */
#include "common/fields.h"
#include "common/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/outputs.h"
#include "coordinator/report/layout.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/store.h"

enum {
    RUNS_SHOWN = 50
};

static const struct option_rule RUNS_FLAGS[] = {
    {"--last", "N", "how many of the newest to list (default 50)", NULL, false},
    {0},
};

static const struct option_rule REPORT_FLAGS[] = {
    {"--format", "FORMAT", "table (default) or json: the summary; jsonl or csv: the records", NULL,
     false},
    {0},
};

static void print_run(const json_t *run)
{
    const json_t *targets = json_object_get(json_object_get(run, "plan"), "targets");
    struct buffer what = {0};
    buffer_format(&what, "%s: %s", field_text(run, "name"),
                  field_text(json_array_get(targets, 0), "url"));
    if (json_array_size(targets) > 1)
        buffer_format(&what, " and %zu more", json_array_size(targets) - 1);
    printf("%5lld  %.16s  %-10s %10s %10s  ", (long long)field_integer(run, "id"),
           label_time(field_number(run, "origin_us") / 1e6).text, field_text(run, "state"),
           label_count(field_number(run, "measured")).text,
           label_count(field_number(run, "succeeded")).text);
    layout_label(stdout, what.data, 0);
    putchar('\n');
    buffer_fini(&what);
}

static bool print_runs(const char *store_path, int64_t most, struct error *error)
{
    sqlite3 *database = store_open(store_path, STORE_TO_READ, error);
    json_t *runs = database ? runs_list(database, most, error) : NULL;
    sqlite3_close(database);
    if (!runs)
        return false;
    printf("%5s  %-16s  %-10s %10s %10s  %s\n", "run", "started (UTC)", "state", "requests", "ok",
           "name: target");
    for (size_t i = 0; i < json_array_size(runs); i++)
        print_run(json_array_get(runs, i));
    json_decref(runs);
    return true;
}

static enum exit_status list_runs(const struct options *options, struct error *error)
{
    int64_t most = RUNS_SHOWN;
    struct buffer path = {0};
    enum exit_status status = EXIT_WRONG_CALL;
    if (options_count(options, "--last", &most, error) &&
        store_choose_path(&path, options_text(options, "--db"), error))
        status = print_runs(path.data, most, error) ? EXIT_DONE : EXIT_COULD_NOT_RUN;
    buffer_fini(&path);
    return status;
}

static enum exit_status print_report(const char *store_path, const char *reference,
                                     enum output_format format, struct error *error)
{
    struct snapshot snapshot;
    enum exit_status status = EXIT_COULD_NOT_RUN;
    if (!snapshot_open(&snapshot, store_path, reference, error))
        status = snapshot.database ? EXIT_WRONG_CALL : EXIT_COULD_NOT_RUN;
    else if (snapshot_write(&snapshot, stdout, format, error))
        status = EXIT_DONE;
    snapshot_close(&snapshot);
    return status;
}

static enum exit_status report(const struct options *options, struct error *error)
{
    const char *name = options_text(options, "--format");
    const char *reference = options_operand(options, 0);
    int format = name ? text_index(OUTPUT_FORMAT_NAMES, name) : OUTPUT_TABLE;
    if (format < 0) {
        error_set(error, "--format: '%s' is not one of table, json, jsonl and csv", name);
        return EXIT_WRONG_CALL;
    }
    struct buffer path = {0};
    enum exit_status status = EXIT_WRONG_CALL;
    if (store_choose_path(&path, options_text(options, "--db"), error))
        status = print_report(path.data, reference ? reference : "last", (enum output_format)format,
                              error);
    buffer_fini(&path);
    return status;
}

const struct command RUNS_COMMAND = {
    .name = "runs",
    .usage = {.synopsis = "ttfleet runs",
              .purpose = "Lists the stored runs.",
              .tables = {RUNS_FLAGS, STORE_FLAGS}},
    .run = list_runs,
};

const struct command REPORT_COMMAND = {
    .name = "report",
    .usage = {.synopsis = "ttfleet report [RUN]",
              .purpose =
                  "Reports on a stored run.\nRUN is its number, `last` (the default) or NAME@last.",
              .most_operands = 1,
              .tables = {REPORT_FLAGS, STORE_FLAGS}},
    .run = report,
};
