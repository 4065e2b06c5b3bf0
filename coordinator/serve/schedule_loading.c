#include "coordinator/serve/schedule_loading.h"

#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/store/store.h"

struct schedule_file {
    const char *path;
    struct schedule *schedule; /* NULL once the scheduler has it */
    json_t *source;
};

struct schedule_files {
    GPtrArray *stored; /* of struct stored_schedule */
    struct schedule_file *list;
    size_t count;
};

void schedule_files_free(struct schedule_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < files->count; i++) {
        schedule_free(files->list[i].schedule);
        json_decref(files->list[i].source);
    }
    g_ptr_array_unref(files->stored);
    free(files->list);
    free(files);
}

static const struct schedule_file *find_file(const struct schedule_files *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct schedule *schedule = files->list[i].schedule;
        if (schedule && text_equals(schedule->name, name))
            return &files->list[i];
    }
    return NULL;
}

static bool refuse_name_of_client(const struct schedule_file *file, struct error *error)
{
    return FAIL(error,
                "%s: a schedule named %s was added by a client; remove that one first, or give "
                "this another name",
                file->path, file->schedule->name);
}

static bool read_file(struct schedule_files *files, struct schedule_file *file,
                      const struct key_policy *key_policy, struct error *error)
{
    file->schedule =
        schedule_from_file(file->path, key_policy, files->stored, &file->source, error);
    if (!file->schedule)
        return false;
    const char *name = file->schedule->name;
    const struct stored_schedule *namesake = schedules_find(files->stored, name);
    if (find_file(files, name) != file)
        return FAIL(error, "%s: another file has a schedule named %s too", file->path, name);
    return !namesake || namesake->row.is_from_file || refuse_name_of_client(file, error);
}

/* Takes over `stored`. */
static struct schedule_files *read_files(const struct recovery *recovery, GPtrArray *stored,
                                         struct error *error)
{
    struct schedule_files *files = memory_new(1, sizeof *files);
    files->stored = stored;
    files->count = json_array_size(recovery->spec_paths);
    files->list = memory_new(files->count, sizeof *files->list);
    for (size_t i = 0; i < files->count; i++) {
        files->list[i].path = json_string_value(json_array_get(recovery->spec_paths, i));
        if (!read_file(files, &files->list[i], recovery->key_policy, error)) {
            schedule_files_free(files);
            return NULL;
        }
    }
    return files;
}

static void log_timetable(const struct schedule *schedule)
{
    const char *remark = schedule_state_of(schedule) == SCHEDULE_PAUSED ? "; paused" : "";
    log_line("%s: %s%s", schedule->name, timetable_text(schedule->timetable),
             schedule_next_slot(schedule) == NO_SLOT ? "; no run is to come" : remark);
}

static void restore_file_schedules(const struct recovery *recovery, struct schedule_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        struct schedule *schedule = g_steal_pointer(&files->list[i].schedule);
        log_timetable(schedule);
        schedules_add(recovery->writer, schedule_to_row(schedule), files->list[i].source);
        scheduler_restore(recovery->scheduler, schedule,
                          schedules_find(files->stored, schedule->name));
    }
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
    struct schedule_files *files = read_files(recovery, stored, error);
    if (!files)
        return EXIT_USAGE;
    restore_file_schedules(recovery, files);
    restore_client_schedules(recovery, files->stored);
    schedule_files_free(files);
    return EXIT_DONE;
}

struct schedule_files *schedule_files_read(const struct recovery *recovery, struct error *error)
{
    sqlite3 *database = store_open(writer_path(recovery->writer), STORE_TO_READ, error);
    GPtrArray *stored = database ? schedules_read(database, error) : NULL;
    store_close(database);
    return stored ? read_files(recovery, stored, error) : NULL;
}

/* A client may have taken a name while the files were read. */
static bool check_names_are_free(const struct schedule_files *files,
                                 const struct scheduler *scheduler, struct error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct schedule *namesake = scheduler_find(scheduler, files->list[i].schedule->name);
        if (namesake && !namesake->is_from_file)
            return refuse_name_of_client(&files->list[i], error);
    }
    return true;
}

static void retire_schedules_without_a_file(const struct schedule_files *files,
                                            struct scheduler *scheduler)
{
    GPtrArray *schedules = scheduler_list(scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        if (!schedule->is_from_file || find_file(files, schedule->name))
            continue;
        log_line("%s: no file has this schedule any more, so it stops", schedule->name);
        scheduler_retire(scheduler, schedule->name);
    }
    g_ptr_array_unref(schedules);
}

bool schedule_files_apply(struct schedule_files *files, struct scheduler *scheduler,
                          struct error *error)
{
    if (!check_names_are_free(files, scheduler, error))
        return false;
    retire_schedules_without_a_file(files, scheduler);
    for (size_t i = 0; i < files->count; i++) {
        struct schedule *schedule = g_steal_pointer(&files->list[i].schedule);
        scheduler_reload(scheduler, schedule, files->list[i].source,
                         schedules_find(files->stored, schedule->name));
        log_timetable(schedule);
    }
    return true;
}
