#include "coordinator/serve/recovery.h"

#include "common/log.h"
#include "coordinator/serve/schedule_loading.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/store.h"

static bool resume_or_end_run(const struct recovery *recovery, sqlite3 *database,
                              const struct stored_run *run, struct error *error)
{
    if (stored_run_has_steps(run) || run->state == RUN_WAITING)
        return runs_end_abandoned(database, run, error);
    log_line("%s: taking up run %lld again", run->name, (long long)run->id);
    scheduler_resume(recovery->scheduler, run_request_for_resuming(run));
    return true;
}

static bool resume_runs(const struct recovery *recovery, sqlite3 *database, struct error *error)
{
    GPtrArray *runs = runs_left_by_serve(database, error);
    if (!runs)
        return false;
    bool done = true;
    for (guint i = 0; done && i < runs->len; i++)
        done = resume_or_end_run(recovery, database, runs->pdata[i], error);
    g_ptr_array_unref(runs);
    return done;
}

enum exit_status recovery_run(const struct recovery *recovery, struct error *error)
{
    sqlite3 *database = store_open(writer_path(recovery->writer), STORE_TO_WRITE, error);
    if (!database)
        return EXIT_COULD_NOT_RUN;
    enum exit_status status = schedule_loading_restore(recovery, database, error);
    if (status == EXIT_DONE && !resume_runs(recovery, database, error))
        status = EXIT_COULD_NOT_RUN;
    store_close(database);
    return status;
}
