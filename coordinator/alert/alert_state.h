/* coordinator/alert/alert_state.h: when does one target in one region alert, and when does it stop?
 *
 * It fails after `after` runs in a row that are not ok, and fires once enough regions fail. Only
 * `clear_after` ok runs in a row resolve it. No I/O and no allocation: the caller owns the struct,
 * which starts zeroed, and supplies Unix time.
 *
 * For each run, call alert_state_observe for every region, and then alert_state_decide. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/spec/spec.h"

struct alert_state {
    enum verdict_status status; /* in the latest run */
    int64_t since_us;           /* when it took that status */
    int64_t last_ok_us;         /* 0 if it was never ok */

    int64_t runs_in_status; /* these two count runs in a row */
    int64_t runs_not_ok;
    bool is_failing; /* it has met `after`, and not `clear_after` since */

    bool is_firing;
    int64_t fired_at_us;             /* these two keep their values after it stops firing */
    enum verdict_status told_status; /* what the last message about it said */
};

enum alert_event {
    ALERT_NO_EVENT,
    ALERT_CLOSED,   /* it fired, and is no longer watched; that is no recovery */
    ALERT_RESOLVED, /* it is ok again */
    ALERT_REMINDER, /* it still fires */
    ALERT_CHANGED,  /* it still fires, with another status */
    ALERT_FIRED,
};

void alert_state_observe(struct alert_state *state, const struct alert_rules *rules,
                         enum verdict_status status, int64_t now_us);

/* Whether it is one of the regions that `alerts.regions` counts. */
bool alert_state_agrees(const struct alert_state *state);

/* `may_fire` says whether enough regions agree; one that fires already goes on without them.
 *
 * A new status is told once it has held for `after` runs. From `down` to `missed` is not told, so a
 * target that flaps between the two makes one message. */
enum alert_event alert_state_decide(struct alert_state *state, const struct alert_rules *rules,
                                    bool may_fire, int64_t now_us);

/* Stops it firing, and starts its counts again. */
enum alert_event alert_state_close(struct alert_state *state);
