#include "coordinator/analysis/group_cost.h"

#include <math.h>

#include "coordinator/time/zone.h"

static const double MILLION = 1e6;

/* A few answers that broke off before their usage hardly change a cost. */
static const double MOST_UNCOUNTED_SHARE = 0.01;

/* Each is NAN if it is unknown. */
struct work {
    double requests;
    double input_tokens;
    double output_tokens;
};

double cost_of_tokens(const struct token_totals *tokens, const struct price *price)
{
    struct priced_tokens priced = {
        .input = (double)tokens->input,
        .cached = (double)tokens->cached,
        .cache_written = (double)tokens->cache_written,
        .output = (double)tokens->output,
    };
    return price ? price_cost(price, priced) : NAN;
}

bool cost_is_known(int64_t answered, int64_t uncounted)
{
    return (double)uncounted <= MOST_UNCOUNTED_SHARE * (double)answered;
}

bool group_has_output_counts(const struct group_summary *group)
{
    return cost_is_known(group->requests.ok, group->counted_by_chunks);
}

static double cost_of_each(double cost, double units)
{
    return units > 0 ? cost / units : NAN;
}

static void set_unit_costs(struct group_summary *summary, double cost, struct work work)
{
    summary->cost_per_request = cost_of_each(cost, work.requests);
    summary->cost_per_million_output = cost_of_each(cost, work.output_tokens / MILLION);
    summary->cost_per_million_tokens =
        cost_of_each(cost, (work.input_tokens + work.output_tokens) / MILLION);
}

static void summarize_by_tokens(struct group_summary *summary, const struct group *group,
                                const struct price *price)
{
    struct work succeeded = {
        .requests = (double)group->requests.ok,
        .input_tokens = (double)summary->metrics[METRIC_INPUT_TOKENS].sum,
        .output_tokens = (double)summary->metrics[METRIC_OUTPUT_TOKENS].sum,
    };
    summary->least_cost = cost_of_tokens(&group->tokens, price);
    summary->cost = cost_is_known(group->answered, group->uncounted) ? summary->least_cost : NAN;
    set_unit_costs(summary, summary->cost, succeeded);
    if (price && group->cost_blocks)
        cost_blocks_bound_by_tokens(group->cost_blocks, price, summary);
}

/* The unit costs go by the throughput, which leaves out what was delivered after the time that is
 * paid for. */
static void summarize_by_time(struct group_summary *summary, const struct group *group,
                              double price_per_hour)
{
    double price_per_s = price_per_hour / HOUR_S;
    bool has_output_count = summary->requests.ok > 0 && group_has_output_counts(summary);
    struct work each_second = {
        .requests = summary->requests_per_s,
        .input_tokens = summary->input_tokens_per_s,
        .output_tokens = has_output_count ? summary->output_tokens_per_s : NAN,
    };
    if (summary->sends_documents)
        each_second.output_tokens = 0;
    summary->cost = price_per_s * summary->duration_s;
    summary->least_cost = summary->cost;
    set_unit_costs(summary, price_per_s, each_second);
    if (group->cost_blocks)
        cost_blocks_bound_by_time(group->cost_blocks, price_per_s, summary);
}

void group_cost_summarize(struct group_summary *summary, const struct group *group,
                          const struct group_settings *settings)
{
    const struct target *target = settings->target;
    summary->currency = target->currency[0] ? target->currency : NULL;
    summary->cost_per_request_bounds = (struct bounds){NAN, NAN};
    summary->cost_per_million_output_bounds = (struct bounds){NAN, NAN};
    summary->cost_per_million_tokens_bounds = (struct bounds){NAN, NAN};
    if (target->price_per_hour > 0 && settings->is_whole_server && summary->duration_s > 0)
        summarize_by_time(summary, group, target->price_per_hour);
    else
        summarize_by_tokens(summary, group, target->priced ? &target->price : NULL);
}
