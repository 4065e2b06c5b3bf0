/* coordinator/serve/schedule_loading.h: gives the scheduler the schedules of the files that `serve`
 * was started with, and those that clients have stored. */
#pragma once

#include "coordinator/serve/recovery.h"

/* For the start of `serve`. */
enum exit_status schedule_loading_restore(const struct recovery *recovery, sqlite3 *database,
                                          struct error *error);

/* The schedules of every file, which are all valid. */
struct schedule_files;

/* Reads the files and the store, and leaves the scheduler alone, so any thread may call it. NULL on
 * failure. */
struct schedule_files *schedule_files_read(const struct recovery *recovery, struct error *error);

/* On the loop: they take the place of the files' earlier schedules. A failure changes nothing. */
bool schedule_files_apply(struct schedule_files *files, struct scheduler *scheduler,
                          struct error *error);

void schedule_files_free(struct schedule_files *files); /* accepts NULL */
