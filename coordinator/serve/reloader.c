#include "coordinator/serve/reloader.h"

#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/serve/schedule_loading.h"

const char *const RELOAD_PART_NAMES[] = {
    [RELOAD_TOKENS] = "the token files",
    [RELOAD_SCHEDULES] = "the schedule files",
};

struct reloader {
    uv_loop_t *loop;
    struct recovery recovery;
    struct tokens *tokens;
    struct reload_failure failures[RELOAD_PART_COUNT];
    bool is_reading;
    bool is_wanted_again;
    bool is_halted;

    /* These belong to a worker thread while `is_reading`. */
    uv_work_t work;
    bool has_new_tokens;
    struct error token_error;
    struct schedule_files *files;
    struct error schedule_error;
};

struct reloader *reloader_new(uv_loop_t *loop, const struct recovery *recovery,
                              struct tokens *tokens)
{
    struct reloader *reloader = memory_new(1, sizeof *reloader);
    reloader->loop = loop;
    reloader->recovery = *recovery;
    reloader->tokens = tokens;
    reloader->work.data = reloader;
    return reloader;
}

static void read_on_worker(uv_work_t *work)
{
    struct reloader *reloader = work->data;
    reloader->has_new_tokens = tokens_reload(reloader->tokens, &reloader->token_error);
    reloader->files = schedule_files_read(&reloader->recovery, &reloader->schedule_error);
}

/* `error` is NULL after a success. */
static void record_result(struct reloader *reloader, enum reload_part part,
                          const struct error *error)
{
    struct reload_failure *failure = &reloader->failures[part];
    if (!error) {
        failure->since_us = 0;
        log_line("reloaded %s", RELOAD_PART_NAMES[part]);
        return;
    }
    if (failure->since_us == 0)
        failure->since_us = clock_wall_us();
    reason_set(&failure->cause, "%s", error->text);
    log_line("cannot reload %s, so serve goes on with what it had: %s", RELOAD_PART_NAMES[part],
             error->text);
}

static void apply(struct reloader *reloader)
{
    struct error *schedule_error = &reloader->schedule_error;
    bool has_new_schedules =
        reloader->files &&
        schedule_files_apply(reloader->files, reloader->recovery.scheduler, schedule_error);
    record_result(reloader, RELOAD_TOKENS,
                  reloader->has_new_tokens ? NULL : &reloader->token_error);
    record_result(reloader, RELOAD_SCHEDULES, has_new_schedules ? NULL : schedule_error);
}

static void on_read(uv_work_t *work, int status)
{
    (void)status;
    struct reloader *reloader = work->data;
    reloader->is_reading = false;
    if (!reloader->is_halted)
        apply(reloader);
    schedule_files_free(g_steal_pointer(&reloader->files));
    if (reloader->is_wanted_again)
        reloader_start(reloader);
}

void reloader_start(struct reloader *reloader)
{
    reloader->is_wanted_again = reloader->is_reading;
    if (!reloader->is_reading && !reloader->is_halted)
        reloader->is_reading =
            uv_queue_work(reloader->loop, &reloader->work, read_on_worker, on_read) == 0;
}

bool reloader_halt(struct reloader *reloader)
{
    reloader->is_halted = true;
    return !reloader->is_reading;
}

void reloader_free(struct reloader *reloader)
{
    free(reloader);
}

const struct reload_failure *reloader_failure(const struct reloader *reloader,
                                              enum reload_part part)
{
    return &reloader->failures[part];
}
