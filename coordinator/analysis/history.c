#include "coordinator/analysis/history.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/analysis/history_grid.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

enum {
    HISTORY_FORMAT = 1
};

/* A sweep's steps load the server in different ways on purpose, so they are left out. */
static const char SELECT_RUNS[] =
    "SELECT id, started_at_us, json_extract(plan_json, '$.targets') AS targets_json,"
    " json_extract(plan_json, '$.prompt', '$.output', '$.load') AS workload,"
    " (SELECT readiness_json FROM run_agents WHERE run = id ORDER BY rowid LIMIT 1)"
    "  AS readiness_json,"
    " (SELECT json_group_array(json_object('region', region, 'event', json(event_json)))"
    "  FROM events WHERE run = id AND kind = 'unsent') AS unsent_json,"
    " EXISTS (SELECT 1 FROM events WHERE run = id AND kind = 'shared') AS was_shared,"
    " EXISTS (SELECT 1 FROM run_agents WHERE run = id AND state = 'failed') AS has_failed"
    " FROM runs WHERE name = ?1 AND parent IS NULL AND json_extract(plan_json, '$.sweep') IS NULL"
    " AND created_at_us < ?3 AND coalesce(ended_at_us, ?2) >= ?2 ORDER BY id";

/* The last that each region's agents named. */
static const char SELECT_ZONES[] =
    "SELECT region, timezone, max(run) FROM run_agents"
    " WHERE timezone IS NOT NULL AND run IN (SELECT id FROM runs WHERE name = ?) GROUP BY region";

struct survey {
    struct grid grid;
    json_t *zones;
    int64_t runs;
    int64_t shared_runs;
    int64_t failed_preflights;
    json_t *workloads;
    struct window seen;

    /* The run at hand, and the row of its last record. */
    const json_t *run;
    int64_t origin_us;
    bool run_counts;
    char last_target[NAME_BYTES];
    char last_region[NAME_BYTES];
    struct grid_row *last_row;
};

static struct row_key key_of(const struct survey *survey, const char *target, const char *region)
{
    const json_t *targets = json_object_get(survey->run, "targets");
    size_t index = 0;
    while (index < json_array_size(targets) &&
           !field_is(json_array_get(targets, index), "name", target))
        index++;
    const json_t *planned = json_array_get(targets, index);
    const json_t *found = json_array_get(json_object_get(survey->run, "readiness"), index);
    return (struct row_key){
        .target = target,
        .url = field_text(planned, "url"),
        .model = field_text(field_is(planned, "model", "") ? found : planned, "model"),
        .region = region,
        .timezone = field_text(fields_find(survey->zones, "region", region), "timezone"),
    };
}

static struct grid_row *row_of(struct survey *survey, const char *target, const char *region)
{
    if (!survey->last_row || !text_equals(target, survey->last_target) ||
        !text_equals(region, survey->last_region)) {
        survey->last_row = grid_row_of(&survey->grid, key_of(survey, target, region));
        text_clean(survey->last_target, NAME_BYTES, target);
        text_clean(survey->last_region, NAME_BYTES, region);
    }
    return survey->last_row;
}

static void note_counted(struct survey *survey, int64_t unix_us)
{
    survey->run_counts = true;
    survey->seen = (struct window){least(survey->seen.from_us, unix_us),
                                   greatest(survey->seen.to_us, unix_us)};
}

static void add_record(void *argument, const struct record *record)
{
    struct survey *survey = argument;
    int64_t unix_us = survey->origin_us + record->due_us;
    if (record->warmup != 1 &&
        grid_add_record(&survey->grid, row_of(survey, record->target, record->region), unix_us,
                        record))
        note_counted(survey, unix_us);
}

static void add_unsent(struct survey *survey, const char *region, const json_t *event)
{
    struct grid_row *row = row_of(survey, field_text(event, "target"), region);
    struct unsent_span unsent = unsent_from_event(event);
    unsent.due.from_us += survey->origin_us;
    unsent.due.to_us += survey->origin_us;
    unsent = unsent_within(unsent, survey->grid.query->span);
    for (int64_t from_us = unsent.due.from_us; from_us < unsent.due.to_us;) {
        struct window quarter = {from_us, (from_us / QUARTER_HOUR_US + 1) * QUARTER_HOUR_US};
        if (grid_add_unsent(&survey->grid, row, from_us, unsent_within(unsent, quarter).count))
            note_counted(survey, from_us);
        from_us = quarter.to_us;
    }
}

/* The gaps are costly to read, and only their own metric needs them. */
static const char *const *columns_for(const struct metric *metric)
{
    static const char *const for_gaps[] = {"region",  "target", "warmup",     "due_us", "status",
                                           "ttft_us", "e2e_us", "itl_max_us", "gaps",   NULL};
    static const char *const for_others[] = {
        "region",  "target", "warmup",  "due_us",       "status",        "lag_us", "ttft_us",
        "ttfa_us", "e2e_us", "tpot_us", "input_tokens", "output_tokens", NULL};
    return metric && !metric->value ? for_gaps : for_others;
}

static bool add_run(struct survey *survey, sqlite3 *database, const json_t *run,
                    struct error *error)
{
    survey->run = run;
    survey->origin_us = field_integer(run, "started_at_us");
    survey->run_counts = false;
    survey->last_row = NULL;
    if (!records_visit_columns(database, field_integer(run, "id"),
                               columns_for(survey->grid.query->subject.metric), add_record, survey,
                               error))
        return false;
    size_t i = 0;
    const json_t *unsent = NULL;
    json_array_foreach (json_object_get(run, "unsent"), i, unsent)
        add_unsent(survey, field_text(unsent, "region"), json_object_get(unsent, "event"));
    survey->failed_preflights +=
        !field_is_set(run, "started_at_us") && field_integer(run, "has_failed");
    if (survey->run_counts) {
        survey->runs++;
        survey->shared_runs += field_integer(run, "was_shared");
        field_set_flag(survey->workloads, field_text(run, "workload"), true);
    }
    return true;
}

static void warn_of_missing_zones(json_t *warnings, const struct survey *survey, const json_t *rows)
{
    struct buffer regions = {0};
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (rows, i, row) {
        const char *region = field_text(row, "region");
        if (fields_find(rows, "region", region) == row &&
            !fields_find(survey->zones, "region", region))
            buffer_format(&regions, "%s%s", regions.length ? ", " : "", region);
    }
    if (regions.length > 0)
        json_array_append_new(
            warnings,
            json_sprintf("No agent in %s was given a --timezone, so UTC stands in.", regions.data));
    buffer_fini(&regions);
}

static json_t *list_warnings(const struct survey *survey, const json_t *rows)
{
    json_t *warnings = json_array();
    if (json_object_size(survey->workloads) > 1)
        json_array_append_new(
            warnings, json_sprintf("These runs had %zu different workloads (prompts, output, load "
                                   "or regions), and are pooled. --from and --to can part them.",
                                   json_object_size(survey->workloads)));
    if (survey->failed_preflights > 0)
        json_array_append_new(warnings,
                              json_sprintf("Runs whose preflight failed sent no load, and are not "
                                           "in these figures: %lld. `ttfleet runs` lists them.",
                                           (long long)survey->failed_preflights));
    if (survey->shared_runs > 0)
        json_array_append_new(warnings,
                              json_sprintf("Runs that shared their agents with another: %lld.",
                                           (long long)survey->shared_runs));
    if (!survey->grid.query->zone)
        warn_of_missing_zones(warnings, survey, rows);
    return warnings;
}

static void write_subject(json_t *history, const struct slo_rule *subject)
{
    const struct metric *metric = subject->metric;
    json_t *statistic = subject->subject == SLO_PERCENTILE ? json_sprintf("p%g", subject->percent)
                                                           : json_string(metric ? "mean" : "share");
    json_t *title = metric ? json_sprintf("%s %s", metric->title, json_string_value(statistic))
                           : json_string("Errors");
    field_set_text(history, "metric", metric ? metric->name : "errors");
    json_object_set_new(history, "statistic", statistic);
    json_object_set_new(history, "title", title);
    field_set_text(history, "unit", slo_unit(subject));
    field_set_flag(history, "more_is_better", metric && metric->unit == UNIT_PER_SECOND);
}

static json_t *describe_query(const struct history_query *query)
{
    json_t *history = json_pack("{si ss}", "format", HISTORY_FORMAT, "name", query->name);
    write_subject(history, &query->subject);
    field_set_text(history, "by", HISTORY_AXIS_NAMES[query->axis]);
    field_set_text(history, "timezone", query->zone ? zone_name(query->zone) : "local");
    json_object_set_new(history, "hour", query->hour < 0 ? json_null() : json_integer(query->hour));
    return history;
}

static json_t *describe(struct survey *survey)
{
    json_t *history = describe_query(survey->grid.query);
    field_set_integer(history, "runs", survey->runs);
    field_set_number(history, "first_at",
                     survey->runs ? floor((double)survey->seen.from_us / 1e6) : NAN);
    field_set_number(history, "last_at",
                     survey->runs ? floor((double)survey->seen.to_us / 1e6) : NAN);
    grid_write(&survey->grid, history);
    json_object_set_new(history, "warnings",
                        list_warnings(survey, json_object_get(history, "rows")));
    return history;
}

json_t *history_make(sqlite3 *database, const struct history_query *query, struct error *error)
{
    struct survey survey = {
        .grid = {.query = query}, .workloads = json_object(), .seen = {INT64_MAX, 0}};
    json_t *runs = sql_rows(database, SELECT_RUNS,
                            json_pack("[sII]", query->name, (json_int_t)query->span.from_us,
                                      (json_int_t)query->span.to_us),
                            error);
    survey.zones = sql_rows(database, SELECT_ZONES, json_pack("[s]", query->name), error);
    bool read = runs && survey.zones;
    for (size_t i = 0; read && i < json_array_size(runs); i++)
        read = add_run(&survey, database, json_array_get(runs, i), error);
    json_t *history = read ? describe(&survey) : NULL;
    grid_fini(&survey.grid);
    json_decref(survey.zones);
    json_decref(survey.workloads);
    json_decref(runs);
    return history;
}
