/* `ttfleet compare`: which of several runs or sweeps is better, as a report or a gate for CI. */
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/comparison_formats.h"
#include "coordinator/report/comparison_json.h"

static const struct option_rule COMPARE_FLAGS[] = {
    {"--fail-over", "RULE",
     "such as 'ttft p95 10%', 'errors 1%', 'bad_answers 1%', 'throughput 5%' or 'cost 10%'; exit "
     "status 3 if it got that much worse",
     NULL, true},
    {"--format", "FORMAT", "table (default), json, html for a page with charts, or md",
     CHOICES("table", "json", "html", "md"), false},
    {0},
};

static bool read_format(const struct options *options, enum output_format *format,
                        struct error *error)
{
    const char *name = options_text(options, "--format");
    return !name || comparison_formats_find(name, format) ||
           FAIL(error, "--format: '%s' is not one of table, json, html and md", name);
}

/* Two runs go as `before` and `after`, which a `serve` of any version takes. */
static bool set_runs(json_t *parameters, const struct options *options, struct error *error)
{
    size_t count = json_array_size(options->operands);
    if (count > MAX_COMPARED_RUNS)
        return FAIL(error, "more than the limit of %d runs", MAX_COMPARED_RUNS);
    if (count == 2)
        return api_call_set_run(parameters, "before", options_operand(options, 0), options,
                                error) &&
               api_call_set_run(parameters, "after", options_operand(options, 1), options, error);
    json_t *runs = json_array();
    json_object_set_new(parameters, "runs", runs);
    for (size_t i = 0; i < count; i++) {
        if (!api_call_set_run(parameters, "run", options_operand(options, i), options, error))
            return false;
        json_array_append(runs, json_object_get(parameters, "run"));
        json_object_del(parameters, "run");
    }
    return true;
}

/* An older `serve` gives only the changes in each region, from which no page can be drawn. */
static enum exit_status print_answer(const json_t *answer, enum output_format format,
                                     struct error *error)
{
    if (format == OUTPUT_HTML && !json_object_get(answer, "series")) {
        error_set(error, "--format html needs a newer `ttfleet serve`");
        return EXIT_USAGE;
    }
    struct comparison comparison;
    comparison_from_json(&comparison, answer);
    if (format == OUTPUT_JSON)
        formats_print_json(stdout, answer);
    else
        comparison_formats_print(stdout, format, &comparison);
    bool passed = comparison_passed(&comparison);
    comparison_fini(&comparison);
    return passed ? EXIT_DONE : EXIT_SLO_MISSED;
}

static enum exit_status compare(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/comparison", store_handle_compare,
                                                   false};
    struct exchange exchange = {
        .parameters = json_pack("{sO*}", "fail_over", options_all(options, "--fail-over"))};
    enum output_format format = OUTPUT_TABLE;
    enum exit_status status = EXIT_USAGE;
    if (read_format(options, &format, error) && set_runs(exchange.parameters, options, error))
        status = api_call_once(options, &operation, &exchange, error);
    if (status == EXIT_DONE)
        status = print_answer(exchange.answer, format, error);
    exchange_fini(&exchange);
    return status;
}

const struct command COMPARE_COMMAND = {
    .name = "compare",
    .usage = {.synopsis = "ttfleet compare BASELINE OTHER...",
              .purpose =
                  "Says which of two to eight runs or sweeps is better, and whether that is real.\n"
                  "Each is a run's number, `last`, NAME@last or a file from --records.",
              .least_operands = 2,
              .most_operands = SIZE_MAX,
              .tables = {COMPARE_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = compare,
};
