#include "coordinator/run/progress.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/statistics/samples.h"

enum {
    RECENT_REQUESTS = 200 /* that a row's percentiles are of */
};

/* One target, seen from one region. */
struct row {
    const char *region;
    const char *target;
    int64_t ended;
    int64_t failed;
    int64_t succeeded;
    double recent_ttft_ms[RECENT_REQUESTS]; /* a ring */
};

struct progress {
    const struct roster *roster;
    const struct run_state *state;
    struct row *rows;
    size_t row_count;
    int64_t measured; /* requests that have ended, less the warm-up */
    int64_t failed;
};

static struct row *find_row(struct progress *progress, const char *region, const char *target)
{
    for (struct row *row = progress->rows; row < progress->rows + progress->row_count; row++) {
        if (text_equals(row->region, region) && text_equals(row->target, target))
            return row;
    }
    return NULL;
}

struct progress *progress_new(const struct roster *roster, const struct run_state *state,
                              int64_t measured)
{
    const struct plan *plan = &roster->plan;
    struct progress *progress = memory_new(1, sizeof *progress);
    *progress = (struct progress){.roster = roster, .state = state, .measured = measured};
    size_t most_regions = (size_t)least((int64_t)roster->count, MAX_REGIONS);
    progress->rows = memory_new(most_regions * plan->target_count, sizeof *progress->rows);
    for (size_t i = 0; i < roster->count; i++) {
        const char *region = roster->participants[i].identity.region;
        if (find_row(progress, region, plan->targets[0].name))
            continue;
        for (size_t target = 0; target < plan->target_count; target++)
            progress->rows[progress->row_count++] =
                (struct row){.region = region, .target = plan->targets[target].name};
    }
    return progress;
}

void progress_free(struct progress *progress)
{
    if (progress)
        free(progress->rows);
    free(progress);
}

void progress_add(struct progress *progress, const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        struct row *row = find_row(progress, record->region, record->target);
        if (!row)
            continue;
        progress->measured += record->warmup != 1;
        progress->failed += record_failed(record);
        row->ended++;
        row->failed += record_failed(record);
        if (record_has_status(record, STATUS_OK))
            row->recent_ttft_ms[row->succeeded++ % RECENT_REQUESTS] =
                (double)record->ttft_us / 1000;
    }
}

static json_t *describe_row(const struct row *row)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < least(row->succeeded, RECENT_REQUESTS); i++)
        samples_add(&samples, row->recent_ttft_ms[i], 0);
    json_t *fields = json_pack("{ss ss sI sI}", "region", row->region, "target", row->target,
                               "ended", (json_int_t)row->ended, "failed", (json_int_t)row->failed);
    field_set_number(fields, "ttft_p50_ms", samples_percentile(&samples, 50));
    field_set_number(fields, "ttft_p95_ms", samples_percentile(&samples, 95));
    samples_fini(&samples);
    return fields;
}

static struct label whole_seconds(double nanoseconds)
{
    return label_duration(llround(fmin(nanoseconds, (double)MAX_DURATION_NS) / SECOND_NS) *
                          SECOND_NS);
}

/* For a run that is limited by a count of requests, and not by time. */
static double planned_requests(const struct plan *plan)
{
    double each_target = (double)plan->stages[0].requests;
    if (plan->replays_trace && each_target == 0)
        each_target = field_number(json_object_get(plan->document, "load"), "trace_rows") *
                      (double)plan->copies;
    return each_target * (double)plan->target_count;
}

/* Appends the time gone and the time left, and returns the fraction that is done. */
static double describe_running(const struct progress *progress, struct buffer *text)
{
    const struct plan *plan = &progress->roster->plan;
    double elapsed_ns = (double)greatest(0, clock_monotonic_ns() - progress->state->start_ns);
    double length_ns = (double)progress->state->timing.length_ns;
    double requests = planned_requests(plan);
    double fraction =
        fmin(1, length_ns > 0 ? elapsed_ns / length_ns : (double)progress->measured / requests);
    buffer_format(text, "%s gone, ", whole_seconds(elapsed_ns).text);
    if (plan_has_warmup(plan) && progress->measured == 0)
        buffer_append_text(text, "warming up, ");
    if (fraction >= 1)
        buffer_append_text(text, "finishing, ");
    else if (fraction > 0)
        buffer_format(text, "%s%s left, ", length_ns > 0 ? "" : "about ",
                      whole_seconds(elapsed_ns / fraction - elapsed_ns).text);
    return fraction;
}

static void describe_preflight(const struct run_state *state, struct buffer *text)
{
    size_t ready = 0;
    for (size_t i = 0; i < state->participant_count; i++)
        ready += state->participants[i].phase != PARTICIPANT_PREPARING;
    buffer_format(text, "preflight: %zu of %zu agents ready; a request may take %s (--timeout)",
                  ready, state->participant_count, label_duration(state->timing.timeout_ns).text);
}

static int64_t count_in_flight(const struct run_state *state)
{
    int64_t in_flight = 0;
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (participant->phase == PARTICIPANT_READY && participant->has_job)
            in_flight += least(participant->started - participant->ended, INT32_MAX);
    }
    return in_flight;
}

json_t *progress_describe(const struct progress *progress)
{
    const struct run_state *state = progress->state;
    struct buffer text = {0};
    double fraction = 0;
    if (!state->has_started)
        describe_preflight(state, &text);
    else if (state->order == ORDER_GO)
        fraction = describe_running(progress, &text);
    else
        buffer_append_text(&text, "stopping, ");
    if (state->has_started)
        buffer_format(&text, "%s in flight, %s failed",
                      label_count((double)count_in_flight(state)).text,
                      label_count((double)progress->failed).text);
    json_t *rows = json_array();
    for (size_t i = 0; state->has_started && i < progress->row_count; i++)
        json_array_append_new(rows, describe_row(&progress->rows[i]));
    json_t *fields = json_pack("{sf ss sI sI so}", "fraction", fraction, "text", text.data,
                               "in_flight", (json_int_t)count_in_flight(state), "errors",
                               (json_int_t)progress->failed, "rows", rows);
    buffer_fini(&text);
    return fields;
}
