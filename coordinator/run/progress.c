#include "coordinator/run/progress.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "coordinator/run/live_counts.h"
#include "coordinator/store/earlier_records.h"

/* Counts the records from before a restart. It may outlive its progress, and frees itself. */
struct recount {
    uv_work_t work;
    struct progress *progress;
    atomic_bool is_abandoned; /* the progress has been freed */

    /* These belong to the worker thread until it is done. */
    char *store_path;
    struct earlier_records records;
    struct live_counts counts;
    bool is_whole;
    struct error error;
};

struct progress {
    const struct roster *roster;
    const struct run_state *state;
    struct live_counts counts;
    int64_t measured;        /* requests that have ended, less the warm-up */
    struct recount *recount; /* NULL unless one is under way */
    bool lacks_earlier_counts;
};

struct progress *progress_new(const struct roster *roster, const struct run_state *state)
{
    struct progress *progress = memory_new(1, sizeof *progress);
    *progress = (struct progress){.roster = roster, .state = state};
    live_counts_init(&progress->counts, roster);
    return progress;
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    if (progress->recount)
        atomic_store(&progress->recount->is_abandoned, true);
    live_counts_fini(&progress->counts);
    free(progress);
}

static bool count_earlier_record(void *argument, const struct record *record)
{
    struct recount *recount = argument;
    live_counts_add(&recount->counts, record);
    return !atomic_load(&recount->is_abandoned);
}

static void recount_on_worker(uv_work_t *work)
{
    struct recount *recount = work->data;
    recount->is_whole =
        earlier_records_visit(recount->records, count_earlier_record, recount, &recount->error);
}

static void use_recount(struct progress *progress, const struct recount *recount)
{
    progress->recount = NULL;
    progress->lacks_earlier_counts = !recount->is_whole;
    if (recount->is_whole)
        live_counts_add_earlier(&progress->counts, &recount->counts);
    else
        log_line("cannot count the earlier requests of run %lld: %s",
                 (long long)recount->records.run, recount->error.text);
}

static void on_recounted(uv_work_t *work, int status)
{
    (void)status;
    struct recount *recount = work->data;
    if (!atomic_load(&recount->is_abandoned))
        use_recount(recount->progress, recount);
    live_counts_fini(&recount->counts);
    free(recount->store_path);
    free(recount);
}

void progress_resume(struct progress *progress, uv_loop_t *loop, const char *store_path,
                     const struct stored_run *run)
{
    struct recount *recount = memory_new(1, sizeof *recount);
    recount->work.data = recount;
    recount->progress = progress;
    recount->store_path = memory_copy_text(store_path);
    recount->records = (struct earlier_records){.store_path = recount->store_path, .run = run->id};
    for (size_t i = 0; i < run->agent_count; i++)
        recount->records.count += run->agents[i].recorded;
    live_counts_init(&recount->counts, progress->roster);

    progress->measured = run->measured;
    progress->recount = recount;
    progress->lacks_earlier_counts = true;
    uv_queue_work(loop, &recount->work, recount_on_worker, on_recounted);
}

void progress_add(struct progress *progress, const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        progress->measured += records->items[i].warmup != 1;
        live_counts_add(&progress->counts, &records->items[i]);
    }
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
    if (plan_has_trace(plan) && each_target == 0)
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
    if ((plan_has_warmup(plan) || sequence_primes_first(plan)) && progress->measured == 0)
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

/* A region has the last of these that any of its agents has. */
enum region_state {
    REGION_ENDED,
    REGION_LOST,
    REGION_SILENT,
    REGION_SENDING,
};

static const char *const REGION_STATE_NAMES[] = {
    [REGION_ENDED] = "ended",
    [REGION_LOST] = "lost",
    [REGION_SILENT] = "silent",
    [REGION_SENDING] = "sending",
};

static enum region_state state_of_participant(const struct run_state *state, size_t index)
{
    const struct participant_state *participant = &state->participants[index];
    if (!participant_is_active(participant))
        return participant->phase == PARTICIPANT_LOST ? REGION_LOST : REGION_ENDED;
    return run_state_is_silent(state, participant, clock_monotonic_ns()) ? REGION_SILENT
                                                                         : REGION_SENDING;
}

/* An enum region_state under each region's name. The caller owns the result. */
static json_t *find_region_states(const struct progress *progress)
{
    const struct roster *roster = progress->roster;
    json_t *states = json_object();
    for (size_t i = 0; i < roster->count && i < progress->state->participant_count; i++) {
        const char *region = roster->participants[i].identity.region;
        enum region_state own = state_of_participant(progress->state, i);
        field_set_integer(states, region, greatest(own, field_integer(states, region)));
    }
    return states;
}

static void withdraw_percentiles(json_t *row)
{
    static const char *const keys[] = {"ttft_p50_ms", "ttft_p95_ms", "e2e_p50_ms", "e2e_p95_ms"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (field_is_set(row, keys[i]))
            field_set_number(row, keys[i], NAN);
    }
}

/* The last percentiles of a region that is not heard from would pass for current ones. */
static json_t *describe_rows(const struct progress *progress)
{
    int64_t elapsed_ns = clock_monotonic_ns() - progress->state->start_ns;
    json_t *rows = live_counts_describe(&progress->counts, elapsed_ns / MICROSECOND_NS);
    json_t *states = find_region_states(progress);
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach (rows, index, row) {
        int64_t state = field_integer(states, field_text(row, "region"));
        field_set_text(row, "state", REGION_STATE_NAMES[state]);
        if (state == REGION_LOST || state == REGION_SILENT)
            withdraw_percentiles(row);
    }
    json_decref(states);
    return rows;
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
                      label_count((double)progress->counts.failed).text);
    if (state->has_started && progress->lacks_earlier_counts)
        buffer_append_text(&text, " (counted since the restart)");
    json_t *rows = state->has_started ? describe_rows(progress) : json_array();
    json_t *fields = json_pack("{sf ss sI sI so}", "fraction", fraction, "text", text.data,
                               "in_flight", (json_int_t)count_in_flight(state), "errors",
                               (json_int_t)progress->counts.failed, "rows", rows);
    buffer_fini(&text);
    return fields;
}
