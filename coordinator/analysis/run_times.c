#include "coordinator/analysis/run_times.h"

#include "coordinator/analysis/rollup_builder.h"

enum {
    MOST_RECORDS_READ = 20000
};

static bool read_saved_rollup(struct encoded_rollup *encoded, sqlite3 *database, int64_t id)
{
    struct error unused;
    struct rollups *rollups = rollups_new(database, ROLLUP_VERSION, &unused);
    bool is_read = rollups && rollups_read(rollups, id, NO_ROLLUP_METRIC, encoded, &unused);
    rollups_free(rollups);
    return is_read && encoded->counts.length > 0;
}

/* Its span leaves out the run's start, which spares the verdict. */
static bool build_small_rollup(struct encoded_rollup *encoded, sqlite3 *database,
                               const struct stored_run *run)
{
    struct error unused;
    struct rollup_scope scope = {.span = {run->origin_us + 1, INT64_MAX}};
    return run->measured <= MOST_RECORDS_READ &&
           rollup_build(encoded, database, run, scope, &unused) != ROLLUP_FAILED;
}

static bool has_part_in(const struct rollup *rollup, const struct time_filter *filter)
{
    for (size_t i = 0; i < rollup->parts->len; i++) {
        struct window due = rollup_part_at(rollup, i)->due;
        if (time_filter_overlaps(filter, due.from_us, due.to_us))
            return true;
    }
    return false;
}

bool run_times_pass(const struct time_filter *filter, sqlite3 *database,
                    const struct stored_run *run)
{
    if (time_filter_overlaps(filter, run->origin_us, run->origin_us + 1) ||
        stored_run_has_steps(run) || stored_run_state_is_live(run->state))
        return true;
    struct encoded_rollup encoded = {0};
    struct rollup rollup;
    rollup_init(&rollup);
    bool is_known = (read_saved_rollup(&encoded, database, run->id) ||
                     build_small_rollup(&encoded, database, run)) &&
                    rollup_decode(&rollup, &encoded, NULL);
    bool passes = !is_known || has_part_in(&rollup, filter);
    rollup_fini(&rollup);
    encoded_rollup_fini(&encoded);
    return passes;
}
