/* `ttfleet check`: a spec's plan, and what it would spend, with no request sent. */
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/sequence.h"
#include "coordinator/cli/commands.h"
#include "coordinator/fleet/division.h"
#include "coordinator/report/layout.h"
#include "coordinator/report/workload.h"
#include "coordinator/spec/overrides.h"

enum {
    ARRIVALS_WALKED = 2 * 1000 * 1000,
    BYTES_PER_TOKEN = 4
};

/* For one target. */
struct usage_estimate {
    double requests;
    double input_tokens;
    double output_tokens;
};

struct means {
    double prompt;
    double output;
    double prefix;
};

static double given_tokens(const json_t *value)
{
    return value ? (double)json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) /
                       BYTES_PER_TOKEN
                 : 0;
}

static double new_tokens(const struct plan *plan, const struct means *means,
                         const struct arrival *arrival, int64_t turn)
{
    if (plan->replays_trace && !plan->prompt.tokens)
        return (double)arrival->row.input_tokens;
    const json_t *turns = json_object_get(sequence_given_prompt(plan, arrival, 0), "turns");
    if (!turns)
        return means->prompt;
    return given_tokens(
        json_array_get(turns, (size_t)turn < json_array_size(turns) ? (size_t)turn : 0));
}

static void add_conversation(struct usage_estimate *total, const struct plan *plan,
                             const struct means *means, const struct arrival *arrival)
{
    const json_t *given = sequence_given_prompt(plan, arrival, 0);
    double context = means->prefix + given_tokens(json_object_get(given, "system")) +
                     given_tokens(json_object_get(given, "fields"));
    double output = plan->output.tokens ? means->output : (double)arrival->row.output_tokens;
    for (int64_t turn = 0; turn < arrival->turns; turn++) {
        context += new_tokens(plan, means, arrival, turn);
        total->requests++;
        total->input_tokens += context;
        total->output_tokens += output;
        context += output;
    }
}

static double planned_requests(const struct stage *stages, size_t count)
{
    double requests = 0;
    for (size_t i = 0; i < count; i++)
        requests += (double)stages[i].requests + (stages[i].first_rate + stages[i].rate) / 2 *
                                                     (double)stages[i].duration_ns / SECOND_NS;
    return requests;
}

/* Walks the sequence; where that is too long or endless, its start is scaled to `requests`. */
static void add_phase(struct usage_estimate *total, const struct plan *plan, bool warmup,
                      double requests)
{
    struct means means = {
        .prompt = plan->prompt.tokens ? distribution_mean(plan->prompt.tokens) : 0,
        .output = plan->output.tokens ? distribution_mean(plan->output.tokens) : 0,
        .prefix = (double)plan->prompt.prefix_tokens +
                  (double)strlen(plan->prompt.system) / BYTES_PER_TOKEN,
    };
    struct usage_estimate walked = {0};
    struct sequence sequence;
    struct arrival arrival;
    double most = plan->prompts ? ARRIVALS_WALKED / 100 : ARRIVALS_WALKED;
    sequence_init(&sequence, plan, warmup);
    while ((plan->replays_trace || walked.requests < most) && sequence_next(&sequence, &arrival))
        add_conversation(&walked, plan, &means, &arrival);
    double scale = plan->replays_trace || walked.requests < most ? 1 : requests / walked.requests;
    total->requests += scale * walked.requests;
    total->input_tokens += scale * walked.input_tokens;
    total->output_tokens += scale * walked.output_tokens;
}

static void print_estimate(const struct plan *plan, const struct limits *limits)
{
    bool is_open_ended =
        !plan->open_loop && (plan_duration_ns(plan) > 0 || plan->warmup.duration_ns > 0);
    struct usage_estimate total = {0};
    add_phase(&total, plan, false,
              is_open_ended ? 1000 : planned_requests(plan->stages, plan->stage_count));
    if (plan_has_warmup(plan) && !is_open_ended)
        add_phase(&total, plan, true, planned_requests(&plan->warmup, 1));

    struct buffer text = {0};
    buffer_format(&text, "%s%s requests%s, about %s in and at most %s out",
                  is_open_ended ? "as many requests as the server answers in the time; for every "
                                : "for up to ",
                  label_count(total.requests).text, plan->target_count > 1 ? " to each target" : "",
                  label_count(total.input_tokens).text, label_count(total.output_tokens).text);
    double tokens = (total.input_tokens + total.output_tokens) * (double)plan->target_count;
    if (!is_open_ended && limits->tokens > 0 && tokens > limits->tokens)
        buffer_append_text(&text, "; the token limit may stop it sooner");
    layout_entry(stdout, "Tokens", &text);
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        if (plan->target_count > 1)
            buffer_format(&text, "%s: ", target->name);
        if (target->priced)
            buffer_format(&text, "up to %.4g for those, with nothing cached",
                          price_cost(&target->price, total.input_tokens, 0, total.output_tokens));
        else
            buffer_append_text(&text, "unknown; give the target a `price`");
        layout_entry(stdout, "Cost", &text);
    }
}

static void print_regions(const struct spec *spec, const struct candidate *candidates, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; spec->regions && i < count; i++)
        buffer_format(&text, "%s%s %.3g%%", i ? ", " : "", candidates[i].region,
                      100 * share_fraction(&candidates[i].share));
    if (!spec->regions)
        buffer_append_text(&text,
                           spec->per_region
                               ? "all that are connected; the load and tokens are each region's"
                               : "all that are connected, equally");
    layout_entry(stdout, "Regions", &text);
}

static void print_rules(const struct spec *spec)
{
    const struct limits *limits = &spec->limits;
    struct buffer text = {0};
    size_t i = 0;
    const json_t *rule = NULL;
    json_array_foreach (json_object_get(spec->plan, "slo"), i, rule)
        buffer_format(&text, "%s%s", i ? "; " : "", json_string_value(rule));
    if (text.length > 0)
        layout_entry(stdout, "SLOs", &text);
    if (limits->tokens > 0)
        buffer_format(&text, "%s tokens", label_count(limits->tokens).text);
    if (limits->cost > 0)
        buffer_format(&text, "%sa cost of %g", text.length ? "; " : "", limits->cost);
    if (limits->watches_errors)
        buffer_format(&text, "%s%g%% errors", text.length ? "; " : "", 100 * limits->error_share);
    if (limits->errors_for_ns > 0)
        buffer_format(&text, " for %s", label_duration(limits->errors_for_ns).text);
    if (text.length > 0)
        layout_entry(stdout, "Limits", &text);
}

/* As if each region of the spec had one agent. */
static bool print_plan(const struct spec *spec, struct error *error)
{
    size_t count = spec->regions ? json_object_size(spec->regions) : 1;
    struct candidate *candidates = memory_new(count, sizeof *candidates);
    void *region = json_object_iter(spec->regions);
    for (size_t i = 0; i < count; i++, region = json_object_iter_next(spec->regions, region))
        candidates[i].region = region ? json_object_iter_key(region) : "local";
    struct plan plan;
    bool valid = division_make(spec, candidates, count, &plan, error);
    if (valid) {
        layout_wrapped(stdout, "Name", ENTRY_COLUMN, field_text(spec->plan, "name"));
        workload_print(stdout, &plan);
        print_regions(spec, candidates, count);
        print_rules(spec);
        print_estimate(&plan, &spec->limits);
    }
    plan_fini(&plan);
    free(candidates);
    return valid;
}

static enum exit_status check(const struct options *options, struct error *error)
{
    struct spec spec;
    bool valid = commands_load_spec(&spec, options, error) && print_plan(&spec, error);
    spec_fini(&spec);
    return valid ? EXIT_DONE : EXIT_WRONG_CALL;
}

const struct command CHECK_COMMAND = {
    .name = "check",
    .usage = {.synopsis = "ttfleet check [SPEC] [flags]",
              .purpose = "Checks a spec, and prints its plan, tokens and cost. It sends nothing.",
              .most_operands = 1,
              .tables = {SPEC_FLAGS}},
    .run = check,
};
