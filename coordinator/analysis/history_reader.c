#include "coordinator/analysis/history_reader.h"

#include <math.h>
#include <pthread.h>

#include "coordinator/analysis/history_samples.h"
#include "coordinator/analysis/rollup_builder.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/store/history_runs.h"
#include "coordinator/store/prefetch.h"
#include "coordinator/store/runs.h"

/* The state of the thread that fetches the rollups. */
struct source {
    pthread_mutex_t lock; /* for the connection, which both threads use */
    struct rollups *rollups;
    GArray *runs; /* of int64_t */
    guint next;
    bool has_failed;
    struct error error;
};

struct reader {
    sqlite3 *database;
    struct source source;
    const struct history_query *query;
    struct grid *grid;
    struct history_skips *skips;
    struct history_totals *totals;
    struct sampled_runs sampled;
    GHashTable *workloads;     /* a set of their hashes */
    GPtrArray *scheduled_rows; /* those of the schedule's last run */

    /* The run being read. */
    struct encoded_rollup *encoded;
    struct rollup rollup;
    GPtrArray *rows; /* one for each series */
    bool is_counted;
    bool has_failed;
    struct error error;
};

static bool is_cut_by(const struct rollup *rollup, struct window span)
{
    for (size_t i = 0; i < rollup->parts->len; i++) {
        struct window due = rollup_part_at(rollup, i)->due;
        int64_t inside_us = window_length_us(window_overlap(due, span));
        if (inside_us > 0 && inside_us < window_length_us(due))
            return true;
    }
    return false;
}

static bool build_rollup(struct reader *reader, struct error *error)
{
    int64_t id = reader->encoded->run;
    const struct metric *metric = reader->query->subject.metric;
    struct rollup_scope scope = {
        .span = window_overlap(reader->query->span, ALL_TIME),
        .metrics = metric ? 1U << rollup_metric_number(metric) : 0,
    };
    struct stored_run *run = NULL;
    pthread_mutex_lock(&reader->source.lock);
    bool built =
        runs_find_id(reader->database, id, &run, error) == RUN_FOUND &&
        rollup_build(reader->encoded, reader->database, run, scope, error) != ROLLUP_FAILED;
    pthread_mutex_unlock(&reader->source.lock);
    stored_run_free(run);
    return built && (rollup_decode(&reader->rollup, reader->encoded, metric) ||
                     FAIL(error, "cannot pool the records of run %lld", (long long)id));
}

/* One that is missing does not decode. */
static bool load_rollup(struct reader *reader, struct error *error)
{
    const struct metric *metric = reader->query->subject.metric;
    bool is_usable = rollup_decode(&reader->rollup, reader->encoded, metric) &&
                     !is_cut_by(&reader->rollup, reader->query->span);
    return is_usable || build_rollup(reader, error);
}

static bool read_own_zone(struct reader *reader, struct grid_row *row, struct error *error)
{
    struct buffer name = {0};
    pthread_mutex_lock(&reader->source.lock);
    bool read =
        history_runs_timezone(reader->database, reader->query->name, row->key.region, &name, error);
    pthread_mutex_unlock(&reader->source.lock);
    grid_set_own_zone(row, buffer_text(&name));
    buffer_fini(&name);
    return read;
}

static bool find_rows(struct reader *reader, struct error *error)
{
    g_ptr_array_set_size(reader->rows, 0);
    for (size_t i = 0; i < reader->rollup.series->len; i++) {
        guint known = reader->grid->rows->len;
        struct grid_row *row = grid_row_of(reader->grid, rollup_series_at(&reader->rollup, i));
        g_ptr_array_add(reader->rows, row);
        bool is_new = reader->grid->rows->len > known;
        if (is_new && !reader->query->zone && !read_own_zone(reader, row, error))
            return false;
    }
    return true;
}

static void count_time(struct reader *reader, struct window time)
{
    struct window *times = &reader->totals->times;
    reader->is_counted = true;
    times->from_us = least(times->from_us, time.from_us);
    times->to_us = greatest(times->to_us, time.to_us);
}

static bool add_parts(struct reader *reader, struct error *error)
{
    for (size_t i = 0; i < reader->rollup.parts->len; i++) {
        const struct rollup_part *part = rollup_part_at(&reader->rollup, i);
        struct grid_row *row = reader->rows->pdata[part->series];
        struct cell *cell = grid_cell_at(reader->grid, row, part->due.from_us);
        if (!cell)
            continue;
        if (!cell_add_part(cell, rollup_series_at(&reader->rollup, part->series), part))
            return FAIL(error, "the rollup of run %lld is damaged",
                        (long long)reader->encoded->run);
        reader->totals->sent_requests += part->requests.sent;
        count_time(reader, part->due);
    }
    return true;
}

static void add_verdict(struct reader *reader, struct grid_row *row,
                        const struct rollup_series *series)
{
    int64_t origin_us = reader->rollup.origin_us;
    struct cell *cell = grid_cell_at(reader->grid, row, origin_us);
    if (!cell || !series->has_verdict)
        return;
    cell_add_verdict(cell, series);
    if (series->status != VERDICT_DOWN && series->status != VERDICT_NO_DATA)
        return;
    count_time(reader, (struct window){origin_us, origin_us + 1});
    row->last_failure = (struct row_failure){
        .cause = g_string_chunk_insert_const(reader->grid->texts, series->cause),
        .status = verdict_status_name(series->status),
        .at = floor((double)origin_us / 1e6),
        .run = reader->encoded->run,
    };
}

/* A scheduled run that no region took part in left those of the run before it with no data. */
static void add_run_without_cells(struct reader *reader)
{
    const struct rollup_series series = {
        .has_verdict = true,
        .counts_for_slo = reader->rollup.flags & ROLLUP_HAS_SLO,
        .status = VERDICT_NO_DATA,
        .cause = "no agent took part in the run",
    };
    for (guint i = 0; i < reader->scheduled_rows->len; i++)
        add_verdict(reader, reader->scheduled_rows->pdata[i], &series);
}

/* The slots before the schedule's first run count in that run's rows. */
static void follow_schedule(struct reader *reader)
{
    if (reader->rollup.flags & ROLLUP_WITHOUT_CELLS)
        add_run_without_cells(reader);
    if (reader->rows->len == 0)
        return;
    const GPtrArray *rows = reader->scheduled_rows->len > 0 ? reader->scheduled_rows : reader->rows;
    history_skips_place(reader->skips, rows, reader->rollup.origin_us);
    g_ptr_array_set_size(reader->scheduled_rows, 0);
    g_ptr_array_extend(reader->scheduled_rows, reader->rows, NULL, NULL);
}

static bool needs_samples(const struct reader *reader)
{
    const struct history_query *query = reader->query;
    const struct metric *metric = query->subject.metric;
    return metric && metric->value && reader->totals->sent_requests <= query->most_exact_requests &&
           reader->totals->runs <= query->most_exact_runs;
}

static void count_run(struct reader *reader)
{
    const struct rollup *rollup = &reader->rollup;
    struct history_totals *totals = reader->totals;
    totals->failed_preflights += (rollup->flags & ROLLUP_FAILED_PREFLIGHT) != 0;
    if (!reader->is_counted)
        return;
    totals->runs++;
    totals->simulated_runs += (rollup->flags & ROLLUP_SIMULATED) != 0;
    totals->shared_runs += (rollup->flags & ROLLUP_SHARED) != 0;
    totals->unjudged_runs += (rollup->flags & ROLLUP_UNJUDGED) != 0;
    if ((rollup->flags & ROLLUP_STARTED) &&
        !g_hash_table_contains(reader->workloads, &rollup->workload))
        g_hash_table_add(reader->workloads, g_memdup2(&rollup->workload, sizeof rollup->workload));
    if (needs_samples(reader))
        sampled_runs_add(&reader->sampled, reader->encoded->run, rollup->origin_us, reader->rows);
}

static bool add_run(struct reader *reader, struct error *error)
{
    reader->is_counted = false;
    if (!load_rollup(reader, error) || !find_rows(reader, error) || !add_parts(reader, error))
        return false;
    for (size_t i = 0; i < reader->rows->len; i++)
        add_verdict(reader, reader->rows->pdata[i], rollup_series_at(&reader->rollup, i));
    if (reader->rollup.flags & ROLLUP_SCHEDULED)
        follow_schedule(reader);
    count_run(reader);
    return true;
}

static void init_encoded(void *encoded)
{
    *(struct encoded_rollup *)encoded = (struct encoded_rollup){0};
}

static void fini_encoded(void *encoded)
{
    encoded_rollup_fini(encoded);
}

static bool fetch_encoded(void *owner, void *encoded)
{
    struct reader *reader = owner;
    struct source *source = &reader->source;
    int metric = rollup_metric_number(reader->query->subject.metric);
    pthread_mutex_lock(&source->lock);
    bool is_wanted = source->next < source->runs->len;
    if (is_wanted) {
        int64_t id = g_array_index(source->runs, int64_t, source->next++);
        source->has_failed = !rollups_read(source->rollups, id, metric, encoded, &source->error);
    }
    pthread_mutex_unlock(&source->lock);
    return is_wanted && !source->has_failed;
}

static void add_encoded(void *owner, void *encoded)
{
    struct reader *reader = owner;
    reader->encoded = encoded;
    if (!reader->has_failed)
        reader->has_failed = !add_run(reader, &reader->error);
}

static bool add_runs(struct reader *reader, struct error *error)
{
    static const struct prefetch_steps steps = {sizeof(struct encoded_rollup), init_encoded,
                                                fini_encoded, fetch_encoded, add_encoded};
    const struct history_query *query = reader->query;
    struct source *source = &reader->source;
    source->runs = history_runs_list(reader->database, query->name, query->span.from_us,
                                     query->span.to_us, error);
    if (!source->runs)
        return false;
    prefetch_run(&steps, reader);
    g_array_unref(source->runs);
    if (source->has_failed || reader->has_failed)
        return FAIL(error, "%s", source->has_failed ? source->error.text : reader->error.text);
    history_skips_place(reader->skips, reader->scheduled_rows, INT64_MAX);
    reader->totals->workloads = g_hash_table_size(reader->workloads);
    reader->totals->has_samples = needs_samples(reader);
    return true;
}

static void reader_fini(struct reader *reader)
{
    rollups_free(reader->source.rollups);
    pthread_mutex_destroy(&reader->source.lock);
    sampled_runs_fini(&reader->sampled);
    g_hash_table_unref(reader->workloads);
    g_ptr_array_unref(reader->scheduled_rows);
    g_ptr_array_unref(reader->rows);
    rollup_fini(&reader->rollup);
}

bool history_reader_fill(struct grid *grid, struct history_skips *skips,
                         struct history_totals *totals, sqlite3 *database, struct error *error)
{
    struct reader reader = {
        .database = database,
        .query = grid->query,
        .grid = grid,
        .skips = skips,
        .totals = totals,
        .source = {.lock = PTHREAD_MUTEX_INITIALIZER,
                   .rollups = rollups_new(database, ROLLUP_VERSION, error)},
        .workloads = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .scheduled_rows = g_ptr_array_new(),
        .rows = g_ptr_array_new(),
    };
    sampled_runs_init(&reader.sampled);
    rollup_init(&reader.rollup);
    *totals = (struct history_totals){.times = {INT64_MAX, 0}};
    bool filled =
        reader.source.rollups && add_runs(&reader, error) &&
        (!totals->has_samples || sampled_runs_read(&reader.sampled, grid, database, error));
    reader_fini(&reader);
    return filled;
}
