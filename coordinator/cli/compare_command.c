/* `ttfleet compare`: one run against another, as a table or a gate for CI. */
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/comparison_json.h"
#include "coordinator/report/comparison_table.h"

static const struct option_rule COMPARE_FLAGS[] = {
    {"--fail-over", "RULE", "such as 'ttft p95 10%'; exit status 3 if it got that much worse", NULL,
     true},
    {0},
};

static void print_table(FILE *out, const json_t *answer)
{
    struct comparison comparison;
    comparison_from_json(&comparison, answer);
    comparison_print(out, &comparison);
    comparison_fini(&comparison);
}

static bool passes_every_gate(const json_t *answer)
{
    struct comparison comparison;
    comparison_from_json(&comparison, answer);
    bool passed = comparison_passed(&comparison);
    comparison_fini(&comparison);
    return passed;
}

static enum exit_status compare(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/comparison", store_handle_compare,
                                                   false};
    struct exchange exchange = {
        .parameters = json_pack("{sO*}", "fail_over", options_all(options, "--fail-over"))};
    enum exit_status status = EXIT_USAGE;
    if (api_call_set_run(exchange.parameters, "before", options_operand(options, 0), options,
                         error) &&
        api_call_set_run(exchange.parameters, "after", options_operand(options, 1), options, error))
        status = api_call_to_print(options, &operation, &exchange, print_table, error);
    if (status == EXIT_DONE && !passes_every_gate(exchange.answer))
        status = EXIT_SLO_MISSED;
    exchange_fini(&exchange);
    return status;
}

const struct command COMPARE_COMMAND = {
    .name = "compare",
    .usage = {.synopsis = "ttfleet compare BEFORE AFTER",
              .purpose =
                  "Says how a run differs from another in each region, and whether that is real.\n"
                  "Each is a run's number, `last`, NAME@last or a file from --records.",
              .least_operands = 2,
              .most_operands = 2,
              .tables = {COMPARE_FLAGS, TABLE_OR_JSON_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = compare,
};
