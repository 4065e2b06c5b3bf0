#include "coordinator/serve/run_preview.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/analysis/spend_estimate.h"
#include "coordinator/report/workload_text.h"
#include "coordinator/run/partition.h"
#include "coordinator/spec/prices.h"

/* Over all targets, and all steps that are known. */
struct totals {
    int64_t steps;
    double requests;
    double input_tokens;
    double output_tokens;
    double cost;             /* NAN if unknown */
    double cost_by_the_hour; /* the same */
    double duration_s;       /* NAN if it depends on the server */
    bool is_open_ended;
};

/* Call plan_fini whether or not it succeeds. */
static bool make_plan(const struct run_preview *preview, const struct spec *spec, struct plan *plan,
                      struct error *error)
{
    struct candidate candidates[MAX_REGIONS];
    size_t regions = json_object_size(preview->connected_regions);
    return partition_preview(spec, regions > 0 ? regions : 1, candidates, plan, error);
}

static void add_plan(struct totals *totals, const struct plan *plan)
{
    struct usage_estimate each = estimate_usage(plan);
    double targets = (double)plan->target_count;
    int64_t duration_ns = plan_duration_ns(plan);
    totals->steps++;
    totals->requests += targets * each.requests;
    totals->input_tokens += targets * each.input_tokens;
    totals->output_tokens += targets * each.output_tokens;
    totals->cost += estimate_cost(plan, each);
    totals->cost_by_the_hour += estimate_cost_by_the_hour(plan);
    totals->duration_s += duration_ns > 0 ? (double)duration_ns / SECOND_NS : NAN;
    totals->is_open_ended |= each.is_open_ended;
}

static bool add_step(struct totals *totals, const struct run_preview *preview, size_t index,
                     struct error *error)
{
    struct spec spec;
    struct plan plan = {0};
    bool valid = sweep_steps_compile(preview->sweep, index, &spec, error) &&
                 make_plan(preview, &spec, &plan, error);
    if (valid)
        add_plan(totals, &plan);
    plan_fini(&plan);
    spec_fini(&spec);
    return valid;
}

/* A search for the capacity has none that are known beforehand. */
static bool add_later_steps(struct totals *totals, const struct run_preview *preview,
                            struct error *error)
{
    const GArray *values = preview->sweep ? preview->sweep->values : NULL;
    for (size_t i = 1; values && i < values->len; i++) {
        if (!add_step(totals, preview, i, error))
            return false;
    }
    return true;
}

static json_t *describe_totals(const struct totals *totals, const struct run_preview *preview,
                               const struct plan *plan)
{
    json_t *fields = json_object();
    field_set_integer(fields, "regions", plan->region_count);
    field_set_integer(fields, "steps", totals->steps);
    field_set_integer(fields, "requests", llround(totals->requests));
    field_set_integer(fields, "input_tokens", llround(totals->input_tokens));
    field_set_integer(fields, "output_tokens", llround(totals->output_tokens));
    field_set_number(fields, "cost", totals->cost);
    field_set_number(fields, "cost_by_the_hour", totals->cost_by_the_hour);
    field_set_text_or_null(fields, "currency", prices_currency(preview->spec->plan));
    field_set_number(fields, "duration_s", totals->duration_s);
    field_set_flag(fields, "is_open_ended", totals->is_open_ended);
    field_set_flag(fields, "has_more_steps", preview->sweep && preview->sweep->finds_capacity);
    return fields;
}

/* Where the costs have no sum, as with a price by the hour, each target's is given in words. */
static void add_separate_costs(struct entry_list *entries, const struct plan *plan)
{
    if (!prices_lack_for_a_sum(plan->document))
        return;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        if (!target->priced && target->price_per_hour == 0)
            continue;
        struct buffer *text = entry_list_add(entries, "Cost");
        if (plan->target_count > 1)
            buffer_format(text, "%s: ", target->name);
        estimate_describe_cost(text, plan, target, estimate_usage(plan));
    }
}

static json_t *describe_workload(const struct plan *plan)
{
    struct entry_list entries = {0};
    workload_describe(&entries, plan);
    add_separate_costs(&entries, plan);
    json_t *described = json_array();
    for (size_t i = 0; i < entries.count; i++)
        json_array_append_new(described, json_pack("{ss ss}", "label", entries.items[i].label,
                                                   "text", buffer_text(&entries.items[i].text)));
    entry_list_fini(&entries);
    return described;
}

/* Takes over the text. */
static void warn(json_t *warnings, const char *kind, json_t *text)
{
    json_array_append_new(warnings, json_pack("{ss so}", "kind", kind, "text", text));
}

static void warn_of_missing_agents(json_t *warnings, const struct run_preview *preview)
{
    if (!preview->spec->regions && json_object_size(preview->connected_regions) == 0)
        warn(warnings, "no_agent",
             json_string("no agent is connected, so the estimate is for one region"));
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (preview->spec->regions, region, weight) {
        if (!json_object_get(preview->connected_regions, region))
            warn(warnings, "no_agent", json_sprintf("no agent is connected in %s", region));
    }
}

static void warn_of_limits(json_t *warnings, const struct limits *limits,
                           const struct totals *totals)
{
    if (totals->is_open_ended)
        return;
    if (limits->tokens > 0 && totals->input_tokens + totals->output_tokens > limits->tokens)
        warn(warnings, "token_limit", json_string("the token limit may stop it sooner"));
    if (limits->cost > 0 && totals->cost > limits->cost)
        warn(warnings, "cost_limit", json_string("the cost limit may stop it sooner"));
}

static void warn_of_unsent_keys(json_t *warnings, const struct plan *plan)
{
    for (size_t i = 0; i < plan->target_count; i++) {
        const char *header = plan->targets[i].header_in_place_of_key;
        if (header[0])
            warn(warnings, "key_not_sent",
                 json_sprintf("the header %s takes the place of the key from `api_key_env`",
                              header));
    }
}

static json_t *list_warnings(const struct run_preview *preview, const struct plan *plan,
                             const struct totals *totals)
{
    json_t *warnings = json_array();
    warn_of_missing_agents(warnings, preview);
    warn_of_limits(warnings, &preview->spec->limits, totals);
    warn_of_unsent_keys(warnings, plan);
    return warnings;
}

bool run_preview_describe(const struct run_preview *preview, json_t *fields, struct error *error)
{
    struct plan plan;
    struct totals totals = {0};
    bool valid =
        make_plan(preview, preview->spec, &plan, error) && add_later_steps(&totals, preview, error);
    if (valid) {
        add_plan(&totals, &plan);
        json_object_set_new(fields, "estimate", describe_totals(&totals, preview, &plan));
        json_object_set_new(fields, "workload", describe_workload(&plan));
        json_object_set_new(fields, "warnings", list_warnings(preview, &plan, &totals));
    }
    plan_fini(&plan);
    return valid;
}
