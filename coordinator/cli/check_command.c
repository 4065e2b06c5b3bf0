/* `ttfleet check`: a spec's plan, and what it would spend, with no request sent. */
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/plan/documents.h"
#include "coordinator/analysis/spend_estimate.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/foreign_flags.h"
#include "coordinator/cli/schedule_view.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/terminal.h"
#include "coordinator/report/workload_text.h"
#include "coordinator/run/partition.h"
#include "coordinator/run/sweep_steps.h"
#include "coordinator/schedule/schedule.h"
#include "coordinator/spec/flags.h"
#include "coordinator/spec/key_source.h"
#include "coordinator/spec/presets.h"
#include "coordinator/spec/prices.h"

static void print_estimate(const struct plan *plan, const struct limits *limits)
{
    struct usage_estimate total = estimate_usage(plan);
    bool is_open_ended = total.is_open_ended;
    struct buffer text = {0};
    buffer_format(&text, "%s%s requests%s, about %s in",
                  is_open_ended ? "as many requests as the server answers in the time; for every "
                                : "for up to ",
                  label_count(total.requests).text, plan->target_count > 1 ? " to each target" : "",
                  label_count(total.input_tokens).text);
    if (!plan_sends_documents(plan))
        buffer_format(&text, " and at most %s out", label_count(total.output_tokens).text);
    double tokens = (total.input_tokens + total.output_tokens) * (double)plan->target_count;
    if (!is_open_ended && limits->tokens > 0 && tokens > limits->tokens)
        buffer_append_text(&text, "; the token limit may stop it sooner");
    terminal_entry(stdout, "Tokens", &text);
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        if (plan->target_count > 1)
            buffer_format(&text, "%s: ", target->name);
        estimate_describe_cost(&text, plan, target, total);
        terminal_entry(stdout, "Cost", &text);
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
    terminal_entry(stdout, "Regions", &text);
}

/* Prints nothing if there are no texts. */
static void print_texts(const char *label, const char *opening, const json_t *texts)
{
    struct buffer text = {0};
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (texts, i, item)
        buffer_format(&text, "%s%s", i ? "; " : opening, json_string_value(item));
    if (text.length > 0)
        terminal_entry(stdout, label, &text);
}

/* Prints nothing for a target that has no key and no certificate. */
static void print_access(const struct spec *spec, const struct plan *plan,
                         const struct target *target)
{
    const json_t *source = json_object_get(spec->key_sources, target->name);
    if (!source && !target->key[0] && !target->client_certificates)
        return;
    struct buffer text = {0};
    if (plan->target_count > 1)
        buffer_format(&text, "%s: ", target->name);
    if (target->aws)
        buffer_format(&text, "signed with SigV4 for %s in %s, with ",
                      field_text(target->aws, "service"), field_text(target->aws, "region"));
    if (source)
        key_source_explain(&text, source);
    else if (target->header_in_place_of_key[0])
        buffer_format(&text, "the header %s, so the key from `api_key_env` is not sent",
                      target->header_in_place_of_key);
    else if (target->key[0])
        buffer_append_text(&text, "a key from `api_key_env`, which is not renewed");
    if (target->client_certificates)
        buffer_format(&text, "%sshows the certificate in `client_cert`",
                      source || target->key[0] ? "; " : "");
    terminal_entry(stdout, "Access", &text);
}

static void print_limits(const struct spec *spec)
{
    const struct limits *limits = &spec->limits;
    struct buffer text = {0};
    if (limits->tokens > 0)
        buffer_format(&text, "%s tokens", label_count(limits->tokens).text);
    if (limits->cost > 0)
        buffer_format(&text, "%sa cost of %s", text.length ? "; " : "",
                      label_money(limits->cost, prices_currency(spec->plan)).text);
    if (limits->watches_errors)
        buffer_format(&text, "%s%g%% errors", text.length ? "; " : "", 100 * limits->error_share);
    if (limits->errors_for_ns > 0)
        buffer_format(&text, " for %s", label_duration(limits->errors_for_ns).text);
    if (text.length > 0)
        terminal_entry(stdout, "Limits", &text);
}

static void print_labels(const struct spec *spec)
{
    struct buffer text = {0};
    heading_describe_labels(&text, json_object_get(spec->plan, "labels"));
    if (text.length > 0)
        terminal_entry(stdout, "Labels", &text);
}

static void print_preset(const struct spec *spec)
{
    const struct preset *preset = preset_named(field_text(spec->plan, "preset"));
    if (!preset)
        return;
    struct buffer text = {0};
    buffer_format(&text, "%s: %s", preset->name, preset->purpose);
    terminal_entry(stdout, "Preset", &text);
    print_texts("Changed", "from the preset: ", json_object_get(spec->plan, "preset_changes"));
}

/* A preset can be looked at with no server in mind. A spec needs a URL to compile, so it gets one
 * that is not shown. */
static bool add_url_for_preset(struct document *document)
{
    json_t *root = document->root;
    const json_t *target = json_object_get(root, key_name(KEY_TARGET));
    if (!field_is_set(root, key_name(KEY_PRESET)) || field_is_set(root, key_name(KEY_TARGETS)) ||
        (target && !json_is_object(target)) || field_is_set(target, key_name(KEY_TARGET_URL)))
        return false;
    field_set_text(field_object(root, key_name(KEY_TARGET)), key_name(KEY_TARGET_URL), "localhost");
    return true;
}

static void print_workload(const struct plan *plan, bool lacks_url)
{
    struct plan shown = *plan;
    if (lacks_url) {
        shown.target_count = 0;
        terminal_wrapped(stdout, "Target", ENTRY_COLUMN, "none yet; a run needs --url");
    }
    workload_print(stdout, &shown);
}

static bool print_plan(const struct spec *spec, bool lacks_url, struct error *error)
{
    struct candidate candidates[MAX_REGIONS];
    struct plan plan;
    bool valid = partition_preview(spec, 1, candidates, &plan, error);
    if (valid) {
        terminal_wrapped(stdout, "Name", ENTRY_COLUMN, field_text(spec->plan, "name"));
        print_labels(spec);
        print_preset(spec);
        print_workload(&plan, lacks_url);
        for (size_t i = 0; i < plan.target_count; i++)
            print_access(spec, &plan, &plan.targets[i]);
        print_regions(spec, candidates, (size_t)plan.region_count);
        print_texts("SLOs", "", json_object_get(spec->plan, "slo"));
        print_limits(spec);
        print_estimate(&plan, &spec->limits);
    }
    plan_fini(&plan);
    return valid;
}

static bool check_schedule(struct submission *submission, struct error *error)
{
    struct schedule *schedule = schedule_compile(submission, clock_wall_us(), error);
    json_t *estimate = schedule ? schedule_estimate(schedule, 1, error) : NULL;
    bool valid = estimate && print_plan(&schedule->spec, false, error);
    if (valid) {
        json_t *described = schedule_describe(schedule);
        schedule_view_print_times(stdout, described);
        schedule_view_print_daily_use(stdout, estimate);
        json_decref(described);
    }
    json_decref(estimate);
    schedule_free(schedule);
    return valid;
}

static void print_steps(const struct sweep_steps *steps)
{
    struct buffer text = {0};
    if (steps->finds_capacity)
        buffer_append_text(&text, "a search over ");
    bool searches_rates = steps->finds_capacity && steps->key == KEY_LOAD_RATE;
    buffer_append_text(&text, searches_rates ? "rates" : steps->parameter);
    for (size_t i = 0; !steps->finds_capacity && i < steps->values->len; i++)
        buffer_format(&text, "%s %.10g", i > 0 ? "," : "", g_array_index(steps->values, double, i));
    buffer_append_text(&text, "; the above is the first, and each is a run of its own");
    terminal_entry(stdout, "Steps", &text);
}

static bool check_run(struct submission *submission, struct error *error)
{
    bool lacks_url = add_url_for_preset(&submission->document);
    struct sweep_steps steps;
    struct spec first_step;
    bool valid = sweep_steps_init(&steps, submission, &first_step, error) &&
                 print_plan(&first_step, lacks_url, error);
    if (valid && steps.parameter)
        print_steps(&steps);
    sweep_steps_fini(&steps);
    spec_fini(&first_step);
    return valid;
}

static enum exit_status check(const struct options *options, struct error *error)
{
    struct submission *submission =
        commands_read_submission(options_operand(options, 0), options, error);
    bool valid =
        submission && (commands_has_schedule(submission) ? check_schedule(submission, error)
                                                         : check_run(submission, error));
    submission_free(submission);
    return valid ? EXIT_DONE : EXIT_USAGE;
}

const struct command CHECK_COMMAND = {
    .name = "check",
    .usage = {.synopsis = "ttfleet check [SPEC] [flags]",
              .purpose = "Checks a spec, and prints its plan, tokens, cost and next start times.\n"
                         "It sends nothing.",
              .most_operands = 1,
              .tables = {SPEC_FLAGS, SWEEP_FLAGS, PREFLIGHT_FLAGS, ONCE_FLAGS, RECURRING_FLAGS},
              .foreign = FOREIGN_FLAGS},
    .run = check,
};
