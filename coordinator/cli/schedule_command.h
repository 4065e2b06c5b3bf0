/* coordinator/cli/schedule_command.h: `ttfleet schedule`, which adds, lists and removes the
 * schedules of a `serve`. */
#pragma once

#include "coordinator/cli/commands.h"

/* Sends the submission to `serve` as a schedule, and prints it. `run --at` uses this too. */
enum exit_status schedule_command_add(struct submission *submission, const struct options *options,
                                      struct error *error);
