#include "coordinator/serve/recovery.h"

#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/store/run_rows.h"
#include "coordinator/store/schedules.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

static bool load_file(const struct recovery *recovery, const char *path, const json_t *rows,
                      struct error *error)
{
    json_t *source = NULL;
    struct schedule *schedule =
        schedule_from_file(path, recovery->key_policy, rows, &source, error);
    const json_t *row = schedule ? fields_find(rows, "name", schedule->name) : NULL;
    bool valid = schedule != NULL;
    if (valid && scheduler_find(recovery->scheduler, schedule->name))
        valid = FAIL(error, "%s: another file has a schedule named %s too", path, schedule->name);
    if (valid && row && !field_integer(row, "is_from_file"))
        valid = FAIL(error,
                     "%s: a schedule named %s was added by a client; remove that one first, or "
                     "give this another name",
                     path, schedule->name);
    if (valid) {
        log_line("%s: %s%s", schedule->name, timetable_text(schedule->timetable),
                 schedule_next_slot(schedule) == NO_SLOT ? "; no run is to come" : "");
        schedules_add(recovery->context->writer, schedule, source);
        scheduler_restore(recovery->scheduler, schedule, row);
    } else {
        schedule_free(schedule);
    }
    json_decref(source);
    return valid;
}

/* A file's schedule rests while `serve` is not given that file. */
static enum exit_status load_schedules(const struct recovery *recovery, sqlite3 *database,
                                       struct error *error)
{
    json_t *rows = schedules_load(database, error);
    enum exit_status status = rows ? EXIT_DONE : EXIT_COULD_NOT_RUN;
    for (size_t i = 0; status == EXIT_DONE && i < json_array_size(recovery->spec_paths); i++) {
        if (!load_file(recovery, json_string_value(json_array_get(recovery->spec_paths, i)), rows,
                       error))
            status = EXIT_USAGE;
    }
    for (size_t i = 0; status == EXIT_DONE && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!field_integer(row, "is_from_file"))
            scheduler_restore(recovery->scheduler, schedule_from_store(row, recovery->key_policy),
                              row);
    }
    json_decref(rows);
    return status;
}

static bool end_run(sqlite3 *database, const json_t *run, struct error *error)
{
    const char *reason = run_rows_has_steps(run) ? "serve was stopped before its last step"
                                                 : "serve was stopped while it waited";
    return sql_run(
        database,
        "UPDATE runs SET stop_reason = coalesce(stop_reason, ?2), stopped_us = 0,"
        " ended_at_us = coalesce("
        " (SELECT max(coalesce(ended_at_us, created_at_us)) FROM runs WHERE parent = ?1),"
        " created_at_us) WHERE key = ?1",
        json_pack("[ss]", field_text(run, "key"), reason), error);
}

static bool resume_runs(const struct recovery *recovery, sqlite3 *database, struct error *error)
{
    json_t *runs = run_rows_left_by_serve(database, error);
    bool done = runs != NULL;
    for (size_t i = 0; done && i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        if (run_rows_has_steps(run) || json_array_size(json_object_get(run, "agents")) == 0) {
            done = end_run(database, run, error);
            continue;
        }
        log_line("%s: taking up run %lld again", field_text(run, "name"),
                 (long long)field_integer(run, "id"));
        scheduler_resume(recovery->scheduler, run_request_for_stored(run));
    }
    json_decref(runs);
    return done;
}

enum exit_status recovery_run(const struct recovery *recovery, struct error *error)
{
    sqlite3 *database = store_open(writer_path(recovery->context->writer), STORE_TO_WRITE, error);
    enum exit_status status =
        database ? load_schedules(recovery, database, error) : EXIT_COULD_NOT_RUN;
    if (status == EXIT_DONE && !resume_runs(recovery, database, error))
        status = EXIT_COULD_NOT_RUN;
    sqlite3_close(database);
    return status;
}
