/* coordinator/store/schedules.h: schedules and their slots in the store.
 *
 * A slot is one time at which a schedule is due. Its row is written before its run's, so no slot
 * fires twice, and it stays open until its result is recorded. The functions that take a writer
 * work in the background: each makes its whole change or none of it, and logs a failure. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "coordinator/store/writer_thread.h"

/* The part of a schedule that is saved again whenever one of its slots is closed or skipped. */
struct schedule_row {
    const char *name;
    bool is_from_file;
    int64_t added_at_us;
    double spent_tokens;
    double spent_cost;
    double tokens_per_run;
    double cost_per_run;
    bool is_spent;
    bool misses_slo;
    int64_t paused_at_us;
    int64_t paused_until_us;
};

struct stored_schedule {
    json_t *columns; /* owns the strings and the source */

    struct schedule_row row;
    json_t *source;       /* as given to schedules_add */
    int64_t last_slot_us; /* 0 if it has had no slot */
    int64_t open_slot_us;
    const char *open_run_key; /* empty if no slot is open */
};

/* Why a slot had no run. */
enum skip_reason {
    SKIP_NONE,
    SKIP_SERVE_NOT_RUNNING,
    SKIP_SERVE_STALLED,
    SKIP_SERVE_STOPPED,
    SKIP_PREVIOUS_RUN_GOING,
    SKIP_PREVIOUS_RUN_WAITING,
    SKIP_BUDGET_SPENT,
    SKIP_PAUSED,

    /* These have no fixed text, and come with a detail. */
    SKIP_SCHEDULE_BROKEN,
    SKIP_RUN_NOT_STARTED,
};

struct skip {
    enum skip_reason reason;
    const char *detail; /* borrowed; NULL if the reason has a fixed text */
};

/* What is stored and shown for it; NULL for SKIP_NONE. */
const char *skip_text(struct skip skip);

struct skipped_slot {
    int64_t slot_us;
    int64_t count; /* of the slots that it stands for, of which it is the latest */
    struct skip skip;
};

enum slot_slo {
    SLOT_SLO_UNKNOWN,
    SLOT_SLO_MET,
    SLOT_SLO_MISSED,
};

struct slot_result {
    int64_t slot_us;
    struct skip skip; /* why it had no run after all; zeroed if it had one */
    enum slot_slo slo;
};

/* Every struct stored_schedule, in order of name; NULL on failure. Free it with g_ptr_array_unref.
 *
 * It is for the start of `serve`, and first deals with the open slots whose run never began. Such a
 * slot is forgotten if it is its schedule's last, so that it can fire again, and else skipped. */
GPtrArray *schedules_load(sqlite3 *database, struct error *error);

/* The same list, with no change to the store. */
GPtrArray *schedules_read(sqlite3 *database, struct error *error);

/* Borrowed from the result of schedules_load; NULL if none has that name. */
const struct stored_schedule *schedules_find(const GPtrArray *schedules, const char *name);

/* Replaces any schedule of that name, but keeps its slots. The writer reads `source` later, so it
 * must not change any more. */
void schedules_add(struct writer *writer, struct schedule_row row, json_t *source);

void schedules_save(struct writer *writer, struct schedule_row row);

/* Its slots go too. */
void schedules_remove(struct writer *writer, const char *name);

/* `slots` holds struct skipped_slot. */
void schedules_skip_slots(struct writer *writer, struct schedule_row row, const GArray *slots);

void schedules_open_slot(struct writer *writer, const char *name, int64_t slot_us,
                         const char *run_key, bool is_by_hand);
void schedules_close_slot(struct writer *writer, struct schedule_row row,
                          struct slot_result result);
