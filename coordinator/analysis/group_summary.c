#include "coordinator/analysis/group_summary.h"

#include "common/clock.h"

const struct percentile_definition PERCENTILES[PERCENTILE_COUNT] = {
    [PERCENTILE_MIN] = {"min", 0},      [PERCENTILE_5] = {"p5", 5},
    [PERCENTILE_50] = {"p50", 50},      [PERCENTILE_90] = {"p90", 90},
    [PERCENTILE_95] = {"p95", 95},      [PERCENTILE_99] = {"p99", 99},
    [PERCENTILE_99_9] = {"p999", 99.9}, [PERCENTILE_MAX] = {"max", 100},
};

void token_totals_add(struct token_totals *totals, const struct record *record)
{
    totals->input += greatest(0, record->input_tokens);
    totals->cached += greatest(0, record->cached_tokens);
    totals->cache_written += greatest(0, record->cache_write_tokens);
    totals->output += greatest(0, record->output_tokens);
}

double group_percentile(const struct group_summary *group, enum metric_id metric,
                        enum percentile percentile)
{
    return group->metrics[metric].percentiles[percentile];
}

const struct metric_summary *group_wait(const struct group_summary *group, bool is_from_due)
{
    return &group->metrics[metric_of_wait(group->sends_documents, is_from_due)];
}

const char *group_wait_name(const struct group_summary *group)
{
    return METRICS[metric_of_wait(group->sends_documents, false)].title;
}

double group_throughput(const struct group_summary *group)
{
    return group->sends_documents ? group->inputs_per_s : group->output_tokens_per_s;
}

const char *group_throughput_unit(const struct group_summary *group)
{
    return group->sends_documents ? "inputs/s" : "output tokens/s";
}

const struct group_summary *group_list_find(const struct group_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (text_equals(list->items[i].name, name))
            return &list->items[i];
    }
    return NULL;
}

int64_t group_failures_with_cause(const struct group_summary *group, const char *cause)
{
    for (size_t i = 0; i < group->failures.cause_count; i++) {
        if (text_equals(group->failures.causes[i].name, cause))
            return group->failures.causes[i].count;
    }
    return 0;
}
