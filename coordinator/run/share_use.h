/* coordinator/run/share_use.h: what one participant is known to have done with its share, and so
 * whether and where another agent may take that share over.
 *
 * A share is handed on only if its last owner has provably stopped, if the successor can avoid
 * every request that was sent, and if what is left of the budget is known. No I/O. */
#pragma once

#include "common/plan/takeover.h"
#include "common/wire/batch.h"
#include "coordinator/run/roster.h"

/* A zeroed struct is that of a participant that has done nothing. */
struct share_use {
    bool has_stopped; /* it reported its end, or its process is dead and its spool delivered */

    /* The most that it has spent, by its latest batch; that is final once it has stopped. */
    bool has_reported_spending;
    double most_tokens;
    double most_cost;

    struct sequence_positions positions; /* from its end, if it gave any */
    bool has_measured;
    int64_t measuring_start_ns; /* when its first request after the warm-up was due */
};

void share_use_add_batch(struct share_use *use, const struct batch *batch);

/* A participant that has left its share, and what is known of it. */
struct vacancy {
    const struct plan *plan;
    const struct run_state *run;
    const struct participant *participant;
    const struct participant_state *state;
    const struct share_use *use;
};

enum takeover_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_LEASE, /* it may still be sending; this passes with time */
    OBSTACLE_POSITION_UNKNOWN,
    OBSTACLE_SPENDING_UNKNOWN,
    OBSTACLE_NOTHING_LEFT, /* of the time or the budget */
};

enum takeover_obstacle vacancy_find_obstacle(const struct vacancy *vacancy, int64_t now_ns);

/* For people; NULL for an obstacle that needs no explaining. */
const char *takeover_obstacle_text(enum takeover_obstacle obstacle);

/* For a vacancy with no obstacle: sets the successor's share, takeover and source. `number`
 * must be above that of any earlier takeover in the run. */
void vacancy_hand_over(const struct vacancy *vacancy, struct participant *successor, int64_t number,
                       int64_t now_ns);
