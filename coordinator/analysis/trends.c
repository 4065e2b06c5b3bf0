#include "coordinator/analysis/trends.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/statistics/samples.h"

enum {
    FEWEST_FOR_A_MEDIAN = 15,
    FEWEST_LATER_REQUESTS = 8
};

/* NAN if there are too few. It frees the samples. */
static double take_median(struct samples *samples)
{
    double median = samples->count < FEWEST_FOR_A_MEDIAN ? NAN : samples_percentile(samples, 50);
    samples_fini(samples);
    return reported_figure(median);
}

static void measure_quarters(struct trends *trends, const struct observations *observations,
                             const struct breakdown *breakdown)
{
    struct samples waits[QUARTER_COUNT] = {0};
    struct samples tpots[QUARTER_COUNT] = {0};
    for (size_t i = 0; i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        size_t quarter = i * QUARTER_COUNT / observations->count;
        if (request->ok)
            samples_add(&waits[quarter], breakdown_wait_of(breakdown, request), 0);
        if (request->ok && !isnan(request->tpot_ms))
            samples_add(&tpots[quarter], request->tpot_ms, 0);
    }
    for (size_t quarter = 0; quarter < QUARTER_COUNT; quarter++) {
        trends->wait_ms_by_quarter[quarter] = take_median(&waits[quarter]);
        trends->tpot_ms_by_quarter[quarter] = take_median(&tpots[quarter]);
    }
}

static void measure_load_levels(struct trends *trends, const struct observations *observations,
                                const struct breakdown *breakdown)
{
    struct samples loads = {0};
    for (size_t i = 0; i < observations->count; i++)
        samples_add(&loads, observations->items[i].in_flight, 0);
    double light = samples_percentile(&loads, 33);
    double heavy = samples_percentile(&loads, 67);
    samples_fini(&loads);

    struct samples light_waits = {0};
    struct samples heavy_waits = {0};
    for (size_t i = 0; light < heavy && i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        if (request->ok && request->in_flight <= light)
            samples_add(&light_waits, breakdown_wait_of(breakdown, request), 0);
        if (request->ok && request->in_flight >= heavy)
            samples_add(&heavy_waits, breakdown_wait_of(breakdown, request), 0);
    }
    trends->in_flight_by_load[LOAD_LIGHT] = light;
    trends->in_flight_by_load[LOAD_HEAVY] = heavy;
    trends->wait_ms_by_load[LOAD_LIGHT] = take_median(&light_waits);
    trends->wait_ms_by_load[LOAD_HEAVY] = take_median(&heavy_waits);
}

static void measure_start(struct trends *trends, const struct observations *observations,
                          const struct breakdown *breakdown)
{
    const struct observation *first = &observations->first_answered;
    struct samples later = {0};
    for (size_t i = 0; i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        if (request->ok && request->start_ms > observation_answered_ms(first))
            samples_add(&later, breakdown_wait_of(breakdown, request), 0);
    }
    trends->first_wait_ms = first->ok ? reported_figure(breakdown_wait_of(breakdown, first)) : NAN;
    trends->later_wait_p90_ms =
        later.count < FEWEST_LATER_REQUESTS ? NAN : reported_figure(samples_percentile(&later, 90));
    samples_fini(&later);
}

static struct share_growth growth_of_bad_answers(struct observations *observations)
{
    struct load_trial *trials = NULL;
    size_t capacity = 0;
    size_t count = 0;
    for (size_t i = 0; i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        if (!request->checked)
            continue;
        trials = memory_grow(trials, &capacity, count + 1, sizeof *trials);
        trials[count++] = (struct load_trial){
            (double)observations_in_flight_at_answer(observations, request), request->bad};
    }
    struct share_growth growth = share_growth_of_trials(trials, count);
    free(trials);
    return growth;
}

struct trends trends_of(struct observations *observations, const struct breakdown *breakdown)
{
    struct trends trends = {.bad_answers = growth_of_bad_answers(observations)};
    measure_quarters(&trends, observations, breakdown);
    measure_load_levels(&trends, observations, breakdown);
    measure_start(&trends, observations, breakdown);
    return trends;
}
