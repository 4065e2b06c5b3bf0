#include "coordinator/analysis/aggregate.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/sequence.h"
#include "coordinator/analysis/slices.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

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
                                      "failed_after_us",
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

/* The first that applies: a limit; an order to stop; an agent that went to the end; the last sign
 * of life. */
static const char SELECT_CUT_OFF[] =
    "SELECT coalesce("
    " (SELECT min(ended_us) FROM run_agents WHERE run = ?1 AND state = 'limit'),"
    " (SELECT stopped_us FROM runs WHERE id = ?1),"
    " (SELECT 1 << 60 FROM run_agents WHERE run = ?1 AND state IN ('done', 'late')),"
    " max((SELECT coalesce(max(ended_us), 0) FROM run_agents WHERE run = ?1),"
    "  (SELECT coalesce(max(" RECORD_END_SQL "), 0) + 1 FROM records WHERE run = ?1))"
    ") AS end_us";

static const char SELECT_SHARE_INSIDE[] =
    "SELECT coalesce(avg(due_us >= ?2 AND due_us < ?3), 0) AS share FROM records"
    " WHERE run = ?1 AND warmup IS NOT 1";

struct reading {
    sqlite3 *database;
    const json_t *run;
    const struct plan *plan;
    struct window cut;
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
    const json_t *texts = json_object_get(reading->plan->document, "slo");
    for (size_t i = 0; i < json_array_size(texts) && i < MAX_SLO_RULES; i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!slo_parse(&reading->rules[reading->rule_count++], text ? text : "", error))
            return false;
    }
    return true;
}

static bool read_own_starts(struct reading *reading, struct error *error)
{
    reading->measuring_start_ns = sequence_measuring_start_ns(reading->plan);
    if (reading->measuring_start_ns != MEASURING_START_VARIES)
        return true;
    json_t *rows = query_run(reading,
                             "SELECT target, agent, min(due_us) AS start_us FROM records"
                             " WHERE run = ? AND conversation IS NOT NULL GROUP BY target, agent",
                             error);
    if (!rows)
        return false;
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (rows, i, row)
        field_set_integer(field_object(reading->own_starts, field_text(row, "target")),
                          field_text(row, "agent"), field_integer(row, "start_us"));
    json_decref(rows);
    return true;
}

static bool read_cut_off(struct reading *reading, struct error *error)
{
    json_t *rows = query_run(reading, SELECT_CUT_OFF, error);
    if (!rows)
        return false;
    reading->cut_off_us = field_integer(json_array_get(rows, 0), "end_us");
    json_decref(rows);
    return true;
}

static struct slices *slices_of(const struct reading *reading, const char *target)
{
    for (size_t i = 0; i < reading->plan->target_count; i++) {
        if (text_equals(reading->plan->targets[i].name, target))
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
    int64_t to_us = from_us + plan_duration_ns(reading->plan) / MICROSECOND_NS;
    to_us = least(to_us, least(reading->cut_off_us, reading->cut.to_us));
    return (struct scope){from_us, {greatest(from_us, reading->cut.from_us), to_us}};
}

static void add_record(void *argument, const struct record *record)
{
    struct reading *reading = argument;
    struct slices *slices = slices_of(reading, record->target);
    struct window cut = reading->cut;
    if (!slices || record_end_us(record) < cut.from_us || record->due_us >= cut.to_us)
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

static bool read_unsent(struct reading *reading, struct error *error)
{
    json_t *rows =
        query_run(reading, "SELECT * FROM events WHERE run = ? AND kind = 'unsent'", error);
    if (!rows)
        return false;
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (rows, i, row) {
        const json_t *event = json_object_get(row, "event");
        struct slices *slices = slices_of(reading, field_text(event, "target"));
        struct unsent_span unsent = unsent_within(unsent_from_event(event), reading->cut);
        if (slices)
            slices_add_unsent(slices, field_text(row, "region"), field_integer(event, "stage"),
                              unsent, reading->measuring_start_ns / MICROSECOND_NS);
    }
    json_decref(rows);
    return true;
}

/* What share of the run's measured records the cut holds. */
static bool read_share(const struct reading *reading, double *share, struct error *error)
{
    *share = 1;
    if (reading->cut.from_us <= 0 && reading->cut.to_us == INT64_MAX)
        return true;
    json_t *parameters =
        json_pack("[OII]", json_object_get(reading->run, "id"), (json_int_t)reading->cut.from_us,
                  (json_int_t)reading->cut.to_us);
    json_t *rows = sql_rows(reading->database, SELECT_SHARE_INSIDE, parameters, error);
    if (!rows)
        return false;
    *share = field_number(json_array_get(rows, 0), "share");
    json_decref(rows);
    return true;
}

static void make_slices(struct reading *reading, double share)
{
    int64_t all_records = llround(share * field_number(reading->run, "measured"));
    for (size_t target = 0; target < reading->plan->target_count; target++) {
        reading->targets[target] = slices_new(reading->plan, &reading->plan->targets[target],
                                              reading->rules, reading->rule_count);
        size_t i = 0;
        const json_t *agent = NULL;
        json_array_foreach (json_object_get(reading->run, "agents"), i, agent)
            slices_add_region(reading->targets[target], field_text(agent, "region"),
                              llround(share * field_number(agent, "measured")), all_records);
    }
}

static json_t *describe(struct reading *reading)
{
    json_t *targets = json_object();
    json_t *verdicts = json_array();
    for (size_t i = 0; i < reading->plan->target_count; i++)
        json_object_set_new(targets, reading->plan->targets[i].name,
                            slices_to_json(reading->targets[i], verdicts));
    return json_pack("{so so}", "targets", targets, "slo", verdicts);
}

static json_t *tabulate(struct reading *reading, struct error *error)
{
    double share = 0;
    if (!read_share(reading, &share, error))
        return NULL;
    make_slices(reading, share);
    bool read = records_visit_columns(reading->database, field_integer(reading->run, "id"), COLUMNS,
                                      add_record, reading, error) &&
                read_unsent(reading, error);
    json_t *tabulation = read ? describe(reading) : NULL;
    for (size_t i = 0; i < reading->plan->target_count; i++)
        slices_free(reading->targets[i]);
    return tabulation;
}

json_t *aggregate_make(sqlite3 *database, const json_t *run, const struct plan *plan,
                       struct window cut, struct error *error)
{
    struct reading reading = {
        .database = database, .run = run, .plan = plan, .cut = cut, .own_starts = json_object()};
    bool ready = read_rules(&reading, error) && read_own_starts(&reading, error) &&
                 read_cut_off(&reading, error);
    json_t *tabulation = ready ? tabulate(&reading, error) : NULL;
    json_decref(reading.own_starts);
    return tabulation;
}
