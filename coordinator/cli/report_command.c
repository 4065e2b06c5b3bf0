/* `ttfleet runs` and `ttfleet report`: what is in the store. */
#include "common/fields.h"
#include "common/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/import/date.h"
#include "coordinator/report/layout.h"
#include "coordinator/report/snapshot.h"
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
    {"--format", "FORMAT", "table (default), json, html, md or vllm; jsonl or csv for the records",
     NULL, false},
    {"--from", "TIME", "only requests due from this long after the start, or from this date", NULL,
     false},
    {"--to", "TIME", "and before this", NULL, false},
    {0},
};

static void print_run(const json_t *run)
{
    const json_t *targets = json_object_get(json_object_get(run, "plan"), "targets");
    struct buffer what = {0};
    if (field_is_set(run, "parent"))
        buffer_format(&what, "the step at %g of ",
                      field_number(json_object_get(run, "plan"), "step"));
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

static bool read_moment(const struct options *options, const char *flag, const json_t *run,
                        int64_t *since_start_us, struct error *error)
{
    const char *text = options_text(options, flag);
    int64_t offset_ns = 0;
    struct date date;
    if (!text)
        return true;
    if (runs_has_steps(run))
        return FAIL(error, "%s cuts a single run; give the number of one of this sweep's steps",
                    flag);
    if (quantity_duration(text, &offset_ns, error))
        *since_start_us = offset_ns / 1000;
    else if (date_parse(text, &date) && date.unix_us[MONTH_FIRST] == date.unix_us[DAY_FIRST])
        *since_start_us = date.unix_us[MONTH_FIRST] - field_integer(run, "origin_us");
    else
        return FAIL(error,
                    "%s: '%s' is neither a time since the start, such as 10m, nor a date such as "
                    "'2026-03-01 14:05'",
                    flag, text);
    return true;
}

static bool read_cut(struct snapshot *snapshot, const struct options *options, struct error *error)
{
    struct window *cut = &snapshot->cut;
    if (!read_moment(options, "--from", snapshot->run, &cut->from_us, error) ||
        !read_moment(options, "--to", snapshot->run, &cut->to_us, error))
        return false;
    int64_t length_us =
        field_integer(snapshot->run, "ended_at_us") - field_integer(snapshot->run, "origin_us");
    if (cut->from_us > 0 && cut->from_us >= length_us && field_is_set(snapshot->run, "ended_at_us"))
        return FAIL(error, "--from is past the end of the run, which lasted %.1fs",
                    (double)length_us / 1e6);
    return (cut->from_us < cut->to_us && cut->to_us > 0) ||
           FAIL(error, "--to must be after --from, and after the run's start");
}

static enum exit_status print_report(const struct options *options, const char *store_path,
                                     const char *reference, enum output_format format,
                                     struct error *error)
{
    struct snapshot snapshot;
    enum exit_status status = EXIT_COULD_NOT_RUN;
    if (!snapshot_open(&snapshot, store_path, reference, error))
        status = snapshot.database ? EXIT_WRONG_CALL : EXIT_COULD_NOT_RUN;
    else if (!read_cut(&snapshot, options, error))
        status = EXIT_WRONG_CALL;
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
        error_set(error, "--format: '%s' is not one of table, json, html, md, vllm, jsonl and csv",
                  name);
        return EXIT_WRONG_CALL;
    }
    struct buffer path = {0};
    enum exit_status status = EXIT_WRONG_CALL;
    if (store_choose_path(&path, options_text(options, "--db"), error))
        status = print_report(options, path.data, reference ? reference : "last",
                              (enum output_format)format, error);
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
              .purpose = "Reports on a stored run.\nRUN is its number, `last` (the default), "
                         "NAME@last or a records file.",
              .most_operands = 1,
              .tables = {REPORT_FLAGS, STORE_FLAGS}},
    .run = report,
};
