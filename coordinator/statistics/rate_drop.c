#include "coordinator/statistics/rate_drop.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/random.h"

/* Over all the tests of one set of trials together. */
static const double FALSE_ALARM_CHANCE = 0.002;

/* A cut whose log-likelihood is within this of the best one's is plausible too. */
static const double PLAUSIBLE_LOSS = 6;

/* A further step counts if it is this share of the main one's height, and gains enough
 * log-likelihood. One that is near needs less, since a gradual fall is likelier than a second one.
 */
static const double LESSER_STEP_SHARE = 0.15;
static const double NEAR_FACTOR = 2;
static const double NEAR_GAIN = 1.5;
static const double FAR_GAIN = 8;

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
    if (2 * proportion_share(evidence->all[AFTER]) > proportion_share(evidence->all[BEFORE]))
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
    double share = proportion_share(proportion);
    return (double)proportion.trials * (share * log(share) + (1 - share) * log(1 - share));
}

/* One share of hits before a cut, and a lower one after it. */
struct step {
    size_t cut;  /* the number of trials before it */
    double gain; /* in log-likelihood, over one share for all */
    double height;
};

/* A struct step for each cut between `from` and `to` at which the share falls. */
static GArray *list_steps(const struct trial *trials, size_t from, size_t to)
{
    GArray *steps = g_array_new(false, false, sizeof(struct step));
    struct proportion whole = count_hits(trials + from, to - from);
    struct proportion before = {0};
    for (size_t cut = from + 1; cut < to; cut++) {
        add_trial(&before, trials[cut - 1].is_hit);
        struct proportion after = rest_of(whole, before);
        struct step step = {
            .cut = cut,
            .gain = log_likelihood(before) + log_likelihood(after) - log_likelihood(whole),
            .height = proportion_share(before) - proportion_share(after),
        };
        if (step.height > 0 && trials[cut].position != trials[cut - 1].position)
            g_array_append_val(steps, step);
    }
    return steps;
}

/* The cuts between which the share falls. */
struct fall {
    size_t from;
    size_t to;
    double height; /* of its main step */
};

static struct fall fit_main_step(const struct trial *trials, size_t count)
{
    GArray *steps = list_steps(trials, 0, count);
    struct step best = {0};
    for (guint i = 0; i < steps->len; i++) {
        if (g_array_index(steps, struct step, i).gain > best.gain)
            best = g_array_index(steps, struct step, i);
    }
    struct fall fall = {best.cut, best.cut, best.height};
    for (guint i = 0; i < steps->len; i++) {
        struct step step = g_array_index(steps, struct step, i);
        if (step.gain <= best.gain - PLAUSIBLE_LOSS)
            continue;
        fall.from = MIN(fall.from, step.cut);
        fall.to = MAX(fall.to, step.cut);
    }
    g_array_unref(steps);
    return fall;
}

/* Takes in the best further step on that side. False if there is none. */
static bool widen(struct fall *fall, enum side side, const struct trial *trials, size_t count)
{
    size_t *end = side == BEFORE ? &fall->from : &fall->to;
    GArray *steps = side == BEFORE ? list_steps(trials, 0, *end) : list_steps(trials, *end, count);
    struct step best = {0};
    for (guint i = 0; i < steps->len; i++) {
        struct step step = g_array_index(steps, struct step, i);
        double shorter = trials[MIN(step.cut, *end) - (side == BEFORE)].position;
        double longer = trials[MAX(step.cut, *end) - (side == BEFORE)].position;
        double least_gain = longer <= NEAR_FACTOR * shorter ? NEAR_GAIN : FAR_GAIN;
        if (step.gain >= fmax(least_gain, best.gain) &&
            step.height >= LESSER_STEP_SHARE * fall->height)
            best = step;
    }
    g_array_unref(steps);
    if (best.cut > 0)
        *end = best.cut;
    return best.cut > 0;
}

struct rate_drop rate_drop_locate(const struct trial *trials, size_t count)
{
    struct fall fall = fit_main_step(trials, count);
    while (widen(&fall, BEFORE, trials, count) || widen(&fall, AFTER, trials, count))
        continue;
    return (struct rate_drop){
        .last_before = trials[fall.from - 1].position,
        .first_after = trials[fall.to].position,
        .before = count_hits(trials, fall.from),
        .after = count_hits(trials + fall.to, count - fall.to),
    };
}
