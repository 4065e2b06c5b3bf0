/* `ttfleet history`: the runs of one name, by hour, weekday or day. */
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/history_json.h"
#include "coordinator/report/history_table.h"
#include "coordinator/report/html.h"

static const struct option_rule HISTORY_FLAGS[] = {
    {"--metric", "NAME", "ttft (default), e2e, tpot, itl or any other of an SLO, or errors", NULL,
     false},
    {"--percentile", "P", "such as 50 or p99, or mean (default p95; p5 for tokens_per_s)", NULL,
     false},
    {"--by", "AXIS", "hour of the day (default), weekday or day", HISTORY_AXIS_NAMES, false},
    {"--timezone", "ZONE", "such as Europe/Madrid, or `local` for each region's own (default UTC)",
     NULL, false},
    {"--hour", "H", "only this hour of each day, from 0 to 23", NULL, false},
    {"--from", "TIME", "a date, or how long ago, such as 7d", NULL, false},
    {"--to", "TIME", "the same, for the end", NULL, false},
    {"--format", "FORMAT", "table (default), json, or html for a heat map",
     CHOICES("table", "json", "html"), false},
    {0},
};

static bool read_format(const struct options *options, enum output_format *format,
                        struct error *error)
{
    const char *name = options_text(options, "--format");
    if (!name)
        return true;
    bool is_valid = formats_find(name, format, error) &&
                    (*format == OUTPUT_TABLE || *format == OUTPUT_JSON || *format == OUTPUT_HTML);
    return is_valid || FAIL(error, "--format: '%s' is not one of table, json and html", name);
}

static void print_history(const json_t *answer, enum output_format format)
{
    if (format == OUTPUT_JSON) {
        formats_print_json(stdout, answer);
        return;
    }
    struct history history;
    history_from_json(&history, answer);
    if (format == OUTPUT_HTML)
        html_print_history(stdout, &history);
    else
        history_print(stdout, &history);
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
    enum exit_status status = api_call_once(options, &operation, &exchange, error);
    if (status == EXIT_DONE)
        print_history(exchange.answer, format);
    exchange_fini(&exchange);
    return status;
}

const struct command HISTORY_COMMAND = {
    .name = "history",
    .usage = {.synopsis = "ttfleet history NAME",
              .purpose = "Pools all the runs of one name by hour of the day, weekday or day.",
              .least_operands = 1,
              .most_operands = 1,
              .tables = {HISTORY_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = show_history,
};
