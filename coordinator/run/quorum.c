#include "coordinator/run/quorum.h"

struct label quorum_waited(const struct quorum *quorum, int64_t now_ns)
{
    return label_duration((now_ns - quorum->began_ns) / SECOND_NS * SECOND_NS);
}

static void describe_shortfall(const struct quorum *quorum, struct agent_counts counts,
                               int64_t now_ns, struct reason *shortfall)
{
    size_t wanted = quorum->wanted ? quorum->wanted : counts.free_anywhere + 1;
    reason_set(shortfall, "%zu of %zu agents were there after %s", counts.free_anywhere, wanted,
               quorum_waited(quorum, now_ns).text);
    if (counts.missing_region)
        reason_set(shortfall, "%s, and none in region %s, which the spec names", shortfall->text,
                   counts.missing_region);
    if (counts.busy_in_regions > 0)
        reason_set(shortfall, "%s; %zu more had no room for another run", shortfall->text,
                   counts.busy_in_regions);
}

static bool may_expect_more(const struct quorum *quorum, struct agent_counts counts)
{
    if (counts.missing_region && !quorum->allows_missing_regions)
        return true;
    /* After an outage of the whole fleet, the others come back with the first. */
    if (quorum->was_short && quorum->allows_missing_regions)
        return true;
    return quorum->is_standing_fleet ? counts.unready_in_regions > 0 : quorum->wanted == 0;
}

/* Whether there have been enough agents for a whole round of dialling. */
static bool has_settled(struct quorum *quorum, bool has_enough, int64_t now_ns)
{
    if (!has_enough) {
        quorum->enough_since_ns = 0;
        return false;
    }
    if (!quorum->enough_since_ns)
        quorum->enough_since_ns = now_ns;
    return now_ns - quorum->enough_since_ns >= DIALLING_ROUND_NS;
}

enum quorum_status quorum_check(struct quorum *quorum, struct agent_counts counts, int64_t now_ns,
                                struct reason *shortfall)
{
    bool has_count = counts.free_anywhere > 0 && counts.free_anywhere >= quorum->wanted;
    bool has_regions =
        quorum->allows_missing_regions ? counts.free_in_regions > 0 : !counts.missing_region;
    /* When all of a stated number have dialled in, a region that is missing will not come. */
    bool count_is_final = quorum->wanted > 0 && !quorum->is_standing_fleet;
    bool is_time_up = has_settled(quorum, has_count && (has_regions || count_is_final), now_ns) ||
                      now_ns >= quorum->deadline_ns;

    if (has_count && has_regions) {
        *shortfall = (struct reason){0};
        if (quorum->allows_missing_regions && counts.expects_a_region &&
            now_ns < least(quorum->began_ns + quorum->patience_ns, quorum->deadline_ns))
            return QUORUM_SETTLING;
        return is_time_up || !may_expect_more(quorum, counts) ? QUORUM_MET : QUORUM_SETTLING;
    }
    quorum->was_short = true;
    describe_shortfall(quorum, counts, now_ns, shortfall);
    return is_time_up ? QUORUM_FAILED : QUORUM_SHORT;
}
