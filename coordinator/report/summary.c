#include "coordinator/report/summary.h"

#include <math.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/plan/sequence.h"
#include "coordinator/report/findings.h"
#include "coordinator/report/server_metrics.h"
#include "coordinator/report/sweep.h"
#include "coordinator/statistics/slices.h"
#include "coordinator/store/records.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"

enum {
    SUMMARY_FORMAT = 1
};

/* Reading a column costs more than counting it, so those that no figure needs are left out. */
static const char *const COLUMNS[] = {"region",
                                      "agent",
                                      "target",
                                      "stage",
                                      "part",
                                      "turn",
                                      "warmup",
                                      "due_us",
                                      "start_us",
                                      "lag_us",
                                      "status",
                                      "http_status",
                                      "error",
                                      "ttft_us",
                                      "ttfa_us",
                                      "e2e_us",
                                      "tpot_us",
                                      "itl_max_us",
                                      "chunks",
                                      "max_events_per_read",
                                      "input_tokens",
                                      "output_tokens",
                                      "cached_tokens",
                                      "reasoning_tokens",
                                      "token_source",
                                      "asked_input_tokens",
                                      "asked_output_tokens",
                                      "server_queue_us",
                                      "server_prefill_us",
                                      "reused",
                                      "dns_us",
                                      "connect_us",
                                      "tls_us",
                                      "upload_us",
                                      "rtt_us",
                                      "gaps",
                                      NULL};

struct reading {
    sqlite3 *database;
    const json_t *run;
    struct window cut;
    struct plan plan;
    struct slo_rule rules[MAX_SLO_RULES];
    size_t rule_count;
    struct slices *targets[MAX_TARGETS];

    int64_t measuring_start_ns;
    json_t *own_starts; /* target -> agent -> microseconds, when each agent has its own */
    int64_t cut_off_us; /* where a run that did not go to its end stops counting */
};

static json_t *query_run(const struct reading *reading, const char *sql, struct error *error)
{
    return sql_rows(reading->database, sql, json_pack("[O]", json_object_get(reading->run, "id")),
                    error);
}

static bool read_rules(struct reading *reading, struct error *error)
{
    const json_t *texts = json_object_get(reading->plan.document, "slo");
    for (size_t i = 0; i < json_array_size(texts) && i < MAX_SLO_RULES; i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!slo_parse(&reading->rules[reading->rule_count++], text ? text : "", error))
            return false;
    }
    return true;
}

static bool read_own_starts(struct reading *reading, struct error *error)
{
    reading->measuring_start_ns = sequence_measuring_start_ns(&reading->plan);
    if (reading->measuring_start_ns != MEASURING_START_VARIES)
        return true;
    json_t *rows = query_run(reading,
                             "SELECT target, agent, min(due_us) AS start_us FROM records"
                             " WHERE run = ? AND conversation IS NOT NULL GROUP BY target, agent",
                             error);
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (rows, i, row)
        field_set_integer(field_object(reading->own_starts, field_text(row, "target")),
                          field_text(row, "agent"), field_integer(row, "start_us"));
    bool read = rows != NULL;
    json_decref(rows);
    return read;
}

/* The first that applies: a limit; an order to stop; an agent that went to the end; the last sign
 * of life. */
static bool read_cut_off(struct reading *reading, struct error *error)
{
    json_t *rows = query_run(
        reading,
        "SELECT coalesce((SELECT min(ended_us) FROM run_agents WHERE run = ?1 AND state = 'limit'),"
        " (SELECT stopped_us FROM runs WHERE id = ?1),"
        " (SELECT 1 << 60 FROM run_agents WHERE run = ?1 AND state IN ('done', 'late')),"
        " max((SELECT coalesce(max(ended_us), 0) FROM run_agents WHERE run = ?1),"
        " (SELECT coalesce(max(start_us + coalesce(e2e_us, 0)), 0) + 1 FROM records WHERE run = "
        "?1))) AS end_us",
        error);
    bool read = rows != NULL;
    reading->cut_off_us = field_integer(json_array_get(rows, 0), "end_us");
    json_decref(rows);
    return read;
}

static struct slices *slices_of(const struct reading *reading, const char *target)
{
    for (size_t i = 0; i < reading->plan.target_count; i++) {
        if (text_equals(reading->plan.targets[i].name, target))
            return reading->targets[i];
    }
    return NULL;
}

static struct scope scope_of(const struct reading *reading, const struct record *record)
{
    int64_t from_us = reading->measuring_start_ns / MICROSECOND_NS;
    if (reading->measuring_start_ns == MEASURING_START_VARIES) {
        const json_t *starts = json_object_get(reading->own_starts, record->target);
        if (!field_is_set(starts, record->agent))
            return (struct scope){0};
        from_us = field_integer(starts, record->agent);
    }
    int64_t to_us = from_us + plan_duration_ns(&reading->plan) / MICROSECOND_NS;
    to_us = least(to_us, least(reading->cut_off_us, reading->cut.to_us));
    return (struct scope){from_us, {greatest(from_us, reading->cut.from_us), to_us}};
}

static void add_record(void *argument, const struct record *record)
{
    struct reading *reading = argument;
    struct slices *slices = slices_of(reading, record->target);
    struct window cut = reading->cut;
    bool ends_before = record->start_us + greatest(0, record->e2e_us) < cut.from_us;
    if (!slices || ends_before || record->due_us >= cut.to_us)
        return;
    if (record->due_us >= cut.from_us) {
        slices_add_record(slices, record, scope_of(reading, record));
        return;
    }
    /* Like the warm-up, a request from before the cut adds only what it delivers inside. */
    struct record early = *record;
    early.warmup = 1;
    slices_add_record(slices, &early, scope_of(reading, record));
}

static void add_unsent(struct reading *reading, const json_t *events)
{
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (events, i, row) {
        const json_t *event = json_object_get(row, "event");
        struct slices *slices = slices_of(reading, field_text(event, "target"));
        struct unsent_span unsent = {
            greatest(0, least(field_integer(event, "count"), INT64_C(1) << 40)),
            {field_integer(event, "first_due_us"), field_integer(event, "last_due_us") + 1}};
        if (slices && field_is(row, "kind", "unsent"))
            slices_add_unsent(slices, field_text(row, "region"), field_integer(event, "stage"),
                              unsent_within(unsent, reading->cut),
                              reading->measuring_start_ns / MICROSECOND_NS);
    }
}

/* About what share of the run's records the cut holds. */
static double share_inside_cut(const struct reading *reading)
{
    const json_t *run = reading->run;
    int64_t end_us =
        field_is_set(run, "ended_at_us") ? field_integer(run, "ended_at_us") : clock_wall_us();
    int64_t length_us = greatest(1, end_us - field_integer(run, "origin_us"));
    return fmax(0, (double)(least(reading->cut.to_us, length_us) - reading->cut.from_us) /
                       (double)length_us);
}

static void make_slices(struct reading *reading)
{
    double share = share_inside_cut(reading);
    int64_t all_records = llround(share * field_number(reading->run, "measured"));
    for (size_t target = 0; target < reading->plan.target_count; target++) {
        reading->targets[target] = slices_new(&reading->plan, &reading->plan.targets[target],
                                              reading->rules, reading->rule_count);
        size_t i = 0;
        const json_t *agent = NULL;
        json_array_foreach (json_object_get(reading->run, "agents"), i, agent)
            slices_add_region(reading->targets[target], field_text(agent, "region"),
                              llround(share * field_number(agent, "measured")), all_records);
    }
}

static void set_seconds(json_t *object, const char *key, const json_t *row, const char *column)
{
    field_set_number(
        object, key,
        field_is_set(row, column) ? rounded_to_thousandths(field_number(row, column) / 1e6) : NAN);
}

/* The plan as it ran, with the models that the servers named. */
static json_t *describe_plan(const json_t *run)
{
    json_t *plan = json_deep_copy(json_object_get(run, "plan"));
    const json_t *readiness =
        json_object_get(json_array_get(json_object_get(run, "agents"), 0), "readiness");
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        if (field_is(target, "model", ""))
            field_set_text(target, "model", field_text(json_array_get(readiness, i), "model"));
    }
    return plan;
}

static json_t *describe_run(const json_t *run)
{
    json_t *fields = json_pack("{sI ss ss}", "id", (json_int_t)field_integer(run, "id"), "name",
                               field_text(run, "name"), "state", field_text(run, "state"));
    field_set_text_or_null(fields, "reason", field_text(run, "reason"));
    set_seconds(fields, "started_at", run, "origin_us");
    set_seconds(fields, "ended_at", run, "ended_at_us");
    json_object_set(fields, "shared_with", json_object_get(run, "shared_with"));
    field_set_text_or_null(fields, "schedule",
                           field_text(json_object_get(run, "served"), "schedule"));
    json_object_set(fields, "spec", json_object_get(run, "spec"));
    json_object_set_new(fields, "plan", describe_plan(run));
    return fields;
}

static json_t *describe_loop(const json_t *strain)
{
    if (!json_is_object(strain))
        return json_null();
    json_t *loop = json_object();
    field_set_number(loop, "cpu", rounded_to_thousandths(field_number(strain, "cpu")));
    field_set_number(loop, "peak_cpu", rounded_to_thousandths(field_number(strain, "peak_cpu")));
    field_set_number(loop, "delay_p99_ms", field_number(strain, "delay_p99_us") / 1000);
    field_set_number(loop, "delay_max_ms", field_number(strain, "delay_max_us") / 1000);
    set_seconds(loop, "strained_s", strain, "strained_us");
    set_seconds(loop, "watched_s", strain, "watched_us");
    return loop;
}

static json_t *describe_agent(const json_t *row)
{
    int64_t started = field_integer(row, "started");
    int64_t recorded = field_integer(row, "recorded");
    json_t *agent = json_pack(
        "{ss ss ss sO sO sO sI sI sI}", "name", field_text(row, "name"), "region",
        field_text(row, "region"), "state", field_text(row, "state"), "detail",
        json_object_get(row, "detail"), "clock_offset_ms", json_object_get(row, "clock_offset_ms"),
        "clock_error_ms", json_object_get(row, "clock_error_ms"), "started", (json_int_t)started,
        "recorded", (json_int_t)recorded, "missing",
        (json_int_t)(field_is(row, "state", "working") ? 0 : greatest(0, started - recorded)));
    set_seconds(agent, "ended_after_s", row, "ended_us");
    json_object_set_new(agent, "loop", describe_loop(json_object_get(row, "strain")));
    return agent;
}

static bool add_server_metrics(json_t *summary, const struct reading *reading, struct error *error)
{
    for (size_t i = 0; i < reading->plan.target_count; i++) {
        if (!server_metrics_add(summary_target(summary, i), reading->database, reading->run,
                                reading->plan.targets[i].name, reading->cut, error))
            return false;
    }
    return true;
}

static void describe_cut(json_t *run, struct window cut)
{
    if (cut.from_us > 0)
        field_set_number(run, "from_s", (double)cut.from_us / 1e6);
    if (cut.to_us < INT64_MAX)
        field_set_number(run, "to_s", (double)cut.to_us / 1e6);
}

static json_t *assemble(struct reading *reading, const json_t *events, struct error *error)
{
    json_t *summary =
        json_pack("{si so}", "format", SUMMARY_FORMAT, "run", describe_run(reading->run));
    json_t *verdicts = json_array();
    for (size_t i = 0; i < reading->plan.target_count; i++) {
        json_t *groups = slices_to_json(reading->targets[i], verdicts);
        if (reading->plan.target_count == 1)
            json_object_update_new(summary, groups);
        else
            json_object_set_new(field_object(summary, "targets"), reading->plan.targets[i].name,
                                groups);
    }
    json_t *agents = json_array();
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(reading->run, "agents"), i, row)
        json_array_append_new(agents, describe_agent(row));
    json_object_set_new(summary, "agents", agents);
    json_object_set_new(summary, "slo", verdicts);
    describe_cut(json_object_get(summary, "run"), reading->cut);
    if (!add_server_metrics(summary, reading, error)) {
        json_decref(summary);
        return NULL;
    }
    json_object_set_new(summary, "findings", findings_make(summary, &reading->plan, events));
    return summary;
}

static json_t *summarize(struct reading *reading, struct error *error)
{
    make_slices(reading);
    json_t *events = query_run(reading, "SELECT * FROM events WHERE run = ?", error);
    json_t *summary = NULL;
    if (events && records_visit_columns(reading->database, field_integer(reading->run, "id"),
                                        COLUMNS, add_record, reading, error)) {
        add_unsent(reading, events);
        summary = assemble(reading, events, error);
    }
    json_decref(events);
    for (size_t i = 0; i < reading->plan.target_count; i++)
        slices_free(reading->targets[i]);
    return summary;
}

static json_t *summarize_sweep(sqlite3 *database, const json_t *run, struct error *error)
{
    json_t *sweep = sweep_make(database, run, error);
    if (!sweep)
        return NULL;
    return json_pack("{si so so s[] s[] so}", "format", SUMMARY_FORMAT, "run", describe_run(run),
                     "sweep", sweep, "agents", "slo", "findings", sweep_findings(sweep));
}

json_t *summary_make(sqlite3 *database, const json_t *run, struct window cut, struct error *error)
{
    if (runs_has_steps(run))
        return summarize_sweep(database, run, error);
    struct reading reading = {
        .database = database, .run = run, .cut = cut, .own_starts = json_object()};
    bool ready = plan_init(&reading.plan, json_object_get(run, "plan"), error) &&
                 read_rules(&reading, error) && read_own_starts(&reading, error) &&
                 read_cut_off(&reading, error);
    json_t *summary = ready ? summarize(&reading, error) : NULL;
    json_decref(reading.own_starts);
    plan_fini(&reading.plan);
    return summary;
}

static const json_t *planned_targets(const json_t *summary)
{
    return json_object_get(json_object_get(json_object_get(summary, "run"), "plan"), "targets");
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

bool summary_meets_slos(const json_t *summary)
{
    const json_t *sweep = json_object_get(summary, "sweep");
    const json_t *capacity = json_object_get(sweep, "capacity");
    if (capacity)
        return field_is_set(capacity, "rate");
    bool has_rules = json_array_size(json_object_get(
                         json_object_get(json_object_get(summary, "run"), "plan"), "slo")) > 0;
    return !has_rules ||
           fields_all_flagged(
               sweep ? json_object_get(sweep, "steps") : json_object_get(summary, "slo"), "met");
}
