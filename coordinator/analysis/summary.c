#include "coordinator/analysis/summary.h"

#include "common/json_fields.h"
#include "coordinator/analysis/aggregate.h"
#include "coordinator/analysis/findings.h"
#include "coordinator/analysis/run_facts.h"
#include "coordinator/analysis/server_metrics.h"
#include "coordinator/analysis/sweep.h"
#include "coordinator/store/run_rows.h"
#include "coordinator/store/sql.h"

enum {
    SUMMARY_FORMAT = 1
};

/* What a summary is made from. */
struct source {
    sqlite3 *database;
    const json_t *run;
    struct plan plan;
    struct window cut;
};

/* The groups of an only target stand at the top. */
static bool add_figures(json_t *summary, const struct source *source, struct error *error)
{
    json_t *tabulation =
        aggregate_make(source->database, source->run, &source->plan, source->cut, error);
    if (!tabulation)
        return false;
    json_t *targets = json_object_get(tabulation, "targets");
    if (source->plan.target_count == 1)
        json_object_update(summary, json_object_get(targets, source->plan.targets[0].name));
    else
        json_object_set(summary, "targets", targets);
    json_object_set_new(summary, "agents", run_facts_describe_agents(source->run));
    json_object_set(summary, "slo", json_object_get(tabulation, "slo"));
    json_decref(tabulation);
    return true;
}

static bool add_server_metrics(json_t *summary, const struct source *source, struct error *error)
{
    for (size_t i = 0; i < source->plan.target_count; i++) {
        if (!server_metrics_add(summary_target(summary, i), source->database, source->run,
                                source->plan.targets[i].name, source->cut, error))
            return false;
    }
    return true;
}

static bool add_findings(json_t *summary, const struct source *source, struct error *error)
{
    json_t *events = sql_rows(source->database, "SELECT * FROM events WHERE run = ?",
                              json_pack("[O]", json_object_get(source->run, "id")), error);
    if (!events)
        return false;
    json_object_set_new(summary, "findings", findings_make(summary, &source->plan, events));
    json_decref(events);
    return true;
}

static bool add_results(json_t *summary, sqlite3 *database, const json_t *run, struct window cut,
                        struct error *error)
{
    struct source source = {.database = database, .run = run, .cut = cut};
    bool whole = plan_init(&source.plan, json_object_get(run, "plan"), error) &&
                 add_figures(summary, &source, error) &&
                 add_server_metrics(summary, &source, error) &&
                 add_findings(summary, &source, error);
    plan_fini(&source.plan);
    return whole;
}

static bool add_steps(json_t *summary, sqlite3 *database, const json_t *run, struct error *error)
{
    json_t *sweep = sweep_make(database, run, error);
    if (!sweep)
        return false;
    json_object_set_new(summary, "sweep", sweep);
    json_object_set_new(summary, "agents", json_array());
    json_object_set_new(summary, "slo", json_array());
    json_object_set_new(summary, "findings", sweep_findings(sweep));
    return true;
}

json_t *summary_make(sqlite3 *database, const json_t *run, struct window cut, struct error *error)
{
    json_t *summary =
        json_pack("{si so}", "format", SUMMARY_FORMAT, "run", run_facts_describe(run, cut));
    bool whole = run_rows_has_steps(run) ? add_steps(summary, database, run, error)
                                         : add_results(summary, database, run, cut, error);
    if (whole)
        return summary;
    json_decref(summary);
    return NULL;
}

json_t *summary_plan(const json_t *summary)
{
    return json_object_get(json_object_get(summary, "run"), "plan");
}

static const json_t *planned_targets(const json_t *summary)
{
    return json_object_get(summary_plan(summary), "targets");
}

size_t summary_target_count(const json_t *summary)
{
    return json_array_size(planned_targets(summary));
}

const char *summary_target_name(const json_t *summary, size_t index)
{
    return field_text(json_array_get(planned_targets(summary), index), "name");
}

json_t *summary_target(const json_t *summary, size_t index)
{
    const json_t *targets = json_object_get(summary, "targets");
    return targets ? json_object_get(targets, summary_target_name(summary, index))
                   : (json_t *)summary;
}

double summary_wanted_requests(const json_t *group)
{
    return field_number(group, "requests") - field_number(group, "cancelled") +
           field_number(group, "unsent");
}

double summary_missed_requests(const json_t *group)
{
    return summary_wanted_requests(group) - field_number(group, "ok");
}

double summary_missed_percent(const json_t *group)
{
    return 100 * summary_missed_requests(group) / summary_wanted_requests(group);
}

bool summary_meets_slos(const json_t *summary)
{
    const json_t *sweep = json_object_get(summary, "sweep");
    const json_t *capacity = json_object_get(sweep, "capacity");
    if (capacity)
        return field_is_set(capacity, "rate");
    if (json_array_size(json_object_get(summary_plan(summary), "slo")) == 0)
        return true;
    const json_t *checks =
        sweep ? json_object_get(sweep, "steps") : json_object_get(summary, "slo");
    return fields_all_flagged(checks, "met");
}
