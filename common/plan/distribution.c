#include "common/plan/distribution.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"

enum {
    DRAWS_FOR_MEAN = 20000
};

static const json_t *pick_part(const json_t *parts, struct random *random)
{
    size_t i = 0;
    const json_t *part = NULL;
    double total = 0;
    json_array_foreach (parts, i, part)
        total += field_number(part, "weight");
    double left = total * random_unit(random);
    json_array_foreach (parts, i, part) {
        left -= field_number(part, "weight");
        if (left < 0)
            break;
    }
    return part;
}

static double draw_unbounded(const json_t *distribution, struct random *random)
{
    double mean = field_number(distribution, "mean");
    double deviation = field_number(distribution, "stddev");
    if (field_is(distribution, "dist", "uniform")) {
        double lowest = field_number(distribution, "min");
        double choices = field_number(distribution, "max") - lowest + 1;
        return lowest + floor(choices * random_unit(random));
    }
    if (field_is(distribution, "dist", "normal"))
        return mean + deviation * random_normal(random);
    if (field_is(distribution, "dist", "lognormal")) {
        double log_variance = log1p(pow(deviation / mean, 2));
        return mean * exp(sqrt(log_variance) * random_normal(random) - log_variance / 2);
    }
    return mean;
}

static double draw_within_bounds(const json_t *distribution, struct random *random)
{
    double value = fmax(draw_unbounded(distribution, random), field_number(distribution, "min"));
    return field_is_set(distribution, "max") ? fmin(value, field_number(distribution, "max"))
                                             : value;
}

int64_t distribution_draw_ns(const json_t *distribution, struct random *random)
{
    return llround(
        fmin((double)MAX_DURATION_NS, fmax(0, draw_within_bounds(distribution, random))));
}

struct length distribution_draw(const json_t *distribution, struct random *random)
{
    if (field_is(distribution, "dist", "mix"))
        distribution = pick_part(json_object_get(distribution, "parts"), random);
    double tokens = draw_within_bounds(distribution, random);
    return (struct length){
        .tokens = llround(fmin(MAX_TOKENS, fmax(1, tokens))),
        .part = field_text(distribution, "name"),
    };
}

double distribution_mean(const json_t *distribution)
{
    int draws = field_is(distribution, "dist", "constant") ? 1 : DRAWS_FOR_MEAN;
    struct random random = random_for(0, RANDOM_OTHER, 0);
    double sum = 0;
    for (int i = 0; i < draws; i++)
        sum += (double)distribution_draw(distribution, &random).tokens;
    return sum / draws;
}

int64_t distribution_mean_ns(const json_t *distribution)
{
    struct random random = random_for(0, RANDOM_OTHER, 0);
    double sum_ns = 0;
    for (int i = 0; i < DRAWS_FOR_MEAN; i++)
        sum_ns += (double)distribution_draw_ns(distribution, &random);
    return llround(sum_ns / DRAWS_FOR_MEAN);
}
