#include "coordinator/analysis/aggregate.h"

#include <math.h>

#include "common/clock.h"
#include "common/plan/sequence.h"
#include "coordinator/analysis/conversations.h"
#include "coordinator/analysis/dimensions.h"
#include "coordinator/analysis/listed_requests.h"
#include "coordinator/analysis/slices.h"
#include "coordinator/analysis/symptoms.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_timing.h"

struct target_state {
    struct slices *slices;
    struct conversations *conversations;
    GHashTable *agent_starts; /* NULL unless each agent began to measure at a time of its own */
};

struct aggregation {
    const struct run_source *source;
    const struct plan *plan;
    struct slo_rules rules;
    struct target_state targets[MAX_TARGETS];
    struct shortlist *shortlists; /* one for each target */
    int64_t measuring_start_ns;   /* or MEASURING_START_VARIES */
    int64_t stop_us;              /* a run that was cut short counts only until then */
};

/* Reading a column costs more than counting it, so only those that something names are read. */
static struct column_set needed_columns(const struct plan *plan)
{
    static const char *const own[] = {"target", "agent",           "due_us", "start_us",
                                      "e2e_us", "failed_after_us", NULL};
    struct column_set columns = {0};
    column_set_add(&columns, own);
    column_set_add(&columns, conversations_columns(plan));
    column_set_add(&columns, AVAILABILITY_COLUMNS);
    column_set_add(&columns, DIMENSION_COLUMNS);
    column_set_add(&columns, GROUP_COLUMNS);
    column_set_add(&columns, OBSERVATION_COLUMNS);
    column_set_add(&columns, OUTAGE_COLUMNS);
    column_set_add(&columns, SHORTLIST_COLUMNS);
    column_set_add(&columns, SLO_COLUMNS);
    column_set_add(&columns, SYMPTOM_COLUMNS);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        column_set_add(&columns, METRICS[i].columns);
    return columns;
}

static void inherit_starts(GHashTable *agent_starts, const struct stored_run *run)
{
    for (size_t i = 0; i < run->agent_count; i++) {
        const struct stored_agent *agent = &run->agents[i];
        if (agent->inherited_start_us != NO_TIME)
            g_hash_table_insert(agent_starts, g_strdup(agent->name),
                                g_memdup2(&agent->inherited_start_us, sizeof(int64_t)));
    }
}

static bool read_agent_starts(struct aggregation *aggregation, struct error *error)
{
    const struct run_source *source = aggregation->source;
    if (aggregation->measuring_start_ns != MEASURING_START_VARIES)
        return true;
    for (size_t i = 0; i < aggregation->plan->target_count; i++) {
        aggregation->targets[i].agent_starts = run_timing_read_agent_starts(
            source->database, source->run->id, aggregation->plan->targets[i].name, error);
        if (!aggregation->targets[i].agent_starts)
            return false;
        inherit_starts(aggregation->targets[i].agent_starts, source->run);
    }
    return true;
}

/* Tells each target about the regions, and about how many records lie in the window. */
static bool announce_regions(struct aggregation *aggregation, struct error *error)
{
    const struct run_source *source = aggregation->source;
    const struct stored_run *run = source->run;
    double share = 1;
    if (!window_is_whole_run(source->window) &&
        !run_timing_read_share_due(source->database, run->id, source->window.from_us,
                                   source->window.to_us, &share, error))
        return false;
    int64_t all_records = llround(share * (double)run->measured);
    for (size_t target = 0; target < aggregation->plan->target_count; target++) {
        for (size_t i = 0; i < run->agent_count; i++)
            slices_add_agent(aggregation->targets[target].slices, &run->agents[i],
                             llround(share * (double)run->agents[i].measured), all_records);
    }
    return true;
}

static const struct target_state *target_named(const struct aggregation *aggregation,
                                               const char *name)
{
    for (size_t i = 0; i < aggregation->plan->target_count; i++) {
        if (text_equals(aggregation->plan->targets[i].name, name))
            return &aggregation->targets[i];
    }
    return NULL;
}

/* Empty for an agent that never got past its warm-up. */
static struct measured_time measured_time_of(const struct aggregation *aggregation,
                                             const struct target_state *target, const char *agent)
{
    struct window window = aggregation->source->window;
    int64_t from_us = aggregation->measuring_start_ns / MICROSECOND_NS;
    if (target->agent_starts) {
        const int64_t *start_us = g_hash_table_lookup(target->agent_starts, agent);
        if (!start_us)
            return (struct measured_time){0};
        from_us = *start_us;
    }
    int64_t to_us = from_us + plan_duration_ns(aggregation->plan) / MICROSECOND_NS;
    struct window planned = {from_us, least(to_us, aggregation->stop_us)};
    return (struct measured_time){
        .origin_us = from_us,
        .window = window_overlap(planned, window),
        .asked_for = window,
    };
}

static void add_record(void *argument, const struct record *record, int64_t row)
{
    const struct aggregation *aggregation = argument;
    const struct target_state *target = target_named(aggregation, record->target);
    struct window window = aggregation->source->window;
    if (!target)
        return;
    struct measured_time time = measured_time_of(aggregation, target, record->agent);
    slices_note_availability(target->slices, record, time);
    conversations_add(target->conversations, record,
                      record->warmup != 1 && record->due_us >= window.from_us &&
                          record->due_us < window.to_us);
    if (record_end_us(record) < window.from_us || record->due_us >= window.to_us)
        return;
    if (record->due_us >= window.from_us) {
        slices_add_record(target->slices, record, time);
        shortlist_offer(&aggregation->shortlists[target - aggregation->targets], record, row);
        return;
    }
    /* Like the warm-up, a request from before the window adds only what it delivers inside. */
    struct record early = *record;
    early.warmup = 1;
    slices_add_record(target->slices, &early, time);
}

static void add_unsent(const struct aggregation *aggregation, const struct unsent_event *event)
{
    const struct target_state *target = target_named(aggregation, event->target);
    if (!target)
        return;
    struct unsent_span unsent =
        unsent_span_make(event->count, event->first_due_us, event->last_due_us);
    slices_add_unsent(target->slices, event->region, event->stage,
                      unsent_within(unsent, aggregation->source->window),
                      aggregation->measuring_start_ns / MICROSECOND_NS);
}

static bool read_requests(struct aggregation *aggregation, struct error *error)
{
    const struct run_source *source = aggregation->source;
    bool read =
        read_agent_starts(aggregation, error) &&
        run_timing_read_stop(source->database, source->run->id, &aggregation->stop_us, error) &&
        announce_regions(aggregation, error) &&
        records_visit_numbered(source->database, source->run->id, needed_columns(aggregation->plan),
                               add_record, aggregation, error);
    for (size_t i = 0; read && i < source->events->unsent_count; i++)
        add_unsent(aggregation, &source->events->unsent[i]);
    return read;
}

static void withdraw_prefill_per_token(struct breakdown_summary *breakdown)
{
    breakdown->prefill_ms_per_1k_tokens = NAN;
    if (breakdown->prefill_source != SOURCE_ESTIMATED)
        return;
    breakdown_withdraw_estimates(breakdown);
    breakdown->reason = BREAKDOWN_UNREPORTED_CACHE;
}

/* The estimates rest on each request's uncached tokens. Where a server hides its cache, they would
 * take its hits for a fast prefill, and its misses for a queue. */
static void check_for_unreported_cache(struct target_summary *target)
{
    if (!cache_use_matters(&target->conversations.cache_use) || !isnan(target->all.cached_share))
        return;
    const struct group_list *regions = &target->groups[BY_REGION];
    withdraw_prefill_per_token(&target->all.breakdown);
    for (size_t i = 0; i < regions->count; i++)
        withdraw_prefill_per_token(&regions->items[i].breakdown);
}

static void summarize_targets(struct summary *summary, struct aggregation *aggregation)
{
    summary->target_count = aggregation->plan->target_count;
    summary->targets =
        arena_allocate(&summary->arena, summary->target_count, sizeof *summary->targets);
    for (size_t i = 0; i < summary->target_count; i++) {
        struct target_summary *target = &summary->targets[i];
        slices_summarize(aggregation->targets[i].slices, target, summary);
        target->conversations = conversations_summarize(
            aggregation->targets[i].conversations, &target->groups[BY_REGION], &summary->arena);
        check_for_unreported_cache(target);
    }
}

bool aggregate_records(struct summary *summary, const struct run_source *source,
                       struct error *error)
{
    const struct plan *plan = &summary->plan;
    struct aggregation aggregation = {
        .source = source, .plan = plan, .measuring_start_ns = sequence_measuring_start_ns(plan)};
    if (!slo_rules_of_plan(&aggregation.rules, plan, error))
        return false;
    aggregation.shortlists = g_new0(struct shortlist, plan->target_count);
    for (size_t i = 0; i < plan->target_count; i++) {
        aggregation.shortlists[i].is_open_loop = plan->open_loop;
        aggregation.targets[i].slices =
            slices_new(plan, &plan->targets[i], &aggregation.rules, source->window.from_us);
        aggregation.targets[i].conversations = conversations_new(plan);
    }
    bool read = read_requests(&aggregation, error) &&
                listed_requests_add(summary, source->database, aggregation.shortlists, error);
    if (read)
        summarize_targets(summary, &aggregation);
    for (size_t i = 0; i < plan->target_count; i++) {
        slices_free(aggregation.targets[i].slices);
        conversations_free(aggregation.targets[i].conversations);
        g_clear_pointer(&aggregation.targets[i].agent_starts, g_hash_table_unref);
    }
    g_free(aggregation.shortlists);
    return read;
}
