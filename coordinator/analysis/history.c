#include "coordinator/analysis/history.h"
#include "common/json_fields.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/analysis/history_reader.h"
#include "coordinator/analysis/rollup_backlog.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/store/notes.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/store.h"

#define WARN(history, ...) add_warning((history), arena_format(&(history)->arena, __VA_ARGS__))

static void add_warning(struct history *history, const char *text)
{
    history->warnings =
        arena_grow(&history->arena, history->warnings, history->warning_count, sizeof text);
    history->warnings[history->warning_count++] = text;
}

static void warn_of_missing_timezones(struct history *history, const struct grid *grid)
{
    GHashTable *listed = g_hash_table_new(g_str_hash, g_str_equal);
    struct buffer regions = {0};
    for (guint i = 0; i < grid->rows->len; i++) {
        const struct grid_row *row = grid->rows->pdata[i];
        bool is_shown = g_hash_table_size(row->cells) > 0;
        if (is_shown && !row->own_zone && g_hash_table_add(listed, (void *)row->key.region))
            buffer_format(&regions, "%s%s", regions.length ? ", " : "", row->key.region);
    }
    if (regions.length > 0)
        WARN(history, "No agent in %s was given a time zone, so UTC stands in.", regions.data);
    buffer_fini(&regions);
    g_hash_table_unref(listed);
}

static void warn_of_approximation(struct history *history, const struct history_query *query)
{
    const struct metric *metric = query->subject.metric;
    if (metric->value)
        WARN(history,
             "Percentiles come from histograms, and are within 1%%, since there are over %s "
             "requests or %s runs.",
             label_count((double)query->most_exact_requests).text,
             label_count((double)query->most_exact_runs).text);
    else
        WARN(history, "Percentiles of %s always come from histograms, and are within 1%%.",
             metric->title);
}

static void add_warnings(struct history *history, const struct history_totals *totals,
                         const struct grid *grid)
{
    if (totals->simulated_runs > 0 && totals->simulated_runs == totals->runs)
        add_warning(history, "SIMULATED: the servers and the regions' delays are made up.");
    else if (totals->simulated_runs > 0)
        WARN(history, "SIMULATED: in %s of these runs, the server and the delays are made up.",
             label_count((double)totals->simulated_runs).text);
    if (totals->workloads > 1)
        WARN(history,
             "These runs had %lld different workloads (prompts, output, load or regions), "
             "and are pooled. A shorter range of time can part them.",
             (long long)totals->workloads);
    if (totals->failed_preflights > 0)
        WARN(history,
             "The preflight failed in %s of the runs started by hand. Such a run sends no load, "
             "and is not in these figures.",
             label_count((double)totals->failed_preflights).text);
    if (totals->shared_runs > 0)
        WARN(history, "During %s of these runs, the agents also worked for another run.",
             label_count((double)totals->shared_runs).text);
    if (totals->unjudged_runs > 0)
        WARN(history,
             "This version cannot judge %s of these runs, so only their requests count, and not "
             "their status.",
             label_count((double)totals->unjudged_runs).text);
    if (!grid->query->zone)
        warn_of_missing_timezones(history, grid);
    if (history->is_approximate)
        warn_of_approximation(history, grid->query);
}

static void describe_subject(struct history *history, const struct slo_rule *subject)
{
    const struct metric *metric = subject->metric;
    history->unit = slo_unit(subject);
    if (!metric) {
        bool is_of_errors = subject->subject == SLO_ERRORS;
        history->metric = is_of_errors ? "errors" : "bad_answers";
        history->statistic = "share";
        history->title = is_of_errors ? "Errors" : "Bad answers";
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

/* A note belongs to no name, so those from long before this name's first run are left out. */
static GPtrArray *read_notes(const struct history *history, sqlite3 *database, struct window span,
                             struct error *error)
{
    double first_at = history->first_at;
    for (size_t i = 0; i < history->skip_count; i++)
        first_at = fmin(first_at, history->skips[i].first_at);
    if (span.from_us == 0 && !isnan(first_at))
        span.from_us = ((int64_t)first_at - DAY_S) * SECOND_US;
    return notes_read(database, span.from_us, span.to_us, error);
}

static void add_notes(struct history *history, const GPtrArray *notes)
{
    history->notes = arena_allocate(&history->arena, notes->len, sizeof *history->notes);
    history->note_count = notes->len;
    for (guint i = 0; i < notes->len; i++) {
        const struct note *note = notes->pdata[i];
        history->notes[i] = (struct history_note){
            .id = note->id,
            .at = (double)note->at_us / 1e6,
            .text = arena_copy_text(&history->arena, note->text),
        };
    }
}

static bool add_results(struct history *history, struct grid *grid, struct history_skips *skips,
                        sqlite3 *database, struct error *error)
{
    struct history_totals totals;
    if (!history_reader_fill(grid, skips, &totals, database, error))
        return false;
    bool has_runs = totals.runs > 0;
    history->run_count = totals.runs;
    history->first_at = has_runs ? floor((double)totals.times.from_us / 1e6) : NAN;
    history->last_at = has_runs ? floor((double)(totals.times.to_us - 1) / 1e6) : NAN;
    history->is_approximate = has_runs && grid->query->subject.metric && !totals.has_samples;
    history->skips = history_skips_totals(skips, &history->skip_count, &history->arena);
    GPtrArray *notes = read_notes(history, database, grid->query->span, error);
    if (!notes)
        return false;
    add_notes(history, notes);
    history->table = history_rows_make(grid, notes, &history->arena);
    add_warnings(history, &totals, grid);
    g_ptr_array_unref(notes);
    return true;
}

static bool latest_run_sends_documents(sqlite3 *database, const char *name)
{
    struct buffer reference = {0};
    buffer_format(&reference, "%s@last", name);
    struct stored_run *run = NULL;
    struct error unused;
    bool is_found = runs_find(database, reference.data, &run, &unused) == RUN_FOUND;
    buffer_fini(&reference);
    if (!is_found)
        return false;
    bool sends_documents = field_integer(json_object_get(run->plan, "prompt"), "documents") > 0;
    stored_run_free(run);
    return sends_documents;
}

/* Embeddings and rerank have no TTFT, so their default is the end-to-end time. */
static void choose_metric(struct history *history, struct history_query *query, sqlite3 *database)
{
    const struct metric *metric = query->subject.metric;
    if (!metric || metric_applies(metric, true) ||
        !latest_run_sends_documents(database, query->name))
        return;
    if (query->has_default_metric)
        query->subject.metric = &METRICS[METRIC_E2E];
    else
        WARN(history, "Runs of embeddings or rerank have no `%s`; their time is `e2e`.",
             metric->name);
}

bool history_make(struct history *history, const char *store_path,
                  const struct history_query *asked, struct error *error)
{
    *history = (struct history){0};
    sqlite3 *database = store_open(store_path, STORE_TO_READ, error);
    if (!database)
        return false;
    struct history_query query = *asked;
    choose_metric(history, &query, database);
    describe_query(history, &query);
    /* Before the snapshot, which would keep the store's log from being emptied meanwhile. */
    rollup_backlog_clear(store_path, query.name, query.span);

    struct grid grid;
    struct history_skips skips = {0};
    grid_init(&grid, &query);
    bool made = store_begin_snapshot(database, error) &&
                history_skips_read(&skips, &grid, database, error) &&
                add_results(history, &grid, &skips, database, error);
    history_skips_fini(&skips);
    grid_fini(&grid);
    store_close(database);
    return made;
}

bool history_is_empty(const struct history *history)
{
    return history->run_count == 0 && history->skip_count == 0;
}

void history_fini(struct history *history)
{
    arena_fini(&history->arena);
}
