#include "coordinator/analysis/rollup_builder.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/random.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/summarize.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_events.h"

/* Records come roughly in order of time, so only a few quarters of each series are kept open, and a
 * long run takes little memory. A record that comes after its quarter was closed opens a new part.
 */
enum {
    OPEN_QUARTERS = 2
};

struct open_part {
    int64_t quarter;
    struct window due;
    struct group group; /* for its counts, tokens and gaps */
    struct sketch sketches[METRIC_COUNT];
};

struct open_series {
    size_t index;
    const struct price *price; /* NULL if it has none */
    struct open_part *parts[OPEN_QUARTERS];
    int64_t answered; /* as in struct group, of all its parts */
    int64_t uncounted;
};

struct builder {
    const struct stored_run *run;
    struct rollup_scope scope;
    struct plan plan;
    bool has_plan; /* false for one of another version that cannot be read */
    struct arena texts;
    struct rollup rollup;
    GPtrArray *open_series; /* one for each series of the rollup */
    size_t last_series;
    struct encoded_rollup *encoded;
    bool is_final;
};

static bool wants_metric(const struct builder *builder, size_t metric)
{
    return builder->scope.metrics & (1U << metric);
}

static void add_series(struct builder *builder, const char *target, const char *region)
{
    struct open_series *open = memory_new(1, sizeof *open);
    struct rollup_series series = {
        .target = arena_copy_text(&builder->texts, target),
        .url = "",
        .model = "",
        .region = arena_copy_text(&builder->texts, region),
        .currency = "",
        .cause = "",
    };
    size_t i = 0;
    const json_t *planned = NULL;
    json_array_foreach (json_object_get(builder->run->plan, "targets"), i, planned) {
        if (!field_is(planned, "name", target))
            continue;
        series.url = field_text(planned, "url");
        series.currency = field_text(planned, "currency");
        series.model = field_text(planned, "model");
        if (!series.model[0])
            series.model = stored_run_discovered_model(builder->run, i, region);
        if (builder->has_plan && builder->plan.targets[i].priced)
            open->price = &builder->plan.targets[i].price;
    }
    open->index = builder->rollup.series->len;
    g_array_append_val(builder->rollup.series, series);
    g_ptr_array_add(builder->open_series, open);
}

/* Adds it if it is new. The search starts with the last one found, since records come in batches.
 */
static struct open_series *series_of(struct builder *builder, const char *target,
                                     const char *region)
{
    size_t count = builder->rollup.series->len;
    for (size_t step = 0; step < count; step++) {
        size_t index = (builder->last_series + step) % count;
        const struct rollup_series *series = rollup_series_at(&builder->rollup, index);
        if (text_equals(series->region, region) && text_equals(series->target, target)) {
            builder->last_series = index;
            return builder->open_series->pdata[index];
        }
    }
    add_series(builder, target, region);
    return builder->open_series->pdata[count];
}

static void close_part(struct builder *builder, struct open_series *series, struct open_part *open)
{
    struct rollup_part part = {
        .series = series->index,
        .due = open->due,
        .requests = open->group.requests,
        .least_cost = cost_of_tokens(&open->group.tokens, series->price),
    };
    g_array_append_val(builder->rollup.parts, part);
    series->answered += open->group.answered;
    series->uncounted += open->group.uncounted;
    sketch_add_gaps(&open->sketches[METRIC_ITL], &open->group.gaps);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        if (wants_metric(builder, metric))
            rollup_encode_sketch(&open->sketches[metric], &builder->encoded->sketches[metric]);
        sketch_fini(&open->sketches[metric]);
    }
    group_fini(&open->group);
    free(open);
}

/* The part for requests that were due then, which must be within one quarter of an hour. */
static struct open_part *part_for(struct builder *builder, struct open_series *series,
                                  struct window due)
{
    int64_t quarter = due.from_us / QUARTER_HOUR_US;
    struct open_part *part = series->parts[quarter % OPEN_QUARTERS];
    if (!part || part->quarter != quarter) {
        if (part)
            close_part(builder, series, part);
        part = memory_new(1, sizeof *part);
        part->quarter = quarter;
        part->due = due;
        series->parts[quarter % OPEN_QUARTERS] = part;
    }
    part->due.from_us = least(part->due.from_us, due.from_us);
    part->due.to_us = greatest(part->due.to_us, due.to_us);
    return part;
}

static void add_record(void *argument, const struct record *record)
{
    struct builder *builder = argument;
    int64_t due_us = rollup_due_us(builder->rollup.origin_us, record);
    if (record->warmup == 1 || !window_contains(builder->scope.span, due_us))
        return;
    struct open_series *series = series_of(builder, record->target, record->region);
    struct open_part *part = part_for(builder, series, (struct window){due_us, due_us + 1});
    group_count(&part->group, record);
    if (!record_has_status(record, STATUS_OK))
        return;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        double value =
            METRICS[i].value && wants_metric(builder, i) ? METRICS[i].value(record) : NAN;
        if (!isnan(value))
            sketch_add(&part->sketches[i], &METRICS[i], value);
    }
}

static void add_unsent(struct builder *builder, const struct unsent_event *event)
{
    struct open_series *series = series_of(builder, event->target, event->region);
    struct unsent_span unsent =
        unsent_span_make(event->count, event->first_due_us, event->last_due_us);
    unsent.due.from_us += builder->rollup.origin_us;
    unsent.due.to_us += builder->rollup.origin_us;
    struct window wanted = window_overlap(unsent.due, builder->scope.span);
    for (int64_t from_us = wanted.from_us; from_us < wanted.to_us;) {
        int64_t to_us = least(wanted.to_us, rollup_quarter_end_us(from_us));
        struct unsent_span some = unsent_within(unsent, (struct window){from_us, to_us});
        if (some.count > 0)
            part_for(builder, series, some.due)->group.requests.unsent += some.count;
        from_us = to_us;
    }
}

static struct column_set needed_columns(const struct builder *builder)
{
    static const char *const own[] = {"region", "target", NULL};
    struct column_set columns = {0};
    column_set_add(&columns, own);
    column_set_add(&columns, GROUP_COLUMNS);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (wants_metric(builder, i))
            column_set_add(&columns, METRICS[i].columns);
    }
    return columns;
}

static bool add_requests(struct builder *builder, sqlite3 *database, struct error *error)
{
    struct run_events events;
    bool read = run_events_read(&events, database, builder->run->id, error) &&
                records_visit_columns(database, builder->run->id, needed_columns(builder),
                                      add_record, builder, error);
    for (size_t i = 0; read && i < events.unsent_count; i++)
        add_unsent(builder, &events.unsent[i]);
    run_events_fini(&events);
    return read;
}

/* A cell is also `ok` while its only rules are against the usual and have too little past. */
static bool counts_for_slo(const struct summary *summary, const struct verdict_cell *cell)
{
    if (cell->status != VERDICT_OK)
        return summary->has_slo_rules;
    for (size_t i = 0; i < summary->slo_result_count; i++) {
        const struct slo_result *result = &summary->slo_results[i];
        if (result->met && text_equals(result->target, cell->target) &&
            text_equals(result->region, cell->region))
            return true;
    }
    return false;
}

/* An older agent leaves no record of a failed preflight, which would then pass for 0% errors. */
static void count_unrecorded_failure(struct builder *builder, const struct summary *summary,
                                     const struct verdict_cell *cell)
{
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    if (cell->status != VERDICT_DOWN || requests_missed(&region->requests) > 0)
        return;
    struct window start = {builder->rollup.origin_us, builder->rollup.origin_us + 1};
    part_for(builder, series_of(builder, cell->target, cell->region), start)->group.requests.sent++;
}

static void add_verdict_cell(struct builder *builder, const struct summary *summary,
                             const struct verdict_cell *cell)
{
    size_t index = series_of(builder, cell->target, cell->region)->index;
    struct rollup_series *series = rollup_series_at(&builder->rollup, index);
    series->has_verdict = true;
    series->counts_for_slo = counts_for_slo(summary, cell);
    series->status = cell->status;
    if (cell->status != VERDICT_DOWN && cell->status != VERDICT_NO_DATA)
        return;
    struct buffer cause = {0};
    verdict_describe_cause(&cause, summary, cell);
    series->cause = arena_copy_text(&builder->texts, buffer_text(&cause));
    buffer_fini(&cause);
    count_unrecorded_failure(builder, summary, cell);
}

/* The run's own report says why, if it cannot be judged. Usual values that are not yet saved change
 * when the earlier runs are pruned, and the verdict with them. */
static void add_verdict(struct builder *builder, sqlite3 *database)
{
    struct error unused;
    struct summary *summary = summarize(database, builder->run, WHOLE_RUN, &unused);
    if (!summary)
        builder->rollup.flags |= ROLLUP_UNJUDGED;
    else if (summary->verdict.cell_count == 0)
        builder->rollup.flags |= ROLLUP_WITHOUT_CELLS;
    if (summary && summary->has_slo_rules)
        builder->rollup.flags |= ROLLUP_HAS_SLO;
    if (!summary || (summary->usuals.is_unsaved && builder->run->has_started))
        builder->is_final = false;
    for (size_t i = 0; summary && i < summary->verdict.cell_count; i++)
        add_verdict_cell(builder, summary, &summary->verdict.cells[i]);
    summary_free(summary);
}

/* Nearly every run has `ok` as its saved status, and then so has each target and region. That
 * spares its summary, which takes ten times as long as the rest. False if the summary is needed. */
static bool add_saved_verdict(struct builder *builder)
{
    struct slo_rules rules;
    struct error unused;
    const char *status = builder->run->status;
    if (!status || verdict_status_named(status) != VERDICT_OK || !builder->has_plan ||
        !slo_rules_of_plan(&rules, &builder->plan, &unused))
        return false;
    bool has_fixed_rule = false;
    for (size_t i = 0; i < rules.count; i++)
        has_fixed_rule |= !slo_is_against_usual(&rules.items[i]);
    if (rules.count > 0 && !has_fixed_rule)
        return false;
    for (size_t i = 0; i < builder->rollup.series->len; i++) {
        struct rollup_series *series = rollup_series_at(&builder->rollup, i);
        series->has_verdict = true;
        series->counts_for_slo = has_fixed_rule;
        series->status = VERDICT_OK;
    }
    return true;
}

/* A run that was started by hand fails fast, and then says nothing about the target over time. */
static bool needs_verdict(const struct builder *builder)
{
    const struct stored_run *run = builder->run;
    return window_contains(builder->scope.span, run->origin_us) &&
           !stored_run_state_is_live(run->state) && (run->has_started || run->schedule[0]);
}

static uint64_t workload_of(const json_t *plan)
{
    json_t *parts = json_pack("[O?O?O?]", json_object_get(plan, "prompt"),
                              json_object_get(plan, "output"), json_object_get(plan, "load"));
    char *text = memory_checked(json_dumps(parts, JSON_COMPACT));
    uint64_t hash = random_seed_from(text);
    free(text);
    json_decref(parts);
    return hash;
}

static unsigned flags_of(const struct stored_run *run)
{
    unsigned flags = run->shared_count > 0 ? ROLLUP_SHARED : 0;
    if (field_flag(run->plan, "simulated"))
        flags |= ROLLUP_SIMULATED;
    if (run->has_started)
        flags |= ROLLUP_STARTED;
    if (run->schedule[0])
        return flags | ROLLUP_SCHEDULED;
    for (size_t i = 0; !run->has_started && i < run->agent_count; i++) {
        if (run->agents[i].state == AGENT_FAILED)
            flags |= ROLLUP_FAILED_PREFLIGHT;
    }
    return flags;
}

static bool add_run(struct builder *builder, sqlite3 *database, struct error *error)
{
    const struct stored_run *run = builder->run;
    struct error unused;
    if (stored_run_has_steps(run))
        return true;
    builder->has_plan = plan_init(&builder->plan, run->plan, &unused);
    builder->rollup.origin_us = run->origin_us;
    builder->rollup.workload = workload_of(run->plan);
    builder->rollup.flags = flags_of(run);
    if (!add_requests(builder, database, error))
        return false;
    bool is_whole = window_contains(builder->scope.span, run->ended_at_us);
    if (needs_verdict(builder) && !(is_whole && add_saved_verdict(builder)))
        add_verdict(builder, database);
    return true;
}

static void close_series(struct builder *builder, struct open_series *series)
{
    for (size_t i = 0; i < OPEN_QUARTERS; i++) {
        if (series->parts[i])
            close_part(builder, series, series->parts[i]);
    }
    rollup_series_at(&builder->rollup, series->index)->cost_is_known =
        series->price && cost_is_known(series->answered, series->uncounted);
}

enum rollup_outcome rollup_build(struct encoded_rollup *encoded, sqlite3 *database,
                                 const struct stored_run *run, struct rollup_scope scope,
                                 struct error *error)
{
    struct builder builder = {
        .run = run,
        .scope = scope,
        .open_series = g_ptr_array_new_with_free_func(free),
        .encoded = encoded,
        .is_final = run->ended_at_us != NO_TIME && !stored_run_state_is_live(run->state),
    };
    encoded_rollup_fini(encoded);
    encoded->run = run->id;
    rollup_init(&builder.rollup);
    bool built = add_run(&builder, database, error);
    for (size_t i = 0; i < builder.open_series->len; i++)
        close_series(&builder, builder.open_series->pdata[i]);
    rollup_encode_counts(&builder.rollup, &encoded->counts);

    g_ptr_array_unref(builder.open_series);
    rollup_fini(&builder.rollup);
    arena_fini(&builder.texts);
    plan_fini(&builder.plan);
    if (!built)
        return ROLLUP_FAILED;
    return builder.is_final ? ROLLUP_BUILT : ROLLUP_BUILT_FOR_NOW;
}
