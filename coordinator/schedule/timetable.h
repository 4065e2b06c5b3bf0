/* coordinator/schedule/timetable.h: the `schedule` section of a spec: when its slots are, and what
 * its runs may spend.
 *
 * A slot is one time at which a run is due. Times are Unix microseconds, and the caller supplies
 * them. */
#pragma once

#include "coordinator/spec/document.h"
#include "coordinator/time/zone.h"

#define NO_SLOT INT64_MAX

struct timetable;

struct schedule_rules {
    int64_t deadline_us; /* how late a slot's run may still start */
    double token_budget; /* over all its runs; 0 for none */
    double cost_budget;
};

/* Reads the document's `schedule`, which must be there. Times such as `until: 7d` count from
 * `added_at_us`. */
struct timetable *timetable_new(struct document *document, int64_t added_at_us,
                                struct error *error);
void timetable_free(struct timetable *timetable); /* accepts NULL */

const struct schedule_rules *timetable_rules(const struct timetable *timetable);
const struct zone *timetable_zone(const struct timetable *timetable);

/* In words, such as "every 15m" or "0 9 * * mon-fri in Europe/Madrid, until 2026-03-01 ...". */
const char *timetable_text(const struct timetable *timetable);

/* The first slot that is strictly later, or NO_SLOT. */
int64_t timetable_next(const struct timetable *timetable, int64_t after_us);

/* The slot's time plus its jitter. The jitter is always the same for a name and a slot, and never
 * reaches the next slot. */
int64_t timetable_start_of(const struct timetable *timetable, const char *name, int64_t slot_us);

/* The mean number of slots in a day, ignoring `until`; 0 for a one-off run. */
double timetable_slots_per_day(const struct timetable *timetable);
