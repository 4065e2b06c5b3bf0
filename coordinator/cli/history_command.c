/* `ttfleet history`: the runs of one name, by hour, weekday, day or week. */
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/history_formats.h"
#include "coordinator/report/history_json.h"
#include "coordinator/report/terminal.h"

static const struct option_rule HISTORY_FLAGS[] = {
    {"--metric", "NAME", "ttft (default), e2e, tpot or any other of an SLO, such as errors", NULL,
     false},
    {"--percentile", "P", "such as 50 or p99, or mean (default p95; p5 for tokens_per_s)", NULL,
     false},
    {"--by", "AXIS", "hour of the day (default), weekday, day, week, date_hour or auto",
     HISTORY_AXIS_NAMES, false},
    {"--timezone", "ZONE", "such as Europe/Madrid, or `local` for each region's own (default UTC)",
     NULL, false},
    {"--hour", "H", "only this hour of each day, from 0 to 23", NULL, false},
    {"--from", "TIME", "a date, or how long ago, such as 7d", NULL, false},
    {"--to", "TIME", "the same, for the end", NULL, false},
    {"--exact", NULL, "exact percentiles however many requests there are, which is slower", NULL,
     false},
    {"--format", "FORMAT", "table (default), json, html for a heat map, or a summary as md or csv",
     CHOICES("table", "json", "html", "md", "csv"), false},
    {0},
};

static bool read_format(const struct options *options, enum output_format *format,
                        struct error *error)
{
    const char *name = options_text(options, "--format");
    return !name || history_formats_find(name, format) ||
           FAIL(error, "--format: '%s' is not one of table, json, html, md and csv", name);
}

/* An older `serve` counts no failed runs or skipped slots, which a summary would give as none. */
static bool check_answer(const json_t *answer, enum output_format format, struct error *error)
{
    bool is_summary = format == OUTPUT_MARKDOWN || format == OUTPUT_CSV;
    return !is_summary || json_object_get(answer, "skips") ||
           FAIL(error, "--format %s needs a newer `ttfleet serve`", FORMATS[format].name);
}

static void print_history(const json_t *answer, enum output_format format)
{
    if (format == OUTPUT_JSON) {
        formats_print_json(stdout, answer);
        return;
    }
    struct history history;
    history_from_json(&history, answer);
    history_formats_print(stdout, format, &history);
    for (size_t i = 0; format == OUTPUT_CSV && i < history.warning_count; i++)
        terminal_wrapped(stderr, "Warning", ENTRY_COLUMN, history.warnings[i]);
    history_fini(&history);
}

static enum exit_status show_history(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/history/{name}", store_handle_history,
                                                   false};
    static const char *const flags[] = {"--metric", "--percentile", "--by", "--timezone",
                                        "--hour",   "--from",       "--to", NULL};
    enum output_format format = OUTPUT_TABLE;
    if (!read_format(options, &format, error))
        return EXIT_USAGE;
    struct exchange exchange = {.parameters = json_object()};
    json_object_set_new(exchange.parameters, "name", json_string(options_operand(options, 0)));
    api_call_copy_flags(exchange.parameters, options, flags);
    if (options_text(options, "--exact"))
        json_object_set_new(exchange.parameters, "exact", json_string("true"));
    enum exit_status status = api_call_once(options, &operation, &exchange, error);
    if (status == EXIT_DONE && !check_answer(exchange.answer, format, error))
        status = EXIT_USAGE;
    if (status == EXIT_DONE)
        print_history(exchange.answer, format);
    exchange_fini(&exchange);
    return status;
}

const struct command HISTORY_COMMAND = {
    .name = "history",
    .usage = {.synopsis = "ttfleet history NAME",
              .purpose = "Pools all the runs of one name by hour of the day, weekday, day or week.",
              .least_operands = 1,
              .most_operands = 1,
              .tables = {HISTORY_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = show_history,
};
