#include "coordinator/report/heading.h"

#include <math.h>

#include "common/clock.h"
#include "common/label.h"
#include "coordinator/report/workload_text.h"

static void describe_run(struct buffer *text, const struct summary *summary)
{
    const struct run_summary *run = &summary->run;
    struct label started = label_time(run->started_at);
    if (summary->is_from_file) {
        buffer_format(text, "the records in %s, started %s; any unsent requests are not among them",
                      run->name, started.text);
        return;
    }
    buffer_format(text, "%lld (%s), started %s", (long long)run->id, run->name, started.text);
    if (!isnan(run->ended_at))
        buffer_format(text, ", lasted %s",
                      label_seconds(fmax(0, run->ended_at - run->started_at)).text);
    buffer_format(text, ", %s", run->state_name);
    if (run->reason)
        buffer_format(text, ": %s", run->reason);
}

static void describe_window(struct buffer *text, const struct run_summary *run)
{
    struct label from = label_duration(isnan(run->from_s) ? 0 : llround(run->from_s * SECOND_NS));
    struct label to = {"the end"};
    if (!isnan(run->to_s))
        to = label_duration(llround(run->to_s * SECOND_NS));
    buffer_format(text,
                  "only the requests due from %s after the start to %s; "
                  "rates count what was delivered then",
                  from.text, to.text);
}

static bool took_part(const struct agent_summary *agent)
{
    return agent->state != AGENT_ABSENT;
}

/* Maps each region to a size_t. */
static GHashTable *count_agents_by_region(const struct summary *summary)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (!took_part(agent) || agent->predecessor)
            continue;
        size_t *count = g_hash_table_lookup(counts, agent->region);
        if (!count) {
            count = g_new0(size_t, 1);
            g_hash_table_insert(counts, g_strdup(agent->region), count);
        }
        (*count)++;
    }
    return counts;
}

/* Each once, in the order of their first agents. */
static void describe_regions(struct buffer *text, const struct summary *summary)
{
    GHashTable *unlisted = count_agents_by_region(summary);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const char *region = summary->agents[i].region;
        const size_t *count = g_hash_table_lookup(unlisted, region);
        if (!count)
            continue;
        buffer_format(text, "%s%s", text->length ? ", " : "", region);
        if (*count > 1)
            buffer_format(text, " (%zu agents)", *count);
        g_hash_table_remove(unlisted, region);
    }
    g_hash_table_unref(unlisted);
}

static void describe_origin(struct buffer *text, const struct summary *summary)
{
    double clock_error_ms = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (took_part(&summary->agents[i]))
            clock_error_ms = fmax(clock_error_ms, summary->agents[i].clock_error_ms);
    }
    describe_regions(text, summary);
    if (summary->agent_count > 1 && clock_error_ms > 0)
        buffer_format(text, "; clocks in step within %s ms",
                      label_value(fmax(0.01, clock_error_ms)).text);
}

static void describe_cost(struct buffer *text, const struct group_summary *all,
                          const struct target *planned)
{
    if (isnan(all->cost) && !isnan(all->least_cost))
        buffer_append_text(text, "; the cost is unknown, since the server gave no token counts for "
                                 "some answers");
    if (isnan(all->cost) && all->least_cost > 0)
        buffer_format(text, ", but it is at least %.4g", all->least_cost);
    if (isnan(all->cost))
        return;
    buffer_format(text, ", at a cost of %.4g", all->cost);
    if (all->tokens.cache_written > 0 && planned &&
        planned->price.cache_write == planned->price.input)
        buffer_format(text,
                      " (%s tokens written to the cache are priced as input; see "
                      "price.cache_write)",
                      label_count((double)all->tokens.cache_written).text);
}

static void describe_samples(struct buffer *text, const struct group_summary *all)
{
    double input_tokens = all->metrics[METRIC_INPUT_TOKENS].mean;
    double output_tokens = all->metrics[METRIC_OUTPUT_TOKENS].mean;
    buffer_format(text, "%s of %s requests succeeded", label_count((double)all->requests.ok).text,
                  label_count((double)requests_wanted(&all->requests)).text);
    if (all->new_connections > 0)
        buffer_format(text, " (%s on a new connection)",
                      label_count((double)all->new_connections).text);
    if (all->requests.cancelled > 0)
        buffer_format(text, ", and %s more were cancelled",
                      label_count((double)all->requests.cancelled).text);
    if (!isnan(input_tokens))
        buffer_format(text, ", with on average %s tokens in and %s out",
                      label_count(input_tokens).text, label_count(fmax(0, output_tokens)).text);
}

static void add_samples(struct entry_list *entries, const struct summary *summary)
{
    /* A sweep with no step yet has targets only in its plan. */
    bool has_results = !summary_is_sweep(summary);
    size_t count = has_results ? summary->target_count : summary->plan.target_count;
    for (size_t i = 0; i < count; i++) {
        struct buffer *text = entry_list_add(entries, "Samples");
        if (count > 1)
            buffer_format(text, "%s: ",
                          has_results ? summary->targets[i].name : summary->plan.targets[i].name);
        if (!has_results) {
            buffer_append_text(text, "0 of 0 requests succeeded");
            continue;
        }
        bool is_planned = !summary->plan_problem && i < summary->plan.target_count;
        describe_samples(text, &summary->targets[i].all);
        describe_cost(text, &summary->targets[i].all,
                      is_planned ? &summary->plan.targets[i] : NULL);
    }
}

static void add_method(struct entry_list *entries, const struct summary *summary)
{
    if (summary->plan_problem)
        buffer_format(entry_list_add(entries, "Workload"),
                      "not shown, since this version cannot read the plan: %s",
                      summary->plan_problem);
    else if (!summary->is_from_file)
        workload_describe(entries, &summary->plan);
    describe_origin(entry_list_add(entries, "Origin"), summary);
    buffer_append_text(entry_list_add(entries, "Clock"),
                       "from the start of a request, with DNS, TCP and TLS on a new connection, to "
                       "its first token (TTFT) or last (end-to-end); reasoning counts as tokens");
    add_samples(entries, summary);
}

void heading_describe(struct entry_list *entries, const struct summary *summary)
{
    const struct sweep_summary *sweep = &summary->sweep;
    describe_run(entry_list_add(entries, "Run"), summary);
    if (!isnan(summary->run.from_s) || !isnan(summary->run.to_s))
        describe_window(entry_list_add(entries, "Window"), &summary->run);
    if (sweep->step_count == 0) {
        add_method(entries, summary);
        return;
    }
    buffer_format(entry_list_add(entries, "Sweep"), "%s, in %zu steps; what follows is the lowest",
                  sweep->parameter, sweep->step_count);
    add_method(entries, sweep->steps[0].summary);
}

void heading_print(FILE *out, const struct summary *summary)
{
    struct entry_list entries = {0};
    if (summary->is_simulated)
        fputs("SIMULATED: the server and the regions' delays are made up.\n\n", out);
    heading_describe(&entries, summary);
    entry_list_print(out, &entries);
    entry_list_fini(&entries);
}
