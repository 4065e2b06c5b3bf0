#include "coordinator/serve/schedule_loading.h"

#include "common/log.h"

/* `namesake` is the stored schedule of that name, or NULL. */
static bool check_name_is_free(const struct recovery *recovery, const char *path, const char *name,
                               const struct stored_schedule *namesake, struct error *error)
{
    if (scheduler_find(recovery->scheduler, name))
        return FAIL(error, "%s: another file has a schedule named %s too", path, name);
    if (namesake && !namesake->row.is_from_file)
        return FAIL(error,
                    "%s: a schedule named %s was added by a client; remove that one first, or "
                    "give this another name",
                    path, name);
    return true;
}

static bool load_schedule_file(const struct recovery *recovery, const char *path,
                               const GPtrArray *stored, struct error *error)
{
    json_t *source = NULL;
    struct schedule *schedule =
        schedule_from_file(path, recovery->key_policy, stored, &source, error);
    const struct stored_schedule *namesake =
        schedule ? schedules_find(stored, schedule->name) : NULL;
    bool valid = schedule && check_name_is_free(recovery, path, schedule->name, namesake, error);
    if (valid) {
        log_line("%s: %s%s", schedule->name, timetable_text(schedule->timetable),
                 schedule_next_slot(schedule) == NO_SLOT ? "; no run is to come" : "");
        schedules_add(recovery->writer, schedule_to_row(schedule), source);
        scheduler_restore(recovery->scheduler, schedule, namesake);
    } else {
        schedule_free(schedule);
    }
    json_decref(source);
    return valid;
}

static bool load_schedule_files(const struct recovery *recovery, const GPtrArray *stored,
                                struct error *error)
{
    for (size_t i = 0; i < json_array_size(recovery->spec_paths); i++) {
        const char *path = json_string_value(json_array_get(recovery->spec_paths, i));
        if (!load_schedule_file(recovery, path, stored, error))
            return false;
    }
    return true;
}

/* A schedule that came from a file stays in the store, unused, while `serve` is not given that
 * file. */
static void restore_client_schedules(const struct recovery *recovery, const GPtrArray *stored)
{
    for (guint i = 0; i < stored->len; i++) {
        const struct stored_schedule *schedule = stored->pdata[i];
        if (!schedule->row.is_from_file)
            scheduler_restore(recovery->scheduler,
                              schedule_from_store(schedule, recovery->key_policy), schedule);
    }
}

enum exit_status schedule_loading_restore(const struct recovery *recovery, sqlite3 *database,
                                          struct error *error)
{
    GPtrArray *stored = schedules_load(database, error);
    if (!stored)
        return EXIT_COULD_NOT_RUN;
    bool valid = load_schedule_files(recovery, stored, error);
    if (valid)
        restore_client_schedules(recovery, stored);
    g_ptr_array_unref(stored);
    return valid ? EXIT_DONE : EXIT_USAGE;
}
