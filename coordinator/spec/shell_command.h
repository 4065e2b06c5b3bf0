/* coordinator/spec/shell_command.h: runs a command whose output is a secret.
 *
 * The command has no input and no terminal, and its standard error is discarded. No message quotes
 * the command or anything that it printed. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

enum {
    MAX_COMMAND_OUTPUT_BYTES = 64 * 1024
};

/* Gives the line to /bin/sh in `folder`, which may be empty, and appends its standard output. It
 * blocks, on any thread. A command that passes a limit, or is still running when this process
 * exits, is killed with its children. */
bool shell_command_run(const char *line, const char *folder, int64_t timeout_ns,
                       struct buffer *output, struct error *error);
