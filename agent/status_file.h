/* agent/status_file.h: tells a supervisor that the agent's loop turns, and whether it has joined.
 *
 * An agent opens no port, so once a second it replaces a file with `joined` or `dialling`. */
#pragma once

#include "agent/agent.h"

struct status_file;

/* NULL if the file cannot be written now; a later failure only lets it grow old. It borrows the
 * agent and the path. */
struct status_file *status_file_new(uv_loop_t *loop, const struct agent *agent, const char *path,
                                    struct error *error);

/* Deletes the file. Accepts NULL. */
void status_file_free(struct status_file *file);
