/* coordinator/serve/schedule_loading.h: gives the scheduler the schedules of the files that `serve`
 * was started with, and those that clients have stored. */
#pragma once

#include "coordinator/serve/recovery.h"

enum exit_status schedule_loading_restore(const struct recovery *recovery, sqlite3 *database,
                                          struct error *error);
