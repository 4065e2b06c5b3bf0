#include "coordinator/analysis/slo_tracker.h"

#include <math.h>

#include "common/clock.h"

/* To bound the memory, all later periods are merged into this one. */
enum {
    LAST_PERIOD = 100 * 1000
};

struct period {
    gint64 number;
    struct group group;
    struct samples samples;
};

static void period_free(void *argument)
{
    struct period *period = argument;
    group_fini(&period->group);
    samples_fini(&period->samples);
    g_free(period);
}

static int64_t period_number_at(const struct slo_tracker *tracker, int64_t due_us)
{
    return least(LAST_PERIOD, greatest(0, due_us - tracker->origin_us) / tracker->rule->every_us);
}

static int64_t period_start_us(const struct slo_tracker *tracker, int64_t number)
{
    return tracker->origin_us + number * tracker->rule->every_us;
}

static struct period *period_numbered(struct slo_tracker *tracker, gint64 number)
{
    if (!tracker->periods) {
        tracker->periods = g_ptr_array_new_with_free_func(period_free);
        tracker->periods_by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    }
    struct period *period = g_hash_table_lookup(tracker->periods_by_number, &number);
    if (period)
        return period;
    period = g_new0(struct period, 1);
    period->number = number;
    g_ptr_array_add(tracker->periods, period);
    g_hash_table_insert(tracker->periods_by_number, &period->number, period);
    return period;
}

void slo_tracker_add(struct slo_tracker *tracker, const struct record *record, bool open_loop,
                     int64_t origin_us)
{
    const struct slo_rule *rule = tracker->rule;
    tracker->origin_us = origin_us;
    if (rule->every_us == 0) {
        slo_observe(rule, &tracker->samples, record, open_loop, UNTIMED);
    } else if (!record_has_status(record, STATUS_CANCELLED)) {
        struct period *period = period_numbered(tracker, period_number_at(tracker, record->due_us));
        group_count(&period->group, record);
        slo_observe(rule, &period->samples, record, open_loop, UNTIMED);
    }
}

void slo_tracker_add_unsent(struct slo_tracker *tracker, struct unsent_span unsent,
                            int64_t origin_us)
{
    if (tracker->rule->every_us == 0)
        return;
    tracker->origin_us = origin_us;
    int64_t first = period_number_at(tracker, unsent.due.from_us);
    int64_t last = period_number_at(tracker, unsent.due.to_us - 1);
    for (int64_t number = first; number <= last; number++) {
        int64_t from_us = period_start_us(tracker, number);
        int64_t to_us = number == LAST_PERIOD ? INT64_MAX : period_start_us(tracker, number + 1);
        int64_t count = unsent_within(unsent, (struct window){from_us, to_us}).count;
        if (count > 0)
            period_numbered(tracker, number)->group.requests.unsent += count;
    }
}

void slo_tracker_set_usual(struct slo_tracker *tracker, struct usual_comparison comparison)
{
    tracker->against_usual = comparison;
    tracker->against_usual.factor = tracker->rule->usual_factor;
    tracker->resolved = slo_with_usual(tracker->rule, comparison.usual.value);
    tracker->rule = &tracker->resolved;
}

/* Counts an unsent request in the first period that lies wholly inside the span. */
static void miss_period_within(struct slo_tracker *tracker, struct window span)
{
    int64_t every_us = tracker->rule->every_us;
    if (every_us == 0)
        return;
    int64_t number = period_number_at(tracker, span.from_us + every_us - 1);
    if (period_start_us(tracker, number + 1) <= span.to_us)
        period_numbered(tracker, number)->group.requests.unsent++;
}

/* The part of an outage in which a new request would have broken the rule. In a standstill it
 * would only have waited, until the end. */
static struct window span_against_rule(const struct slo_rule *rule, const struct outage *outage)
{
    struct window span = outage->span;
    if (outage->failed > 0)
        return span;
    if (!rule->metric || !rule->metric->waits_for_start || !rule->wants_less)
        return (struct window){0};
    span.to_us -= llround(fmin(1000 * rule->bound, (double)window_length_us(span)));
    return span;
}

/* Fractions of a request add up from one span to the next. */
static void add_prevented(struct slo_tracker *tracker, struct window span, double count)
{
    int64_t before = llround(tracker->prevented);
    tracker->prevented += fmax(0, count);
    struct unsent_span added = {llround(tracker->prevented) - before, span};
    if (added.count > 0)
        slo_tracker_add_unsent(tracker, added, tracker->origin_us);
}

/* An outage prevents the requests that the users would have made at their usual rate, less those
 * that they did. A run for a count makes all of its requests in the end. */
static void add_outages(struct slo_tracker *tracker, const struct group *group, bool is_timed)
{
    const struct availability *availability = &group->availability;
    double served_s = availability_served_s(availability);
    int64_t judged_us = tracker->rule->every_us ? tracker->rule->every_us
                                                : window_length_us(availability->time.window);
    for (guint i = 0; i < availability->outages->len; i++) {
        const struct outage *outage = &g_array_index(availability->outages, struct outage, i);
        struct window span = span_against_rule(tracker->rule, outage);
        miss_period_within(tracker, span);
        if (!is_timed || served_s <= 0 || !outage_is_convincing(outage, judged_us))
            continue;
        double usual_count = (double)group->requests.ok * window_length_s(span) / served_s;
        add_prevented(tracker, span, usual_count - (double)(outage->failed + outage->waiting));
    }
}

static void add_lockouts(struct slo_tracker *tracker, const struct availability *availability)
{
    if (isnan(availability->usual_cycle_s) || availability->usual_cycle_s <= 0)
        return;
    for (guint i = 0; i < windows_count(availability->lockouts); i++) {
        struct window lockout = *windows_at(availability->lockouts, i);
        add_prevented(tracker, lockout, window_length_s(lockout) / availability->usual_cycle_s);
    }
}

void slo_tracker_add_silences(struct slo_tracker *tracker, const struct group *group,
                              const struct plan *plan)
{
    enum slo_subject subject = tracker->rule->subject;
    if (plan->open_loop || subject == SLO_THROUGHPUT || subject == SLO_BAD_ANSWERS)
        return;
    add_outages(tracker, group, plan_duration_ns(plan) > 0);
    add_lockouts(tracker, &group->availability);
}

static bool is_worse(const struct slo_rule *rule, double value, double than)
{
    if (!isfinite(value) || !isfinite(than))
        return isfinite(than);
    return rule->wants_less ? value > than : value < than;
}

/* The earliest of those that are equally bad; NULL if there was no period. */
static struct period *worst_period(const struct slo_tracker *tracker)
{
    const struct slo_rule *rule = tracker->rule;
    struct period *worst = NULL;
    double worst_value = NAN;
    for (size_t i = 0; tracker->periods && i < tracker->periods->len; i++) {
        struct period *period = tracker->periods->pdata[i];
        if (rule->subject == SLO_BAD_ANSWERS && period->group.requests.checked == 0)
            continue;
        double value = slo_judge(rule, &period->samples, &period->group, NULL).value;
        bool is_earlier_tie =
            worst && !is_worse(rule, worst_value, value) && period->number < worst->number;
        if (!worst || is_worse(rule, value, worst_value) || is_earlier_tie) {
            worst = period;
            worst_value = value;
        }
    }
    return worst;
}

static void set_outcome(struct slo_result *result, const struct slo_rule *rule,
                        struct samples *samples, const struct group *group,
                        const struct group_summary *summary, struct arena *arena)
{
    struct slo_measurement measurement = slo_judge(rule, samples, group, summary);
    result->value = reported_figure(measurement.value);
    result->met = measurement.met;
    result->lacks_past = isnan(rule->bound) && isfinite(measurement.value);
    result->curve = slo_curve(rule, samples, group, arena);
}

struct slo_result slo_tracker_result(struct slo_tracker *tracker, const struct group *group,
                                     const struct group_summary *summary, struct arena *arena)
{
    const struct slo_rule *rule = tracker->rule;
    struct slo_result result = {
        .rule = arena_copy_text(arena, rule->text),
        .metric = rule->metric ? rule->metric->name : NULL,
        .bound = rule->bound,
        .value = NAN,
        .unit = slo_unit(rule),
        .worst_from_s = NAN,
        .prevented = llround(tracker->prevented),
        .against_usual = tracker->against_usual,
    };
    if (rule->every_us == 0) {
        struct group with_prevented = *group;
        with_prevented.requests.unsent += result.prevented;
        set_outcome(&result, rule, &tracker->samples, &with_prevented, summary, arena);
        return result;
    }
    struct period *worst = worst_period(tracker);
    if (worst) {
        result.worst_from_s = (double)period_start_us(tracker, worst->number) / 1e6;
        set_outcome(&result, rule, &worst->samples, &worst->group, NULL, arena);
    }
    return result;
}

void slo_tracker_fini(struct slo_tracker *tracker)
{
    g_clear_pointer(&tracker->periods_by_number, g_hash_table_unref);
    g_clear_pointer(&tracker->periods, g_ptr_array_unref);
    samples_fini(&tracker->samples);
}
