#include "coordinator/report/heading.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/timing_text.h"
#include "coordinator/report/totals_text.h"
#include "coordinator/report/workload_text.h"
#include "coordinator/spec/presets.h"

/* The verdict gives the reason itself, unless that is why a run with results failed. */
static bool verdict_gives_reason(const struct summary *summary)
{
    return summary->run.state != RUN_FAILED || summary->verdict.status != VERDICT_DOWN ||
           !figures_exist(summary);
}

static void describe_run(struct buffer *text, const struct summary *summary, enum heading_size size)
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
    if (run->reason && (size == HEADING_FULL || !verdict_gives_reason(summary)))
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

static int64_t pool_size(const struct summary *summary, size_t target)
{
    return target < summary->run.pool_count ? summary->run.pools[target].count : 0;
}

static void describe_connections(struct buffer *text, int64_t new_count, int64_t pool_size)
{
    if (pool_size > 0)
        buffer_format(text, " (%s on a new connection; the preflight opened %s beforehand)",
                      label_count((double)new_count).text, label_count((double)pool_size).text);
    else if (new_count > 0)
        buffer_format(text, " (%s on a new connection)", label_count((double)new_count).text);
}

static void describe_samples(struct buffer *text, const struct group_summary *all,
                             int64_t pool_size)
{
    double input_tokens = all->metrics[METRIC_INPUT_TOKENS].mean;
    double output_tokens = all->metrics[METRIC_OUTPUT_TOKENS].mean;
    buffer_format(text, "%s of %s requests succeeded", label_count((double)all->requests.ok).text,
                  label_count((double)requests_wanted(&all->requests)).text);
    describe_connections(text, all->new_connections, pool_size);
    if (all->requests.cancelled > 0)
        buffer_format(text, ", and %s more were cancelled",
                      label_count((double)all->requests.cancelled).text);
    if (isnan(input_tokens))
        return;
    buffer_format(text, ", with on average %s tokens in", label_count(input_tokens).text);
    if (!all->sends_documents)
        buffer_format(text, " and %s out", label_count(fmax(0, output_tokens)).text);
}

static void add_samples(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; figures_exist(summary) && i < summary->target_count; i++) {
        struct buffer *text = entry_list_add(entries, "Samples");
        if (summary->target_count > 1)
            buffer_format(text, "%s: ", summary->targets[i].name);
        describe_samples(text, &summary->targets[i].all, pool_size(summary, i));
    }
}

/* For the brief heading, which has no samples. One connection is no more than any preflight
 * leaves open. */
static void add_pools(struct entry_list *entries, const struct summary *summary)
{
    for (size_t i = 0; figures_exist(summary) && i < summary->target_count; i++) {
        if (pool_size(summary, i) <= 1)
            continue;
        struct buffer *text = entry_list_add(entries, "Pool");
        int64_t new_count = summary->targets[i].all.new_connections;
        if (summary->target_count > 1)
            buffer_format(text, "%s: ", summary->targets[i].name);
        buffer_format(text, "the preflight opened %s connections; %s request%s on a new one",
                      label_count((double)pool_size(summary, i)).text,
                      label_count((double)new_count).text, new_count == 1 ? " was" : "s were");
    }
}

static void add_workload(struct entry_list *entries, const struct summary *summary,
                         enum heading_size size)
{
    if (summary->plan_problem)
        buffer_format(entry_list_add(entries, "Workload"),
                      "not shown, since this version cannot read the plan: %s",
                      summary->plan_problem);
    else if (summary->is_from_file)
        return;
    else if (size == HEADING_FULL)
        workload_describe(entries, &summary->plan);
    else
        workload_describe_briefly(entries, &summary->plan);
}

static void add_method(struct entry_list *entries, const struct summary *summary)
{
    describe_origin(entry_list_add(entries, "Origin"), summary);
    buffer_format(entry_list_add(entries, "Clock"),
                  "from the start of a request, with DNS, TCP and TLS on a new connection, to %s",
                  plan_sends_documents(&summary->plan)
                      ? "the last byte of its answer (E2E)"
                      : "its first token (TTFT) or last (E2E); reasoning counts as tokens");
    add_samples(entries, summary);
}

void heading_describe_labels(struct buffer *text, json_t *labels)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (labels, key, value)
        buffer_format(text, "%s%s=%s", text->length ? ", " : "", key, field_text(labels, key));
}

static void add_preset(struct entry_list *entries, const struct run_summary *run)
{
    const char *name = field_text(run->plan, "preset");
    const json_t *changes = json_object_get(run->plan, "preset_changes");
    if (!name[0])
        return;
    struct buffer *text = entry_list_add(entries, "Preset");
    buffer_append_text(text, name);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const char *key = json_string_value(json_array_get(changes, i));
        buffer_format(text, "%s%s", i == 0 ? ", changed in " : ", ", key ? key : "a key");
    }
    const struct preset *preset = preset_named(name);
    if (preset && preset->caveat)
        buffer_format(text, "; %s", preset->caveat);
}

void heading_describe_sweep(struct buffer *text, const struct sweep_summary *sweep)
{
    buffer_format(text, "over %s", sweep->parameter);
    for (size_t i = 0; i < sweep->step_count; i++)
        buffer_format(text, "%s %.10g", i > 0 ? "," : "", sweep->steps[i].value);
}

static void add_sweep(struct entry_list *entries, const struct sweep_summary *sweep)
{
    struct buffer *text = entry_list_add(entries, "Sweep");
    heading_describe_sweep(text, sweep);
    buffer_append_text(text, "; the lines below describe the lowest step");
}

static void add_entries(struct entry_list *entries, const struct summary *summary,
                        enum heading_size size)
{
    const struct sweep_summary *sweep = &summary->sweep;
    const struct summary *described = sweep->step_count > 0 ? sweep->steps[0].summary : summary;
    describe_run(entry_list_add(entries, "Run"), summary, size);
    if (json_object_size(summary->run.labels) > 0)
        heading_describe_labels(entry_list_add(entries, "Labels"), summary->run.labels);
    add_preset(entries, &summary->run);
    if (!isnan(summary->run.from_s) || !isnan(summary->run.to_s))
        describe_window(entry_list_add(entries, "Window"), &summary->run);
    if (sweep->step_count > 0)
        add_sweep(entries, sweep);
    add_workload(entries, described, size);
    if (size == HEADING_FULL)
        add_method(entries, described);
    else
        add_pools(entries, described);
    if (figures_exist(summary) && (size == HEADING_FULL || summary->timing.state == TIMING_KNOWN))
        timing_describe(entry_list_add(entries, "Timing"), summary);
}

void heading_describe(struct entry_list *entries, const struct summary *summary)
{
    add_entries(entries, summary, HEADING_FULL);
    totals_describe_costs(entries, summary);
}

void heading_print(FILE *out, const struct summary *summary, enum heading_size size)
{
    struct entry_list entries = {0};
    add_entries(&entries, summary, size);
    entry_list_print(out, &entries);
    entry_list_fini(&entries);
}
