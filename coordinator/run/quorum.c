#include "coordinator/run/quorum.h"

struct label gathering_waited(const struct gathering *gathering, int64_t now_ns)
{
    return label_duration((now_ns - gathering->began_ns) / SECOND_NS * SECOND_NS);
}

static void describe_lack(const struct gathering *gathering, struct muster muster, int64_t now_ns,
                          struct error *lack)
{
    error_set(lack, "%zu of %zu agents were there after %s", muster.idle_agents,
              gathering->wanted ? gathering->wanted : muster.idle_agents + 1,
              gathering_waited(gathering, now_ns).text);
    if (muster.missing_region)
        error_set(lack, "%s, and none in region %s, which the spec names", lack->text,
                  muster.missing_region);
}

static bool may_expect_more(const struct gathering *gathering, struct muster muster)
{
    if (muster.missing_region)
        return true;
    return gathering->fleet_stands ? muster.unready_agents > 0 : gathering->wanted == 0;
}

enum gathering_verdict gathering_judge(struct gathering *gathering, struct muster muster,
                                       int64_t now_ns, struct error *lack)
{
    bool has_count = muster.idle_agents > 0 && muster.idle_agents >= gathering->wanted;
    bool has_regions =
        gathering->takes_those_present ? muster.usable_agents > 0 : !muster.missing_region;
    /* When all of a stated number have dialled in, a region that is missing will not come. */
    bool has_all =
        has_count && (has_regions || (gathering->wanted > 0 && !gathering->fleet_stands));
    if (!has_all)
        gathering->enough_since_ns = 0;
    else if (!gathering->enough_since_ns)
        gathering->enough_since_ns = now_ns;
    bool is_time_up = now_ns >= gathering->deadline_ns ||
                      (has_all && now_ns - gathering->enough_since_ns >= DIALLING_ROUND_NS);
    describe_lack(gathering, muster, now_ns, lack);
    if (has_count && has_regions)
        return is_time_up || !may_expect_more(gathering, muster) ? GATHERING_GOES
                                                                 : GATHERING_SETTLES;
    return is_time_up ? GATHERING_FAILS : GATHERING_IS_SHORT;
}
