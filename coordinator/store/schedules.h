/* coordinator/store/schedules.h: schedules and their slots in the store.
 *
 * A slot's row is written before its run's, so no slot fires twice. It is settled once what came of
 * it is counted. Each change is whole or not at all, and a failure is logged. */
#pragma once

#include "coordinator/schedule/schedule.h"
#include "coordinator/store/writer_thread.h"

/* Before the loop runs. Each row of `schedules` has its "source", "last_slot_us", and the
 * "open_slot_us" and "open_run_key" of a slot that has a run and is not settled. A slot whose run
 * never began is forgotten if it is the last, so that it can be caught up, and else skipped. */
json_t *schedules_load(sqlite3 *database, struct error *error);

/* Adds "runs", "skips" and the newest "slots" to what schedule_describe gave. */
bool schedules_describe(sqlite3 *database, json_t *schedule, int64_t most_slots,
                        struct error *error);

void schedules_add(struct writer *writer, const struct schedule *schedule, json_t *source);
void schedules_remove(struct writer *writer, const char *name);

/* Takes over `slots`, an array of [due time, how many slots the row stands for, reason]. */
void schedules_skip(struct writer *writer, const struct schedule *schedule, json_t *slots);

void schedules_open_slot(struct writer *writer, const char *name, int64_t slot_us,
                         const char *run_key);

struct settlement {
    int64_t slot_us;
    const char *skipped; /* why it had no run after all, or NULL */
    bool has_verdict;
    const char *untold; /* a message for the webhook, or NULL */
};

void schedules_settle(struct writer *writer, const struct schedule *schedule,
                      struct settlement settlement);
void schedules_note_told(struct writer *writer, const char *message);
