#include "coordinator/analysis/slo_periods.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/statistics/figure.h"

/* It bounds the memory, and takes in all that comes later. */
enum {
    LAST_PERIOD = 100 * 1000
};

static int64_t period_number(const struct slo_rule *rule, int64_t since_origin_us)
{
    return least(LAST_PERIOD, greatest(0, since_origin_us) / rule->every_us);
}

static struct slo_period *period_at(struct slo_tally *tally, int64_t number)
{
    char key[NAME_BYTES];
    snprintf(key, sizeof key, "%lld", (long long)number);
    if (!tally->positions)
        tally->positions = json_object();
    if (!field_is_set(tally->positions, key)) {
        tally->periods = memory_grow(tally->periods, &tally->period_capacity,
                                     tally->period_count + 1, sizeof *tally->periods);
        tally->periods[tally->period_count] = (struct slo_period){0};
        field_set_integer(tally->positions, key, (int64_t)tally->period_count++);
    }
    return &tally->periods[field_integer(tally->positions, key)];
}

void slo_tally_add(struct slo_tally *tally, const struct slo_rule *rule,
                   const struct record *record, bool open_loop, int64_t origin_us)
{
    tally->origin_us = origin_us;
    if (rule->every_us == 0) {
        slo_observe(rule, &tally->samples, record, open_loop, UNTIMED);
    } else if (!record_has_status(record, STATUS_CANCELLED)) {
        struct slo_period *period =
            period_at(tally, period_number(rule, record->due_us - origin_us));
        group_count(&period->group, record);
        slo_observe(rule, &period->samples, record, open_loop, UNTIMED);
    }
}

void slo_tally_add_unsent(struct slo_tally *tally, const struct slo_rule *rule,
                          struct unsent_span unsent, int64_t origin_us)
{
    if (rule->every_us == 0)
        return;
    tally->origin_us = origin_us;
    int64_t last = period_number(rule, unsent.due.to_us - 1 - origin_us);
    for (int64_t number = period_number(rule, unsent.due.from_us - origin_us); number <= last;
         number++) {
        int64_t from_us = origin_us + number * rule->every_us;
        int64_t to_us = number == LAST_PERIOD ? INT64_MAX : from_us + rule->every_us;
        int64_t count = unsent_within(unsent, (struct window){from_us, to_us}).count;
        if (count > 0)
            period_at(tally, number)->group.unsent += count;
    }
}

static bool is_worse(const struct slo_rule *rule, struct slo_verdict verdict,
                     struct slo_verdict than)
{
    if (!isfinite(verdict.value) || !isfinite(than.value))
        return isfinite(than.value);
    return rule->wants_less ? verdict.value > than.value : verdict.value < than.value;
}

json_t *slo_tally_judge(struct slo_tally *tally, const struct slo_rule *rule,
                        const struct group *group, const json_t *fields)
{
    json_t *entry = json_pack("{sn ss}", "value", "unit", slo_unit(rule));
    struct slo_verdict worst = rule->every_us ? (struct slo_verdict){NAN, false}
                                              : slo_judge(rule, &tally->samples, group, fields);
    const char *number = NULL;
    json_t *position = NULL;
    json_object_foreach (tally->positions, number, position) {
        struct slo_period *period = &tally->periods[json_integer_value(position)];
        struct slo_verdict verdict = slo_judge(rule, &period->samples, &period->group, NULL);
        if (field_is_set(entry, "worst_from_s") && !is_worse(rule, verdict, worst))
            continue;
        worst = verdict;
        int64_t from_us = tally->origin_us + strtoll(number, NULL, 10) * rule->every_us;
        field_set_number(entry, "worst_from_s", (double)from_us / 1e6);
    }
    figure_set(entry, "value", worst.value);
    field_set_flag(entry, "met", worst.met);
    return entry;
}

void slo_tally_fini(struct slo_tally *tally)
{
    for (size_t i = 0; i < tally->period_count; i++) {
        group_fini(&tally->periods[i].group);
        samples_fini(&tally->periods[i].samples);
    }
    free(tally->periods);
    json_decref(tally->positions);
    samples_fini(&tally->samples);
}
