#include "coordinator/analysis/history_samples.h"

#include <math.h>

#include "coordinator/store/records.h"

struct sampled_run {
    int64_t id;
    int64_t origin_us;
    guint first_row;
    guint row_count;
};

void sampled_runs_init(struct sampled_runs *sampled)
{
    sampled->runs = g_array_new(false, false, sizeof(struct sampled_run));
    sampled->rows = g_ptr_array_new();
}

void sampled_runs_fini(struct sampled_runs *sampled)
{
    g_array_unref(sampled->runs);
    g_ptr_array_unref(sampled->rows);
}

void sampled_runs_add(struct sampled_runs *sampled, int64_t id, int64_t origin_us, GPtrArray *rows)
{
    struct sampled_run run = {id, origin_us, sampled->rows->len, rows->len};
    g_array_append_val(sampled->runs, run);
    g_ptr_array_extend(sampled->rows, rows, NULL, NULL);
}

struct sampler {
    struct grid *grid;
    const GPtrArray *rows;
    const struct sampled_run *run;
};

/* NULL if none of the run's requests there is within the query's times. */
static struct grid_row *row_of(const struct sampler *sampler, const struct record *record)
{
    for (guint i = 0; i < sampler->run->row_count; i++) {
        struct grid_row *row = sampler->rows->pdata[sampler->run->first_row + i];
        if (text_equals(row->key.region, record->region) &&
            text_equals(row->key.target, record->target))
            return row;
    }
    return NULL;
}

static void add_record(void *argument, const struct record *record)
{
    struct sampler *sampler = argument;
    double value = sampler->grid->query->subject.metric->value(record);
    if (record->warmup == 1 || !record_has_status(record, STATUS_OK) || isnan(value))
        return;
    struct grid_row *row = row_of(sampler, record);
    int64_t due_us = rollup_due_us(sampler->run->origin_us, record);
    struct cell *cell = row ? grid_cell_at(sampler->grid, row, due_us) : NULL;
    if (cell)
        samples_add(&cell->samples, value, UNTIMED);
}

bool sampled_runs_read(const struct sampled_runs *sampled, struct grid *grid, sqlite3 *database,
                       struct error *error)
{
    static const char *const own[] = {"region", "target", "warmup", "due_us", "status", NULL};
    struct column_set columns = {0};
    column_set_add(&columns, own);
    column_set_add(&columns, grid->query->subject.metric->columns);
    for (guint i = 0; i < sampled->runs->len; i++) {
        struct sampler sampler = {grid, sampled->rows,
                                  &g_array_index(sampled->runs, struct sampled_run, i)};
        if (!records_visit_columns(database, sampler.run->id, columns, add_record, &sampler, error))
            return false;
    }
    return true;
}
