#include "coordinator/serve/prometheus_probes.h"

#include "common/json_fields.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/serve/prometheus_text.h"

static const char STATUS_FAMILY[] = "ttfleet_probe_status";
static const char LAST_SUCCESS_FAMILY[] = "ttfleet_probe_last_success_timestamp_seconds";
static const char PROBLEM_FAMILY[] = "ttfleet_schedule_problem";
static const char MISSES_SLO_FAMILY[] = "ttfleet_schedule_misses_slo";

/* A family's samples must stay together, so each is collected apart. */
struct probe_series {
    struct buffer statuses;
    struct buffer last_successes;
    struct buffer problems;
    struct buffer misses;
    GArray *label_sets; /* of struct label_set, with borrowed names */
};

/* One schedule, while its series are added. */
struct probe {
    const struct schedule *schedule;
    const struct schedule_alerts *alerts;
};

/* NULL if there is none. A cell has none until a slot has given it a status. */
static const struct alert_state *find_state(const struct probe *probe, enum alert_kind kind,
                                            const char *target, const char *region)
{
    for (guint i = 0; i < probe->alerts->alerts->len; i++) {
        const struct alert *alert = probe->alerts->alerts->pdata[i];
        if (alert->kind == kind && text_equals(alert->target, target) &&
            text_equals(alert->region, region))
            return &alert->state;
    }
    return NULL;
}

static bool has_problem(const struct probe *probe, enum alert_kind kind)
{
    const struct alert_state *state = find_state(probe, kind, "", "");
    return state && state->is_firing;
}

static bool has_any_problem(const struct probe *probe)
{
    for (enum alert_kind kind = ALERT_CELL + 1; ALERT_KIND_NAMES[kind]; kind++) {
        if (has_problem(probe, kind))
            return true;
    }
    return false;
}

/* `ok` stands only while the schedule runs as it should. Once it has ended nothing can clear a
 * failure, which then goes with its alert. `state` may be NULL. */
static bool has_status(const struct probe *probe, const struct alert_state *state,
                       enum verdict_status status)
{
    bool is_known = state && state->runs_in_status > 0;
    if (is_known && probe->alerts->state == WATCH_ENDED)
        is_known = state->is_firing;
    if (is_known && state->status != VERDICT_OK)
        return status == state->status;
    if (has_any_problem(probe))
        return status == VERDICT_NO_DATA;
    return status == VERDICT_OK && is_known && probe->alerts->state == WATCH_ACTIVE;
}

/* A schedule that does not compile has no plan. */
static const char *run_name_of(const struct schedule *schedule)
{
    return schedule->spec.plan ? field_text(schedule->spec.plan, "name") : schedule->name;
}

static void add_cell(struct probe_series *series, const struct probe *probe, const char *target,
                     const char *region)
{
    const struct alert_state *state = find_state(probe, ALERT_CELL, target, region);
    struct buffer labels = {0};
    prometheus_add_label(&labels, "schedule", probe->schedule->name);
    prometheus_add_label(&labels, "target", target);
    prometheus_add_label(&labels, "region", region);
    int64_t last_ok_ms = state ? state->last_ok_us / 1000 : 0;
    prometheus_add_sample(&series->last_successes, LAST_SUCCESS_FAMILY, labels.data,
                          (double)last_ok_ms / 1000);
    for (enum verdict_status status = VERDICT_OK; status <= VERDICT_DOWN; status++)
        buffer_format(&series->statuses, "%s{%s,status=\"%s\"} %d\n", STATUS_FAMILY, labels.data,
                      verdict_status_name(status), has_status(probe, state, status));
    buffer_fini(&labels);
    struct label_set cell = {run_name_of(probe->schedule), target, region};
    g_array_append_val(series->label_sets, cell);
}

static void add_measured_cells(struct probe_series *series, const struct probe *probe)
{
    for (guint i = 0; i < probe->alerts->alerts->len; i++) {
        const struct alert *alert = probe->alerts->alerts->pdata[i];
        if (alert->kind == ALERT_CELL)
            add_cell(series, probe, alert->target, alert->region);
    }
}

static void add_coming_cells_in(struct probe_series *series, const struct probe *probe,
                                const char *region)
{
    const json_t *targets = json_object_get(probe->schedule->spec.plan, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const char *target = field_text(json_array_get(targets, i), "name");
        if (!find_state(probe, ALERT_CELL, target, region))
            add_cell(series, probe, target, region);
    }
}

/* A spec that names no regions may run in any that is known. */
static void add_coming_cells(struct probe_series *series, const struct probe *probe,
                             const GPtrArray *known_regions)
{
    json_t *named = probe->schedule->spec.regions;
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (named, region, weight)
        add_coming_cells_in(series, probe, region);
    for (guint i = 0; !named && i < known_regions->len; i++)
        add_coming_cells_in(series, probe, known_regions->pdata[i]);
}

static void add_schedule(struct probe_series *series, const struct probe *probe)
{
    struct buffer labels = {0};
    prometheus_add_label(&labels, "schedule", probe->schedule->name);
    prometheus_add_sample(&series->misses, MISSES_SLO_FAMILY, labels.data,
                          schedule_is_missing_slo(probe->schedule) ? 1 : 0);
    for (enum alert_kind kind = ALERT_CELL + 1; ALERT_KIND_NAMES[kind]; kind++)
        buffer_format(&series->problems, "%s{%s,problem=\"%s\"} %d\n", PROBLEM_FAMILY, labels.data,
                      ALERT_KIND_NAMES[kind], has_problem(probe, kind));
    buffer_fini(&labels);
}

/* Frees the samples. */
static void add_family(struct buffer *page, const char *name, const char *help,
                       struct buffer *samples)
{
    prometheus_add_family(page, name, "gauge", help);
    buffer_append_text(page, buffer_text(samples));
    buffer_fini(samples);
}

void prometheus_add_probes(struct buffer *page, const struct serve_context *context)
{
    struct probe_series series = {.label_sets =
                                      g_array_new(false, false, sizeof(struct label_set))};
    GPtrArray *schedules = scheduler_list(context->scheduler);
    GPtrArray *known_regions = known_agents_regions(context->known_agents);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        struct probe probe = {schedule, alerter_find(context->alerter, schedule->name)};
        if (!probe.alerts)
            continue;
        add_measured_cells(&series, &probe);
        add_coming_cells(&series, &probe, known_regions);
        add_schedule(&series, &probe);
    }
    exporter_declare_scheduled(context->exporter, series.label_sets);
    add_family(page, STATUS_FAMILY, "1 for the status of a schedule's latest run there.",
               &series.statuses);
    add_family(page, LAST_SUCCESS_FAMILY, "When that status was last ok; 0 if it never was.",
               &series.last_successes);
    add_family(page, PROBLEM_FAMILY, "1 while that keeps a schedule from measuring.",
               &series.problems);
    add_family(page, MISSES_SLO_FAMILY, "1 while a schedule misses its SLO.", &series.misses);
    g_array_unref(series.label_sets);
    g_ptr_array_unref(known_regions);
    g_ptr_array_unref(schedules);
}
