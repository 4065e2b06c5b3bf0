/* `ttfleet compare`: one run against another, as a table or a gate for CI. */
#include "coordinator/cli/commands.h"
#include "coordinator/report/comparison.h"
#include "coordinator/report/snapshot.h"
#include "coordinator/store/store.h"

static const struct option_rule COMPARE_FLAGS[] = {
    {"--fail-over", "RULE", "such as 'ttft p95 10%'; exit status 3 if it got that much worse", NULL,
     true},
    {"--format", "FORMAT", "table (default) or json", NULL, false},
    {0},
};

struct request {
    struct gate_rule gates[MAX_SLO_RULES];
    size_t gate_count;
    bool wants_json;
    struct buffer store_path;
};

static bool read_request(struct request *request, const struct options *options,
                         struct error *error)
{
    const json_t *rules = options_all(options, "--fail-over");
    const char *format = options_text(options, "--format");
    request->wants_json = format && text_equals(format, "json");
    if (format && !request->wants_json && !text_equals(format, "table"))
        return FAIL(error, "--format: '%s' is neither table nor json", format);
    if (json_array_size(rules) > MAX_SLO_RULES)
        return FAIL(error, "--fail-over: more than the limit of %d rules", MAX_SLO_RULES);
    for (; request->gate_count < json_array_size(rules); request->gate_count++) {
        const char *text = json_string_value(json_array_get(rules, request->gate_count));
        if (!comparison_parse_gate(&request->gates[request->gate_count], text, error))
            return FAIL(error, "--fail-over '%s': %s", text, error->text);
    }
    return store_choose_path(&request->store_path, options_text(options, "--db"), error);
}

static bool open_run(struct snapshot *snapshot, const struct request *request,
                     const char *reference, struct error *error)
{
    if (!snapshot_open(snapshot, request->store_path.data, reference, error) ||
        !snapshot_summary(snapshot, error))
        return false;
    return !json_object_get(snapshot->summary, "sweep") ||
           FAIL(error, "'%s' is a sweep; compare its steps, by their numbers in its report",
                reference);
}

static enum exit_status print_comparison(const struct snapshot snapshots[2],
                                         const struct request *request, struct error *error)
{
    struct compared_run runs[2];
    for (size_t i = 0; i < 2; i++)
        runs[i] =
            (struct compared_run){snapshots[i].database, snapshots[i].run, snapshots[i].summary};
    json_t *comparison = comparison_make(runs, request->gates, request->gate_count, error);
    if (!comparison)
        return EXIT_COULD_NOT_RUN;
    if (request->wants_json)
        outputs_print_json(stdout, comparison);
    else
        comparison_print(stdout, comparison);
    enum exit_status status = comparison_passed(comparison) ? EXIT_DONE : EXIT_SLO_MISSED;
    json_decref(comparison);
    return status;
}

static enum exit_status compare(const struct options *options, struct error *error)
{
    struct request request = {0};
    struct snapshot snapshots[2] = {0};
    enum exit_status status = EXIT_WRONG_CALL;
    if (read_request(&request, options, error) &&
        open_run(&snapshots[0], &request, options_operand(options, 0), error) &&
        open_run(&snapshots[1], &request, options_operand(options, 1), error))
        status = print_comparison(snapshots, &request, error);
    snapshot_close(&snapshots[0]);
    snapshot_close(&snapshots[1]);
    buffer_fini(&request.store_path);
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
              .tables = {COMPARE_FLAGS, STORE_FLAGS}},
    .run = compare,
};
