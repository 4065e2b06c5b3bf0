#include "coordinator/run/partition.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/plan/features.h"
#include "common/plan/sequence.h"
#include "common/text.h"

struct regions {
    const char *names[MAX_REGIONS];
    struct share weighting;     /* only its weights and their count are set */
    int64_t users[MAX_REGIONS]; /* each one's part of the concurrency, or 0 if there is none */
};

static int64_t count_in_region(const char *region, const struct candidate *candidates, size_t count)
{
    int64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += text_equals(candidates[i].region, region);
    return found;
}

static void add_region(struct regions *regions, const char *name, int64_t weight)
{
    regions->names[regions->weighting.region_count] = name;
    regions->weighting.weights[regions->weighting.region_count++] = weight;
}

static bool has_region(const struct regions *regions, const char *name)
{
    for (size_t i = 0; i < regions->weighting.region_count; i++) {
        if (text_equals(regions->names[i], name))
            return true;
    }
    return false;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool list_regions(struct regions *regions, const struct spec *spec,
                         const struct candidate *candidates, size_t count, struct error *error)
{
    const char *name = NULL;
    json_t *weight = NULL;
    json_object_foreach (spec->regions, name, weight)
        add_region(regions, name, spec->per_region ? 1 : json_integer_value(weight));
    if (spec->regions)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (has_region(regions, candidates[i].region))
            continue;
        if (regions->weighting.region_count == MAX_REGIONS)
            return FAIL(error, "the fleet has more than the limit of %d regions", MAX_REGIONS);
        add_region(regions, candidates[i].region, 1);
    }
    /* So that the shares do not depend on which agent dialled first. */
    qsort(regions->names, regions->weighting.region_count, sizeof *regions->names, compare_names);
    return true;
}

/* A closed loop's most users; an open loop's tightest cap, or 0 if it has none. */
static int64_t concurrency_to_divide(const struct plan *plan)
{
    if (!plan->open_loop)
        return plan_peak_concurrency(plan);
    int64_t tightest = 0;
    for (size_t i = 0; i < plan->stage_count; i++) {
        int64_t cap = plan->stages[i].concurrency;
        if (cap > 0 && (tightest == 0 || cap < tightest))
            tightest = cap;
    }
    return tightest;
}

static bool divide_users(struct regions *regions, const struct plan *plan, struct error *error)
{
    int64_t concurrency = concurrency_to_divide(plan);
    struct round_robin round_robin = {.share = &regions->weighting};
    for (int64_t user = 0; user < concurrency; user++)
        regions->users[round_robin_next_region(&round_robin)]++;
    for (size_t i = 0; concurrency > 0 && i < regions->weighting.region_count; i++) {
        if (regions->users[i] == 0)
            return FAIL(error,
                        "region %s gets a share of zero from a concurrency of %lld; raise "
                        "it, or give it to each region with `per: region` (--per region)",
                        regions->names[i], (long long)concurrency);
    }
    return true;
}

/* Fails if some region would get no request. */
static bool check_arrivals(const struct regions *regions, const struct plan *plan,
                           struct error *error)
{
    bool has_request[MAX_REGIONS] = {0};
    size_t regions_left = regions->weighting.region_count;
    struct round_robin round_robin = {.share = &regions->weighting};
    struct sequence sequence;
    struct arrival arrival;
    sequence_init(&sequence, plan, false);
    while (regions_left > 0 && sequence_next(&sequence, &arrival)) {
        size_t region = round_robin_next_region(&round_robin);
        regions_left -= !has_request[region];
        has_request[region] = true;
    }
    for (size_t i = 0; i < regions->weighting.region_count; i++) {
        if (!has_request[i])
            return FAIL(error,
                        "region %s gets a share of zero from the plan's %lld requests; ask for "
                        "more, or give them to each region with `per: region` (--per region)",
                        regions->names[i], (long long)sequence.next.first_request);
    }
    return true;
}

static void assign_shares(const struct regions *regions, size_t region, const struct spec *spec,
                          bool open_loop, struct candidate *candidates, size_t count)
{
    int64_t present = count_in_region(regions->names[region], candidates, count);
    int64_t users = regions->users[region];
    struct share share = regions->weighting;
    share.region = region;
    share.agents = users > 0 ? least(present, users) : present;
    share.senders = open_loop ? share.agents : users;
    for (size_t i = 0; i < count && share.rank < share.agents; i++) {
        if (!text_equals(candidates[i].region, regions->names[region]))
            continue;
        share.token_budget = spec->limits.tokens * share_fraction(&share);
        share.cost_budget = spec->limits.cost * share_fraction(&share);
        candidates[i].takes_part = true;
        candidates[i].share = share;
        share.rank++;
    }
}

bool partition_make(const struct spec *spec, struct candidate *candidates, size_t count,
                    struct plan *plan, struct error *error)
{
    struct regions regions = {0};
    *plan = (struct plan){0};
    if (!list_regions(&regions, spec, candidates, count, error))
        return false;
    json_t *document = spec_plan_for(spec, regions.weighting.region_count);
    bool valid = plan_init(plan, document, error) && plan_attach(plan, spec->attachment, error) &&
                 divide_users(&regions, plan, error) && check_arrivals(&regions, plan, error);
    json_decref(document);
    if (valid)
        plan_write_needs(plan, PLAN_FEATURES);
    for (size_t region = 0; valid && region < regions.weighting.region_count; region++)
        assign_shares(&regions, region, spec, plan->open_loop, candidates, count);
    return valid;
}

bool partition_preview(const struct spec *spec, size_t count, struct candidate *candidates,
                       struct plan *plan, struct error *error)
{
    struct spec imagined = *spec;
    imagined.regions = spec->regions ? json_incref(spec->regions) : json_object();
    for (size_t i = 0; !spec->regions && i < count && i < MAX_REGIONS; i++)
        field_set_integer(imagined.regions, label_count((double)i).text, 1);
    const char *region = NULL;
    json_t *weight = NULL;
    size_t found = 0;
    json_object_foreach (imagined.regions, region, weight)
        candidates[found++] = (struct candidate){.region = region};
    bool valid = partition_make(&imagined, candidates, found, plan, error);
    for (size_t i = 0; !spec->regions && i < found; i++)
        candidates[i].region = "";
    json_decref(imagined.regions);
    return valid;
}
