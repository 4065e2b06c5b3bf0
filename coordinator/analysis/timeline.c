#include "coordinator/analysis/timeline.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/analysis/symptoms.h"

static void extend(struct timeline *timeline, struct window span, int64_t requests)
{
    periods_at(&timeline->periods, span.to_us - 1); /* so that the periods reach that far */
    if (timeline->requests == 0)
        timeline->shown = span;
    timeline->shown.from_us = least(timeline->shown.from_us, span.from_us);
    timeline->shown.to_us = greatest(timeline->shown.to_us, span.to_us);
    timeline->requests += requests;
}

/* One request, and the time that it may count in. */
struct entry {
    struct periods *periods;
    const struct record *record;
    struct window measured;
};

static void add_over(const struct entry *entry, enum period_sum sum, struct window span,
                     double per_us)
{
    struct window inside = window_overlap(span, entry->measured);
    periods_spread(entry->periods, sum, inside, per_us * (double)window_length_us(inside));
}

/* A record keeps no time for each token, so they are spread evenly, on both sides of a stall. */
static void add_stream(const struct entry *entry)
{
    const struct record *record = entry->record;
    struct window stream = {record->start_us + record->ttft_us, record_end_us(record) + 1};
    struct window stall = window_overlap(symptoms_stall_of(record), stream);
    if (window_length_us(stall) == 0)
        stall = (struct window){stream.from_us, stream.from_us};
    add_over(entry, SUM_STALLED_US, stall, 1);
    if (record_failed(record))
        return;
    int64_t flowing_us = greatest(1, window_length_us(stream) - window_length_us(stall));
    double per_us = (double)greatest(0, record->output_tokens) / (double)flowing_us;
    add_over(entry, SUM_OUTPUT_TOKENS, (struct window){stream.from_us, stall.from_us}, per_us);
    add_over(entry, SUM_OUTPUT_TOKENS, (struct window){stall.to_us, stream.to_us}, per_us);
}

static void add_load(const struct entry *entry)
{
    const struct record *record = entry->record;
    struct window flight = {record->start_us, record_end_us(record)};
    struct window wait = flight;
    if (record->ttft_us != UNKNOWN) {
        wait.to_us = record->start_us + record->ttft_us;
        add_stream(entry);
    }
    if (record_has_whole_answer(record))
        add_over(entry, SUM_INPUTS, (struct window){flight.to_us, flight.to_us + 1},
                 (double)greatest(0, record->inputs));
    add_over(entry, SUM_IN_FLIGHT_US, flight, 1);
    add_over(entry, SUM_WAITING_US, wait, 1);
}

static void add_latency(struct samples *samples, enum metric_id metric, const struct record *record)
{
    double value = METRICS[metric].value(record);
    if (record_has_status(record, STATUS_OK) && !isnan(value))
        samples_add(samples, value, UNTIMED);
}

static void add_start(const struct entry *entry)
{
    const struct record *record = entry->record;
    if (record->start_us >= entry->measured.to_us)
        return;
    struct period *period = periods_at(entry->periods, record->start_us);
    period->sums[SUM_STARTED]++;
    period->sums[SUM_FAILED] += record_failed(record);
    add_latency(&period->wait, metric_of_wait(record_has_whole_answer(record), false), record);
}

void timeline_add(struct timeline *timeline, const struct record *record, const struct plan *plan,
                  struct measured_time time)
{
    int64_t end_us = plan_duration_ns(plan) > 0 ? time.window.to_us : time.asked_for.to_us;
    struct entry entry = {&timeline->periods, record, {timeline->periods.origin_us, end_us}};
    int64_t from_us = plan->open_loop ? record->due_us : record->start_us;
    timeline->sends_documents = plan_sends_documents(plan);
    add_load(&entry);
    if (record->warmup == 1 || from_us >= end_us)
        return;
    extend(timeline, (struct window){from_us, least(record_end_us(record) + 1, end_us)}, 1);
    add_start(&entry);
    if (plan->open_loop)
        add_latency(&periods_at(entry.periods, from_us)->wait_from_due,
                    metric_of_wait(record_has_whole_answer(record), true), record);
}

void timeline_add_unsent(struct timeline *timeline, struct unsent_span unsent)
{
    if (unsent.count == 0)
        return;
    extend(timeline, unsent.due, unsent.count);
    periods_spread(&timeline->periods, SUM_UNSENT, unsent.due, (double)unsent.count);
}

void timeline_fini(struct timeline *timeline)
{
    periods_fini(&timeline->periods);
}

void timeline_cover(struct timeline *timeline, const struct timeline *other)
{
    timeline->sends_documents |= other->sends_documents;
    if (other->requests > 0)
        extend(timeline, other->shown, other->requests);
    periods_match(&timeline->periods, &other->periods);
}
