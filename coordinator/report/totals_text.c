#include "coordinator/report/totals_text.h"

#include <math.h>

#include "common/label.h"

static struct buffer *add_entry(struct entry_list *entries, const char *label,
                                const struct summary *summary, const struct target_summary *target)
{
    struct buffer *text = entry_list_add(entries, label);
    if (summary->target_count > 1)
        buffer_format(text, "%s: ", target->name);
    return text;
}

static void describe_rates(struct buffer *text, const struct group_summary *all)
{
    buffer_format(text, "%s requests/s", label_value(all->requests_per_s).text);
    if (!isnan(all->goodput_per_s))
        buffer_format(text, " (goodput %s)", label_value(all->goodput_per_s).text);
    if (all->sends_documents)
        buffer_format(text, ", %s inputs/s", label_value(all->inputs_per_s).text);
    if (!isnan(all->input_tokens_per_s))
        buffer_format(text, ", %s input tokens/s", label_value(all->input_tokens_per_s).text);
    if (!isnan(all->output_tokens_per_s))
        buffer_format(text, ", %s output tokens/s", label_value(all->output_tokens_per_s).text);
}

static void describe_tokens(struct buffer *text, const struct group_summary *all)
{
    double input = all->metrics[METRIC_INPUT_TOKENS].mean;
    double output = all->metrics[METRIC_OUTPUT_TOKENS].mean;
    double per_user = group_percentile(all, METRIC_TOKENS_PER_S, PERCENTILE_50);
    buffer_append_text(text, "on average ");
    if (!isnan(input))
        buffer_format(text, "%s in%s", label_count(input).text,
                      all->sends_documents ? " each request" : "");
    if (!isnan(input) && !isnan(all->cached_share))
        buffer_format(text, " (%.3g%% cached)", 100 * all->cached_share);
    if (!all->sends_documents)
        buffer_format(text, "%s%s out", isnan(input) ? "" : ", ", label_count(output).text);
    if (!isnan(per_user))
        buffer_format(text, "; p50 %s tokens/s per user", label_value(per_user).text);
}

static void describe_unit_cost(struct buffer *text, double amount, const char *unit)
{
    if (!isnan(amount))
        buffer_format(text, ", %s %s", label_money(amount, NULL).text, unit);
}

static void describe_cost(struct buffer *text, const struct group_summary *all,
                          const struct target *planned)
{
    if (isnan(all->cost)) {
        buffer_append_text(text, "unknown, since the server gave no token counts for some answers");
        if (all->least_cost > 0)
            buffer_format(text, ", but at least %s",
                          label_money(all->least_cost, all->currency).text);
        return;
    }
    buffer_format(text, "%s total", label_money(all->cost, all->currency).text);
    describe_unit_cost(text, all->cost_per_request, "per request");
    describe_unit_cost(text, all->cost_per_million_output, "per 1M output tokens");
    describe_unit_cost(text, all->cost_per_million_tokens,
                       all->sends_documents ? "per 1M input tokens" : "per 1M tokens");
    if (all->tokens.cache_written > 0 && planned && planned->price_per_hour == 0 &&
        planned->price.cache_write == planned->price.input)
        buffer_format(text,
                      " (%s tokens written to the cache are priced as input; see "
                      "price.cache_write)",
                      label_count((double)all->tokens.cache_written).text);
}

void totals_describe_costs(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        bool is_planned = !summary->plan_problem && i < summary->plan.target_count;
        bool is_priced = !isnan(target->all.cost) || !isnan(target->all.least_cost);
        if (is_priced && target->all.requests.sent > 0)
            describe_cost(add_entry(entries, "Cost", summary, target), &target->all,
                          is_planned ? &summary->plan.targets[i] : NULL);
    }
}

/* Such as "; json applied to 12 of them", for each check that some checked answers escaped. */
static void describe_partial_checks(struct buffer *text, const struct request_counts *counts,
                                    const struct plan *plan)
{
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        int64_t applied = counts->checked_by_check[check];
        if (check == CHECK_REPETITION && plan->checks[check] && plan->output.exact)
            buffer_append_text(text, "; repetition is not checked under output.exact");
        else if (plan->checks[check] && applied < requests_due_for_check(counts, check))
            buffer_format(text, "; %s applied to %s of them", CHECK_NAMES[check],
                          applied > 0 ? label_count((double)applied).text : "none");
    }
}

static void describe_checks(struct buffer *text, const struct request_counts *counts,
                            const struct plan *plan)
{
    if (counts->checked == 0)
        buffer_append_text(text, "no answer could be checked");
    else
        buffer_format(text, "%s bad of %s checked answers", label_count((double)counts->bad).text,
                      label_count((double)counts->checked).text);
    describe_partial_checks(text, counts, plan);
    if (counts->checked > 0 && counts->checked < counts->ok)
        buffer_format(text, "; %s more could not be checked",
                      label_count((double)(counts->ok - counts->checked)).text);
}

void totals_describe_checks(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        const struct request_counts *counts = &target->all.requests;
        if (counts->checked > 0 || (counts->ok > 0 && checks_any(summary->plan.checks)))
            describe_checks(add_entry(entries, "Checks", summary, target), counts, &summary->plan);
    }
}

void totals_describe(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        if (target->all.requests.ok > 0 && !isnan(target->all.requests_per_s))
            describe_rates(add_entry(entries, "Rates", summary, target), &target->all);
    }
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct target_summary *target = &summary->targets[i];
        enum metric_id counted =
            target->all.sends_documents ? METRIC_INPUT_TOKENS : METRIC_OUTPUT_TOKENS;
        if (target->all.metrics[counted].count > 0)
            describe_tokens(add_entry(entries, "Tokens", summary, target), &target->all);
    }
    totals_describe_costs(entries, summary);
    totals_describe_checks(entries, summary);
}
