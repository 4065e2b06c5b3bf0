/* coordinator/run/quorum.h: decides whether a run has the agents that it needs, should wait for
 * more, or should give up.
 *
 * No I/O: the caller asks again and again, with the current counts and monotonic time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/label.h"
#include "common/reason.h"

/* Time for every agent that is alive to dial once more. */
#define DIALLING_ROUND_NS (3 * SECOND_NS)

/* Of the agents that are connected. roster_count_agents says when one is free to take a run. */
struct agent_counts {
    size_t free_anywhere;
    size_t free_in_regions;     /* in the run's regions */
    size_t unready_in_regions;  /* in the run's regions, and not free yet */
    const char *missing_region; /* one that the spec names and that has no free agent, or NULL */
    size_t busy_in_regions;     /* of the unready: those that have no room for another run */
    bool expects_a_region;      /* one that has no free agent, and should have one soon */
};

struct quorum {
    size_t wanted;               /* agents; 0 for all that there are */
    bool is_standing_fleet;      /* as under `serve`, whose agents have had time to dial in */
    bool allows_missing_regions; /* as in a scheduled run */
    int64_t patience_ns;         /* how long such a run waits for a region that it expects */
    int64_t began_ns;
    int64_t deadline_ns;

    int64_t enough_since_ns; /* since when there have been enough agents; start with 0 */
    bool was_short;          /* start with false */
};

enum quorum_status {
    QUORUM_MET,
    QUORUM_SETTLING, /* there are enough, and others get one round of dialling to join them */
    QUORUM_SHORT,    /* an agent or a region is lacking, and may still come */
    QUORUM_FAILED,
};

/* With QUORUM_SHORT and QUORUM_FAILED, `shortfall` says what is lacking; otherwise it is empty. */
enum quorum_status quorum_check(struct quorum *quorum, struct agent_counts counts, int64_t now_ns,
                                struct reason *shortfall);

/* How long it has waited, in whole seconds, for a message. */
struct label quorum_waited(const struct quorum *quorum, int64_t now_ns);
