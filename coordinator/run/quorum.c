#include "coordinator/run/quorum.h"
#include "common/label.h"

struct label quorum_waited(const struct quorum *quorum, int64_t now_ns)
{
    return label_duration((now_ns - quorum->began_ns) / SECOND_NS * SECOND_NS);
}

static void describe_lack(const struct quorum *quorum, struct agent_counts counts, int64_t now_ns,
                          struct error *lack)
{
    error_set(lack, "%zu of %zu agents were there after %s", counts.idle_agents,
              quorum->wanted ? quorum->wanted : counts.idle_agents + 1,
              quorum_waited(quorum, now_ns).text);
    if (counts.missing_region)
        error_set(lack, "%s, and none in region %s, which the spec names", lack->text,
                  counts.missing_region);
}

static bool may_expect_more(const struct quorum *quorum, struct agent_counts counts)
{
    if (counts.missing_region)
        return true;
    return quorum->fleet_stands ? counts.unready_agents > 0 : quorum->wanted == 0;
}

enum quorum_status quorum_check(struct quorum *quorum, struct agent_counts counts, int64_t now_ns,
                                struct error *lack)
{
    bool has_count = counts.idle_agents > 0 && counts.idle_agents >= quorum->wanted;
    bool has_regions =
        quorum->takes_those_present ? counts.usable_agents > 0 : !counts.missing_region;
    /* When all of a stated number have dialled in, a region that is missing will not come. */
    bool has_all = has_count && (has_regions || (quorum->wanted > 0 && !quorum->fleet_stands));
    if (!has_all)
        quorum->enough_since_ns = 0;
    else if (!quorum->enough_since_ns)
        quorum->enough_since_ns = now_ns;
    bool is_time_up = now_ns >= quorum->deadline_ns ||
                      (has_all && now_ns - quorum->enough_since_ns >= DIALLING_ROUND_NS);
    describe_lack(quorum, counts, now_ns, lack);
    if (has_count && has_regions)
        return is_time_up || !may_expect_more(quorum, counts) ? QUORUM_MET : QUORUM_SETTLING;
    return is_time_up ? QUORUM_FAILED : QUORUM_SHORT;
}
