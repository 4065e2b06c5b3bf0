/* coordinator/cli/schedule_command.h: the part of `ttfleet schedule` that `run --at` is too. */
#pragma once

#include "coordinator/cli/commands.h"

enum exit_status schedule_command_add(struct submission *submission, const struct options *options,
                                      struct error *error);
