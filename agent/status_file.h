/* agent/status_file.h: tells a supervisor that the agent's loop is running, and whether the agent
 * has joined.
 *
 * An agent opens no port, so once a second it replaces a file with `joined` or `dialling`. */
#pragma once

#include "agent/agent.h"

struct status_file;

/* NULL if the file cannot be written now. A later failure is not reported: the file just stops
 * being updated. It borrows the agent and the path. */
struct status_file *status_file_new(uv_loop_t *loop, const struct agent *agent, const char *path,
                                    struct error *error);

/* Deletes the file. Accepts NULL. */
void status_file_free(struct status_file *file);
