#include "coordinator/run/live_counts.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/documents.h"
#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/samples.h"

/* A row's percentiles are of this many answers at most, and of none that is older than this. */
enum {
    MOST_RECENT_ANSWERS = 200
};
static const int64_t OLDEST_RECENT_US = 60 * SECOND_US;

/* A request that succeeded. */
struct answer {
    double wait_ms;
    int64_t end_us; /* since the run's start */
};

/* A ring of those that were added last. */
struct latest_answers {
    struct answer items[MOST_RECENT_ANSWERS];
    int64_t count; /* of all that were ever added */
};

/* One target, seen from one region. */
struct live_row {
    char region[NAME_BYTES];
    char target[NAME_BYTES];
    int64_t ended;
    int64_t failed;
    struct latest_answers answers;
};

static void add_answer(struct latest_answers *answers, struct answer answer)
{
    answers->items[answers->count++ % MOST_RECENT_ANSWERS] = answer;
}

static void add_answers(struct latest_answers *answers, const struct latest_answers *later)
{
    for (int64_t i = greatest(0, later->count - MOST_RECENT_ANSWERS); i < later->count; i++)
        add_answer(answers, later->items[i % MOST_RECENT_ANSWERS]);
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
        add_answer(&row->answers,
                   (struct answer){(double)record_wait_us(record) / 1000, record_end_us(record)});
}

void live_counts_add_earlier(struct live_counts *counts, const struct live_counts *earlier)
{
    for (size_t i = 0; i < counts->row_count; i++) {
        struct live_row *row = &counts->rows[i];
        const struct live_row *earlier_row = find_row(earlier, row->region, row->target);
        if (!earlier_row)
            continue;
        struct latest_answers answers = earlier_row->answers;
        add_answers(&answers, &row->answers);
        row->answers = answers;
        row->ended += earlier_row->ended;
        row->failed += earlier_row->failed;
        counts->failed += earlier_row->failed;
    }
}

/* NAN if there is none. */
static double seconds_since_last(const struct latest_answers *answers, int64_t now_us)
{
    double seconds = NAN;
    for (int64_t i = 0; i < least(answers->count, MOST_RECENT_ANSWERS); i++)
        seconds = fmin(seconds, (double)greatest(0, now_us - answers->items[i].end_us) / 1e6);
    return seconds;
}

static struct samples recent_waits(const struct latest_answers *answers, int64_t now_us)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < least(answers->count, MOST_RECENT_ANSWERS); i++) {
        if (now_us - answers->items[i].end_us <= OLDEST_RECENT_US)
            samples_add(&samples, answers->items[i].wait_ms, 0);
    }
    return samples;
}

static json_t *describe_row(const struct live_row *row, bool sends_documents, int64_t now_us)
{
    struct samples samples = recent_waits(&row->answers, now_us);
    json_t *fields = json_pack("{ss ss sI sI}", "region", row->region, "target", row->target,
                               "ended", (json_int_t)row->ended, "failed", (json_int_t)row->failed);
    field_set_integer(fields, "recent", (int64_t)samples.count);
    field_set_number(fields, "last_answer_s", seconds_since_last(&row->answers, now_us));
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

json_t *live_counts_describe(const struct live_counts *counts, int64_t now_us)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < counts->row_count; i++)
        json_array_append_new(rows,
                              describe_row(&counts->rows[i], counts->sends_documents, now_us));
    return rows;
}
