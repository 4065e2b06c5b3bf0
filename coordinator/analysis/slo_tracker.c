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

static bool is_worse(const struct slo_rule *rule, double value, double than)
{
    if (!isfinite(value) || !isfinite(than))
        return isfinite(than);
    return rule->wants_less ? value > than : value < than;
}

/* `from_s` gets when that period began, and is left alone if there was no period. */
static struct slo_measurement judge_worst_period(struct slo_tracker *tracker, double *from_s)
{
    struct slo_measurement worst = {NAN, false};
    for (size_t i = 0; tracker->periods && i < tracker->periods->len; i++) {
        struct period *period = tracker->periods->pdata[i];
        struct slo_measurement own =
            slo_judge(tracker->rule, &period->samples, &period->group, NULL);
        if (i == 0 || is_worse(tracker->rule, own.value, worst.value)) {
            worst = own;
            *from_s = (double)period_start_us(tracker, period->number) / 1e6;
        }
    }
    return worst;
}

struct slo_result slo_tracker_result(struct slo_tracker *tracker, const struct group *group,
                                     const struct group_summary *summary, struct arena *arena)
{
    const struct slo_rule *rule = tracker->rule;
    double worst_from_s = NAN;
    struct slo_measurement measurement = rule->every_us
                                             ? judge_worst_period(tracker, &worst_from_s)
                                             : slo_judge(rule, &tracker->samples, group, summary);
    return (struct slo_result){
        .rule = arena_copy_text(arena, rule->text),
        .metric = rule->metric ? rule->metric->name : NULL,
        .bound = rule->bound,
        .value = reported_figure(measurement.value),
        .unit = slo_unit(rule),
        .worst_from_s = worst_from_s,
        .met = measurement.met,
    };
}

void slo_tracker_fini(struct slo_tracker *tracker)
{
    g_clear_pointer(&tracker->periods_by_number, g_hash_table_unref);
    g_clear_pointer(&tracker->periods, g_ptr_array_unref);
    samples_fini(&tracker->samples);
}
