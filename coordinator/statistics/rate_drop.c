#include "coordinator/statistics/rate_drop.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/random.h"

/* Over all the tests of one set of trials together. */
static const double FALSE_ALARM_CHANCE = 0.002;

/* Differences of log-likelihood. A cut within the first of the best one is plausible too, and a
 * step is real if it gains the second over having none. */
static const double PLAUSIBLE_LOSS = 6;
static const double REAL_GAIN = 8;

/* Beside the main step, one counts if it is this share of its height. */
static const double LESSER_STEP_SHARE = 0.15;

static double share_of(struct proportion proportion)
{
    return (double)proportion.hits / (double)proportion.trials;
}

static void add_trial(struct proportion *proportion, bool is_hit)
{
    proportion->hits += is_hit;
    proportion->trials++;
}

static struct proportion count_hits(const struct trial *trials, size_t count)
{
    struct proportion proportion = {0};
    for (size_t i = 0; i < count; i++)
        add_trial(&proportion, trials[i].is_hit);
    return proportion;
}

static struct proportion rest_of(struct proportion whole, struct proportion part)
{
    return (struct proportion){whole.hits - part.hits, whole.trials - part.trials};
}

/* Whether there is a drop. */

static int compare_clusters(const void *left, const void *right)
{
    const struct trial *first = left;
    const struct trial *second = right;
    if (first->cluster != second->cluster)
        return first->cluster < second->cluster ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

/* Each cluster's trials together, in a random order that their new positions give. */
static struct trial *shuffle_within_clusters(const struct trial *trials, size_t count)
{
    struct trial *shuffled = memory_new(count, sizeof *shuffled);
    struct random random = {0};
    for (size_t i = 0; i < count; i++) {
        shuffled[i] = trials[i];
        shuffled[i].position = random_unit(&random);
    }
    qsort(shuffled, count, sizeof *shuffled, compare_clusters);
    return shuffled;
}

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
};

struct cut_evidence {
    struct proportion all[SIDE_COUNT];
    struct proportion one_of_each_cluster[SIDE_COUNT];

    /* The hits before the cut beyond those expected, given each cluster's own hits. */
    double excess;
    double variance;
};

/* Without a drop, a cluster's hits before the cut are hypergeometric. */
static void add_excess(struct cut_evidence *evidence, const struct proportion sides[SIDE_COUNT])
{
    if (sides[BEFORE].trials == 0 || sides[AFTER].trials == 0)
        return;
    double before = (double)sides[BEFORE].trials;
    double after = (double)sides[AFTER].trials;
    double share = (double)(sides[BEFORE].hits + sides[AFTER].hits) / (before + after);
    evidence->excess += (double)sides[BEFORE].hits - before * share;
    evidence->variance += share * (1 - share) * before * after / (before + after - 1);
}

static struct cut_evidence weigh_cut(const struct trial *shuffled, size_t count, int32_t first_bin)
{
    struct cut_evidence evidence = {0};
    for (size_t i = 0; i < count;) {
        struct proportion sides[SIDE_COUNT] = {0};
        for (int64_t cluster = shuffled[i].cluster; i < count && shuffled[i].cluster == cluster;
             i++) {
            enum side side = shuffled[i].bin < first_bin ? BEFORE : AFTER;
            if (sides[side].trials == 0)
                add_trial(&evidence.one_of_each_cluster[side], shuffled[i].is_hit);
            add_trial(&sides[side], shuffled[i].is_hit);
            add_trial(&evidence.all[side], shuffled[i].is_hit);
        }
        add_excess(&evidence, sides);
    }
    return evidence;
}

/* Mantel and Haenszel's statistic, with Bernstein's bound in place of the normal distribution. That
 * holds for any number of trials, since a hypergeometric count is a sum of independent ones. */
static double significance_within_clusters(const struct cut_evidence *evidence)
{
    double excess = evidence->excess;
    return excess <= 0 ? 1 : exp(-excess * excess / (2 * (evidence->variance + excess / 3)));
}

static bool shows_drop(const struct cut_evidence *evidence, enum drop_test test, double chance)
{
    if (2 * share_of(evidence->all[AFTER]) > share_of(evidence->all[BEFORE]))
        return false;
    if (significance_within_clusters(evidence) < chance / 2)
        return true;
    const struct proportion *single = evidence->one_of_each_cluster;
    return test == DROP_WITHIN_OR_BETWEEN_CLUSTERS &&
           significance_of_proportion(single[BEFORE], single[AFTER]) < chance / 2;
}

bool rate_drop_exists(const struct trial *trials, size_t count, enum drop_test test)
{
    size_t cut_count = 0;
    for (size_t i = 1; i < count; i++)
        cut_count += trials[i].bin != trials[i - 1].bin;
    if (cut_count == 0)
        return false;
    struct trial *shuffled = shuffle_within_clusters(trials, count);
    bool exists = false;
    for (size_t i = 1; !exists && i < count; i++) {
        if (trials[i].bin == trials[i - 1].bin)
            continue;
        struct cut_evidence evidence = weigh_cut(shuffled, count, trials[i].bin);
        exists = shows_drop(&evidence, test, FALSE_ALARM_CHANCE / (double)cut_count);
    }
    free(shuffled);
    return exists;
}

/* Where it is. */

static double log_likelihood(struct proportion proportion)
{
    if (proportion.hits == 0 || proportion.hits == proportion.trials)
        return 0;
    double share = share_of(proportion);
    return (double)proportion.trials * (share * log(share) + (1 - share) * log(1 - share));
}

/* One share of hits before a cut, and a lower one after it. A cut is the number of trials before
 * it. */
struct step {
    double gain; /* in log-likelihood, over one share for all; 0 if there is no step down */
    double height;
    size_t first_plausible_cut;
    size_t last_plausible_cut;
};

static struct step step_at(struct proportion whole, struct proportion before)
{
    struct proportion after = rest_of(whole, before);
    double height = share_of(before) - share_of(after);
    if (height <= 0)
        return (struct step){0};
    return (struct step){
        .gain = log_likelihood(before) + log_likelihood(after) - log_likelihood(whole),
        .height = height,
    };
}

/* The best step, with the span of the cuts that gain more than `least_gain`. */
static struct step scan_cuts(const struct trial *trials, size_t count, double least_gain)
{
    struct proportion whole = count_hits(trials, count);
    struct proportion before = {0};
    struct step best = {0};
    for (size_t cut = 1; cut < count; cut++) {
        add_trial(&before, trials[cut - 1].is_hit);
        if (trials[cut].position == trials[cut - 1].position)
            continue;
        struct step step = step_at(whole, before);
        if (step.gain > best.gain) {
            best.gain = step.gain;
            best.height = step.height;
        }
        if (step.gain <= least_gain)
            continue;
        if (best.first_plausible_cut == 0)
            best.first_plausible_cut = cut;
        best.last_plausible_cut = cut;
    }
    return best;
}

static struct step fit_step(const struct trial *trials, size_t count)
{
    double best_gain = scan_cuts(trials, count, INFINITY).gain;
    return scan_cuts(trials, count, best_gain - PLAUSIBLE_LOSS);
}

static bool counts_beside(struct step step, struct step main_step)
{
    return step.gain >= REAL_GAIN && step.height >= LESSER_STEP_SHARE * main_step.height;
}

/* A gradual fall shows as further steps on either side of the main one, and the span takes them in.
 */
struct rate_drop rate_drop_locate(const struct trial *trials, size_t count)
{
    struct step main_step = fit_step(trials, count);
    size_t from = main_step.first_plausible_cut;
    size_t to = main_step.last_plausible_cut;
    for (struct step step = fit_step(trials, from); counts_beside(step, main_step);
         step = fit_step(trials, from))
        from = step.first_plausible_cut;
    for (struct step step = fit_step(trials + to, count - to); counts_beside(step, main_step);
         step = fit_step(trials + to, count - to))
        to += step.last_plausible_cut;
    return (struct rate_drop){
        .last_before = trials[from - 1].position,
        .first_after = trials[to].position,
        .before = count_hits(trials, from),
        .after = count_hits(trials + to, count - to),
    };
}
