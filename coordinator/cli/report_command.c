/* `ttfleet runs` and `ttfleet report`: what is in the store. */
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/terminal.h"

static const struct option_rule RUNS_FLAGS[] = {
    {"--last", "N", "how many of the newest to list (default 50)", NULL, false},
    {"--name", "NAME", "only the runs of this name", NULL, false},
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

static void print_run(FILE *out, const json_t *run)
{
    const json_t *targets = json_object_get(run, "targets");
    const char *first_url = json_string_value(json_array_get(targets, 0));
    struct buffer what = {0};
    if (field_is_set(run, "parent"))
        buffer_format(&what, "the step at %g of ", field_number(run, "step"));
    buffer_format(&what, "%s: %s", field_text(run, "name"), first_url ? first_url : "");
    if (json_array_size(targets) > 1)
        buffer_format(&what, " and %zu more", json_array_size(targets) - 1);
    if (json_array_size(json_object_get(run, "shared_with")) > 0)
        buffer_append_text(&what, " (shared)");
    fprintf(out, "%5lld  %.16s  ", (long long)field_integer(run, "id"),
            label_time(field_number(run, "started_at")).text);
    terminal_label(out, field_text(run, "state"), sizeof "incomplete");
    fprintf(out, "%10s %10s  ", label_count(field_number(run, "requests")).text,
            label_count(field_number(run, "ok")).text);
    terminal_label(out, what.data, 0);
    fputc('\n', out);
    buffer_fini(&what);
}

static void print_runs(FILE *out, const json_t *listing)
{
    const json_t *runs = json_object_get(listing, "runs");
    fprintf(out, "%5s  %-16s  %-10s %10s %10s  %s\n", "run", "started (UTC)", "state", "requests",
            "ok", "name: target");
    for (size_t i = 0; i < json_array_size(runs); i++)
        print_run(out, json_array_get(runs, i));
}

static enum exit_status list_runs(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/runs", store_handle_list_runs, false};
    int64_t most = 0;
    if (!options_count(options, "--last", &most, error))
        return EXIT_USAGE;
    struct exchange exchange = {.parameters =
                                    json_pack("{ss* ss*}", "limit", options_text(options, "--last"),
                                              "name", options_text(options, "--name"))};
    enum exit_status status = api_call_to_print(options, &operation, &exchange, print_runs, error);
    exchange_fini(&exchange);
    return status;
}

/* What the summary holds is drawn here, so that no server's bytes reach the terminal. */
static enum exit_status print_report(const struct options *options, const struct format *format,
                                     struct exchange *exchange, struct error *error)
{
    static const char *const flags[] = {"--from", "--to", NULL};
    api_call_copy_flags(exchange->parameters, options, flags);
    if (!format->print) {
        field_set_text(exchange->parameters, "format", format->name);
        exchange->out = stdout;
    }
    enum exit_status status = api_call_once(options, &REPORT_RUN, exchange, error);
    if (status == EXIT_DONE && format->print)
        format->print(stdout, exchange->answer);
    return status;
}

static enum exit_status report(const struct options *options, struct error *error)
{
    const char *name = options_text(options, "--format");
    const char *reference = options_operand(options, 0);
    enum output_format format = OUTPUT_TABLE;
    struct exchange exchange = {.parameters = json_object()};
    enum exit_status status = EXIT_USAGE;
    if ((!name || formats_find(name, &format, error)) &&
        api_call_set_run(exchange.parameters, "run", reference ? reference : "last", options,
                         error))
        status = print_report(options, &FORMATS[format], &exchange, error);
    exchange_fini(&exchange);
    return status;
}

const struct command RUNS_COMMAND = {
    .name = "runs",
    .usage = {.synopsis = "ttfleet runs",
              .purpose = "Lists the stored runs.",
              .tables = {RUNS_FLAGS, TABLE_OR_JSON_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = list_runs,
};

const struct command REPORT_COMMAND = {
    .name = "report",
    .usage = {.synopsis = "ttfleet report [RUN]",
              .purpose = "Reports on a stored run.\n"
                         "RUN is its number, `last` (the default), NAME@last or a records file.",
              .most_operands = 1,
              .tables = {REPORT_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = report,
};
