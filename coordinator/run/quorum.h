/* coordinator/run/quorum.h: whether a run's agents are there, or are worth waiting for.
 *
 * No I/O: the caller asks again and again, with monotonic time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/input/quantity.h"

/* Time for every agent that is alive to dial once more. */
#define DIALLING_ROUND_NS (3 * SECOND_NS)

struct muster {
    size_t idle_agents;    /* that can take the run, in whichever region */
    size_t usable_agents;  /* of those, in the run's regions */
    size_t unready_agents; /* in its regions, that cannot take it yet */
    const char *missing_region;
};

struct gathering {
    size_t wanted;            /* 0 for all that there are */
    bool fleet_stands;        /* agents have had their time to dial in */
    bool takes_those_present; /* a missing region does not hold it up */
    int64_t began_ns;
    int64_t deadline_ns;

    int64_t enough_since_ns; /* start with 0 */
};

enum gathering_verdict {
    GATHERING_GOES,
    GATHERING_SETTLES,  /* a moment more, for stragglers */
    GATHERING_IS_SHORT, /* of agents, for now */
    GATHERING_FAILS,
};

/* `lack` says what is missing, if anything is. */
enum gathering_verdict gathering_judge(struct gathering *gathering, struct muster muster,
                                       int64_t now_ns, struct error *lack);

/* In whole seconds, for a message. */
struct label gathering_waited(const struct gathering *gathering, int64_t now_ns);
