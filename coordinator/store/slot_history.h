/* coordinator/store/slot_history.h: reads one page of a schedule's slots, each with what the store
 * has saved of its run. The cost does not grow with the number of slots or runs. */
#pragma once

#include "coordinator/store/schedules.h"

enum slot_state {
    SLOT_WAITING, /* for agents, or behind another run */
    SLOT_RUNNING, /* its run is in progress, or is being judged */
    SLOT_RAN,
    SLOT_SKIPPED,
};

struct stored_slot {
    int64_t slot_us;
    enum slot_state state;
    bool is_by_hand;
    int64_t count;         /* as in struct skipped_slot */
    const char *skip_text; /* NULL unless it was skipped */
    enum slot_slo slo;
    int64_t run_id; /* 0 if it has no run: it was skipped, still waits, or its run was pruned */
    const char *run_status;   /* of its run's verdict; NULL if none is saved */
    bool all_agents_finished; /* if not, only the stored run can say whether it is complete */
};

struct slot_history {
    json_t *rows; /* owns the strings */

    int64_t total_runs;
    int64_t total_skips;
    struct stored_slot *slots; /* the newest, oldest first */
    size_t slot_count;
    bool has_older;
};

struct slot_page {
    int64_t before_us; /* INT64_MAX for the newest */
    int64_t most_slots;
};

/* Call slot_history_fini whether or not it succeeds. */
bool slot_history_read(struct slot_history *history, sqlite3 *database, const char *name,
                       struct slot_page page, struct error *error);
void slot_history_fini(struct slot_history *history);
