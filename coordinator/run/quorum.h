/* coordinator/run/quorum.h: whether a run's agents are there, or are worth waiting for.
 *
 * No I/O: the caller asks again and again, with monotonic time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/label.h"

/* Time for every agent that is alive to dial once more. */
#define DIALLING_ROUND_NS (3 * SECOND_NS)

struct agent_counts {
    size_t idle_agents;    /* that can take the run, in whichever region */
    size_t usable_agents;  /* of those, in the run's regions */
    size_t unready_agents; /* in its regions, that cannot take it yet */
    const char *missing_region;
};

struct quorum {
    size_t wanted;            /* 0 for all that there are */
    bool fleet_stands;        /* agents have had their time to dial in */
    bool takes_those_present; /* a missing region does not hold it up */
    int64_t began_ns;
    int64_t deadline_ns;

    int64_t enough_since_ns; /* start with 0 */
};

enum quorum_status {
    QUORUM_MET,
    QUORUM_SETTLING, /* a moment more, for stragglers */
    QUORUM_SHORT,    /* of agents, for now */
    QUORUM_FAILED,
};

/* `lack` says what is missing, if anything is. */
enum quorum_status quorum_check(struct quorum *quorum, struct agent_counts counts, int64_t now_ns,
                                struct error *lack);

/* In whole seconds, for a message. */
struct label quorum_waited(const struct quorum *quorum, int64_t now_ns);
