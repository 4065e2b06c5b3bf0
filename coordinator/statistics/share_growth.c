#include "coordinator/statistics/share_growth.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    BLOCKS = 10
};

static const double LEAST_LOAD_RATIO = 1.25;
static const double GROWTH_SIGNIFICANCE = 0.01;
static const double RULED_OUT_RATIO = 1.5;
static const double RULING_OUT_DEVIATIONS = 1.96;

static int compare_loads(const void *left, const void *right)
{
    double first = ((const struct share_at_load *)left)->least_load;
    double second = ((const struct share_at_load *)right)->least_load;
    return (first > second) - (first < second);
}

/* The logarithms of some trials' loads. */
struct load_sum {
    double sum;
    double count;
};

static void add_level(struct load_sum *loads, const struct share_at_load *level)
{
    if (level->share.trials == 0)
        return;
    loads->sum += (double)level->share.trials * log((level->least_load + level->most_load) / 2);
    loads->count += (double)level->share.trials;
}

/* How many of the sorted levels are light; 0 if the load hardly varies. This is Otsu's method: the
 * two parts have the greatest variance between them. */
static size_t count_light_levels(const struct share_at_load *levels, size_t count)
{
    struct load_sum all = {0};
    struct load_sum light = {0};
    size_t best = 0;
    double best_variance = 0;
    for (size_t i = 0; i < count; i++)
        add_level(&all, &levels[i]);
    for (size_t i = 1; i < count; i++) {
        add_level(&light, &levels[i - 1]);
        struct load_sum heavy = {all.sum - light.sum, all.count - light.count};
        if (levels[i].least_load == levels[i - 1].least_load || light.count * heavy.count == 0)
            continue;
        double distance = heavy.sum / heavy.count - light.sum / light.count;
        double variance = light.count * heavy.count * distance * distance;
        if (distance >= log(LEAST_LOAD_RATIO) && variance > best_variance) {
            best = i;
            best_variance = variance;
        }
    }
    return best;
}

static struct share_at_load pool(const struct share_at_load *levels, size_t count)
{
    struct share_at_load pooled = {.least_load = NAN, .most_load = NAN};
    for (size_t i = 0; i < count; i++) {
        if (levels[i].share.trials == 0)
            continue;
        pooled.least_load = fmin(pooled.least_load, levels[i].least_load);
        pooled.most_load = fmax(pooled.most_load, levels[i].most_load);
        pooled.share.hits += levels[i].share.hits;
        pooled.share.trials += levels[i].share.trials;
    }
    return pooled;
}

static struct share_growth part_in_two(struct share_at_load *levels, size_t count)
{
    qsort(levels, count, sizeof *levels, compare_loads);
    size_t light_count = count_light_levels(levels, count);
    return (struct share_growth){
        .light = pool(levels, light_count),
        .heavy = pool(levels + light_count, count - light_count),
    };
}

static struct proportion as_independent(struct proportion share, double design_effect)
{
    double divisor = fmax(1, design_effect);
    return (struct proportion){llround((double)share.hits / divisor),
                               llround((double)share.trials / divisor)};
}

/* The upper end of Katz's interval for the ratio of two shares, with half a hit and half a miss
 * added to each. */
static double most_ratio(struct proportion first, struct proportion second)
{
    double first_hits = (double)first.hits + 0.5;
    double first_trials = (double)first.trials + 1;
    double second_hits = (double)second.hits + 0.5;
    double second_trials = (double)second.trials + 1;
    double variance = 1 / first_hits - 1 / first_trials + 1 / second_hits - 1 / second_trials;
    return first_hits / first_trials / (second_hits / second_trials) *
           exp(RULING_OUT_DEVIATIONS * sqrt(variance));
}

static enum growth_verdict judge(const struct share_growth *growth)
{
    if (growth->light.share.trials == 0)
        return GROWTH_ONE_LOAD;
    struct proportion light = as_independent(growth->light.share, growth->design_effect);
    struct proportion heavy = as_independent(growth->heavy.share, growth->design_effect);
    if (significance_of_proportion(heavy, light) < GROWTH_SIGNIFICANCE)
        return GROWTH_SHOWN;
    bool has_both = light.trials >= BLOCKS && heavy.trials >= BLOCKS;
    return has_both && most_ratio(heavy, light) < RULED_OUT_RATIO ? GROWTH_NONE : GROWTH_TOO_FEW;
}

struct share_growth share_growth_of_levels(struct share_at_load *levels, size_t count,
                                           double design_effect)
{
    struct share_growth growth = part_in_two(levels, count);
    growth.design_effect = design_effect;
    growth.verdict = judge(&growth);
    return growth;
}

/* How much more the share varies between blocks of time than it would for independent trials. It
 * goes by the differences between neighbours, so that a steady rise does not pass for bursts.
 * The last block is next to the first, so that a burst at either end counts in full. */
static double design_effect_within(const struct share_at_load *part,
                                   const struct load_trial *trials, size_t count)
{
    struct proportion all = part->share;
    if (all.hits == 0 || all.hits == all.trials || all.trials < BLOCKS)
        return 1;
    struct proportion blocks[BLOCKS] = {0};
    int64_t position = 0;
    for (size_t i = 0; i < count; i++) {
        if (trials[i].load < part->least_load || trials[i].load > part->most_load)
            continue;
        struct proportion *block = &blocks[position++ * BLOCKS / all.trials];
        block->hits += trials[i].is_hit;
        block->trials++;
    }
    double variance = 0;
    for (size_t i = 0; i < BLOCKS; i++)
        variance +=
            pow(proportion_share(blocks[i]) - proportion_share(blocks[(i + 1) % BLOCKS]), 2) /
            (2 * BLOCKS);
    double independent =
        proportion_share(all) * (1 - proportion_share(all)) * BLOCKS / (double)all.trials;
    return fmax(1, variance / independent);
}

struct share_growth share_growth_of_trials(const struct load_trial *trials, size_t count)
{
    if (count == 0)
        return (struct share_growth){0};
    struct share_at_load *levels = memory_new(count, sizeof *levels);
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct share_at_load){trials[i].load, trials[i].load, {trials[i].is_hit, 1}};
    struct share_growth growth = part_in_two(levels, count);
    free(levels);
    growth.design_effect = fmax(design_effect_within(&growth.light, trials, count),
                                design_effect_within(&growth.heavy, trials, count));
    growth.verdict = judge(&growth);
    return growth;
}
