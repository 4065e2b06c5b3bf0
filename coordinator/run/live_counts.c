#include "coordinator/run/live_counts.h"
#include "common/plan/documents.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/samples.h"

enum {
    RECENT_REQUESTS = 200 /* that a row's percentiles are of */
};

/* A ring of the latest values. */
struct recent_values {
    double values[RECENT_REQUESTS];
    int64_t count; /* of all that were ever added */
};

/* One target, seen from one region. */
struct live_row {
    char region[NAME_BYTES];
    char target[NAME_BYTES];
    int64_t ended;
    int64_t failed;
    struct recent_values wait_ms;
};

static void add_value(struct recent_values *recent, double value)
{
    recent->values[recent->count++ % RECENT_REQUESTS] = value;
}

static void add_values(struct recent_values *recent, const struct recent_values *later)
{
    for (int64_t i = greatest(0, later->count - RECENT_REQUESTS); i < later->count; i++)
        add_value(recent, later->values[i % RECENT_REQUESTS]);
}

static struct live_row *find_row(const struct live_counts *counts, const char *region,
                                 const char *target)
{
    for (size_t i = 0; i < counts->row_count; i++) {
        struct live_row *row = &counts->rows[i];
        if (text_equals(row->region, region) && text_equals(row->target, target))
            return row;
    }
    return NULL;
}

static void add_row(struct live_counts *counts, const char *region, const char *target)
{
    struct live_row *row = &counts->rows[counts->row_count];
    text_clean(row->region, sizeof row->region, region);
    text_clean(row->target, sizeof row->target, target);
    if (!find_row(counts, row->region, row->target))
        counts->row_count++;
}

void live_counts_init(struct live_counts *counts, const struct roster *roster)
{
    const struct plan *plan = &roster->plan;
    size_t most_rows = (size_t)least((int64_t)roster->count, MAX_REGIONS) * plan->target_count;
    *counts = (struct live_counts){.rows = memory_new(most_rows, sizeof *counts->rows),
                                   .sends_documents = plan_sends_documents(plan)};
    for (size_t i = 0; i < roster->count; i++) {
        for (size_t target = 0; target < plan->target_count && counts->row_count < most_rows;
             target++)
            add_row(counts, roster->participants[i].identity.region, plan->targets[target].name);
    }
}

void live_counts_fini(struct live_counts *counts)
{
    free(counts->rows);
}

void live_counts_add(struct live_counts *counts, const struct record *record)
{
    struct live_row *row = find_row(counts, record->region, record->target);
    if (!row)
        return;
    counts->failed += record_failed(record);
    row->ended++;
    row->failed += record_failed(record);
    if (record_has_status(record, STATUS_OK))
        add_value(&row->wait_ms, (double)record_wait_us(record) / 1000);
}

void live_counts_add_earlier(struct live_counts *counts, const struct live_counts *earlier)
{
    for (size_t i = 0; i < counts->row_count; i++) {
        struct live_row *row = &counts->rows[i];
        const struct live_row *earlier_row = find_row(earlier, row->region, row->target);
        if (!earlier_row)
            continue;
        struct recent_values wait_ms = earlier_row->wait_ms;
        add_values(&wait_ms, &row->wait_ms);
        row->wait_ms = wait_ms;
        row->ended += earlier_row->ended;
        row->failed += earlier_row->failed;
        counts->failed += earlier_row->failed;
    }
}

static json_t *describe_row(const struct live_row *row, bool sends_documents)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < least(row->wait_ms.count, RECENT_REQUESTS); i++)
        samples_add(&samples, row->wait_ms.values[i], 0);
    json_t *fields = json_pack("{ss ss sI sI}", "region", row->region, "target", row->target,
                               "ended", (json_int_t)row->ended, "failed", (json_int_t)row->failed);
    double p50_ms = samples_percentile(&samples, 50);
    double p95_ms = samples_percentile(&samples, 95);
    field_set_number(fields, "ttft_p50_ms", sends_documents ? NAN : p50_ms);
    field_set_number(fields, "ttft_p95_ms", sends_documents ? NAN : p95_ms);
    if (sends_documents) {
        field_set_number(fields, "e2e_p50_ms", p50_ms);
        field_set_number(fields, "e2e_p95_ms", p95_ms);
    }
    samples_fini(&samples);
    return fields;
}

json_t *live_counts_describe(const struct live_counts *counts)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < counts->row_count; i++)
        json_array_append_new(rows, describe_row(&counts->rows[i], counts->sends_documents));
    return rows;
}
