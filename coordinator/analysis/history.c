#include "coordinator/analysis/history.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/store/history_runs.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_events.h"

/* The state of one pass over the runs. */
struct history_reader {
    sqlite3 *database;
    struct history_runs runs;
    struct grid grid;

    int64_t counted_runs; /* those with a request in some cell */
    int64_t shared_runs;
    int64_t failed_preflights;
    GHashTable *workloads;  /* the set of the counted runs' workloads */
    struct window requests; /* from the first counted request to the last, in Unix time */

    /* The run being read. The row of its last record is cached. */
    const struct history_run *run;
    bool is_run_counted;
    char last_target[NAME_BYTES];
    char last_region[NAME_BYTES];
    struct grid_row *last_row;
};

static struct row_key key_of(const struct history_reader *reader, const char *target,
                             const char *region)
{
    const char *own_zone = g_hash_table_lookup(reader->runs.timezones, region);
    struct row_key key = {.target = target,
                          .url = "",
                          .model = "",
                          .region = region,
                          .timezone = own_zone ? own_zone : ""};
    for (size_t i = 0; i < reader->run->target_count; i++) {
        const struct history_target *planned = &reader->run->targets[i];
        if (text_equals(planned->name, target)) {
            key.url = planned->url;
            key.model = planned->model;
        }
    }
    return key;
}

static struct grid_row *row_of(struct history_reader *reader, const char *target,
                               const char *region)
{
    if (!reader->last_row || !text_equals(target, reader->last_target) ||
        !text_equals(region, reader->last_region)) {
        reader->last_row = grid_row_of(&reader->grid, key_of(reader, target, region));
        text_clean(reader->last_target, NAME_BYTES, target);
        text_clean(reader->last_region, NAME_BYTES, region);
    }
    return reader->last_row;
}

static void note_counted(struct history_reader *reader, int64_t unix_us)
{
    reader->is_run_counted = true;
    reader->requests.from_us = least(reader->requests.from_us, unix_us);
    reader->requests.to_us = greatest(reader->requests.to_us, unix_us);
}

static void add_record(void *argument, const struct record *record)
{
    struct history_reader *reader = argument;
    if (record->warmup == 1)
        return;
    int64_t unix_us = reader->run->started_at_us + record->due_us;
    struct grid_row *row = row_of(reader, record->target, record->region);
    if (grid_add_record(&reader->grid, row, unix_us, record))
        note_counted(reader, unix_us);
}

static void add_unsent(struct history_reader *reader, const struct unsent_event *event)
{
    struct grid_row *row = row_of(reader, event->target, event->region);
    struct unsent_span unsent =
        unsent_span_make(event->count, event->first_due_us, event->last_due_us);
    unsent.due.from_us += reader->run->started_at_us;
    unsent.due.to_us += reader->run->started_at_us;
    unsent = unsent_within(unsent, reader->grid.query->span);
    for (int64_t from_us = unsent.due.from_us; from_us < unsent.due.to_us;) {
        struct window quarter = {from_us, (from_us / QUARTER_HOUR_US + 1) * QUARTER_HOUR_US};
        if (grid_add_unsent(&reader->grid, row, from_us, unsent_within(unsent, quarter).count))
            note_counted(reader, from_us);
        from_us = quarter.to_us;
    }
}

static bool read_unsent(struct history_reader *reader, struct error *error)
{
    struct run_events events;
    bool read = run_events_read(&events, reader->database, reader->run->id, error);
    for (size_t i = 0; i < events.unsent_count; i++)
        add_unsent(reader, &events.unsent[i]);
    run_events_fini(&events);
    return read;
}

static struct column_set needed_columns(const struct slo_rule *subject)
{
    static const char *const own[] = {"region", "target", "warmup", "due_us", "status", NULL};
    struct column_set columns = {0};
    column_set_add(&columns, own);
    if (subject->metric)
        column_set_add(&columns, subject->metric->columns);
    return columns;
}

static bool read_run(struct history_reader *reader, const struct history_run *run,
                     struct error *error)
{
    reader->run = run;
    reader->is_run_counted = false;
    reader->last_row = NULL;
    struct column_set columns = needed_columns(&reader->grid.query->subject);
    if (!records_visit_columns(reader->database, run->id, columns, add_record, reader, error))
        return false;
    if (run->has_unsent && !read_unsent(reader, error))
        return false;
    reader->failed_preflights += run->failed_preflight;
    if (reader->is_run_counted) {
        reader->counted_runs++;
        reader->shared_runs += run->was_shared;
        g_hash_table_add(reader->workloads, g_strdup(run->workload));
    }
    return true;
}

#define WARN(history, ...) add_warning((history), arena_format(&(history)->arena, __VA_ARGS__))

static void add_warning(struct history *history, const char *text)
{
    history->warnings =
        arena_grow(&history->arena, history->warnings, history->warning_count, sizeof text);
    history->warnings[history->warning_count++] = text;
}

static void warn_of_missing_timezones(struct history *history, GHashTable *timezones)
{
    GHashTable *listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct buffer regions = {0};
    for (size_t i = 0; i < history->table.row_count; i++) {
        const char *region = history->table.rows[i].key.region;
        if (!g_hash_table_contains(timezones, region) && g_hash_table_add(listed, g_strdup(region)))
            buffer_format(&regions, "%s%s", regions.length ? ", " : "", region);
    }
    if (regions.length > 0)
        WARN(history, "No agent in %s was given a --timezone, so UTC stands in.", regions.data);
    buffer_fini(&regions);
    g_hash_table_unref(listed);
}

static void add_warnings(struct history *history, const struct history_reader *reader)
{
    if (g_hash_table_size(reader->workloads) > 1)
        WARN(history,
             "These runs had %u different workloads (prompts, output, load or regions), "
             "and are pooled. --from and --to can part them.",
             g_hash_table_size(reader->workloads));
    if (reader->failed_preflights > 0)
        WARN(history,
             "Runs whose preflight failed sent no load, and are not in these figures: %lld. "
             "`ttfleet runs` lists them.",
             (long long)reader->failed_preflights);
    if (reader->shared_runs > 0)
        WARN(history, "Runs that shared their agents with another: %lld.",
             (long long)reader->shared_runs);
    if (!reader->grid.query->zone)
        warn_of_missing_timezones(history, reader->runs.timezones);
}

static void describe_subject(struct history *history, const struct slo_rule *subject)
{
    const struct metric *metric = subject->metric;
    history->unit = slo_unit(subject);
    if (!metric) {
        history->metric = "errors";
        history->statistic = "share";
        history->title = "Errors";
        return;
    }
    history->metric = metric->name;
    history->statistic = subject->subject == SLO_MEAN
                             ? "mean"
                             : arena_format(&history->arena, "p%g", subject->percent);
    history->title = arena_format(&history->arena, "%s %s", metric->title, history->statistic);
    history->more_is_better = metric->unit == UNIT_PER_SECOND;
}

static void describe_query(struct history *history, const struct history_query *query)
{
    history->name = arena_copy_text(&history->arena, query->name);
    describe_subject(history, &query->subject);
    history->axis = HISTORY_AXIS_NAMES[query->axis];
    history->timezone =
        arena_copy_text(&history->arena, query->zone ? zone_name(query->zone) : HISTORY_LOCAL_TIME);
    history->has_hour = query->hour >= 0;
    history->hour = query->hour;
}

static void add_results(struct history *history, struct history_reader *reader)
{
    bool has_runs = reader->counted_runs > 0;
    history->run_count = reader->counted_runs;
    history->first_at = has_runs ? floor((double)reader->requests.from_us / 1e6) : NAN;
    history->last_at = has_runs ? floor((double)reader->requests.to_us / 1e6) : NAN;
    history->table = grid_summarize(&reader->grid, &history->arena);
    add_warnings(history, reader);
}

bool history_make(struct history *history, sqlite3 *database, const struct history_query *query,
                  struct error *error)
{
    struct history_reader reader = {
        .database = database,
        .grid = {.query = query},
        .workloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .requests = {INT64_MAX, 0},
    };
    *history = (struct history){0};
    describe_query(history, query);
    bool read = history_runs_read(&reader.runs, database, query->name, query->span.from_us,
                                  query->span.to_us, error);
    for (size_t i = 0; read && i < reader.runs.count; i++)
        read = read_run(&reader, &reader.runs.items[i], error);
    if (read)
        add_results(history, &reader);
    grid_fini(&reader.grid);
    g_hash_table_unref(reader.workloads);
    history_runs_fini(&reader.runs);
    return read;
}

void history_fini(struct history *history)
{
    arena_fini(&history->arena);
}
