/* coordinator/store/pruner.h: deletes the runs that ended more than `keep_ns` ago, and the slots of
 * schedules that are as old.
 *
 * A run's own row goes at once. Its records follow a limited number at a time, so that no other
 * write waits long. */
#pragma once

#include "coordinator/store/writer_thread.h"

struct pruner;

struct pruner *pruner_new(uv_loop_t *loop, struct writer *writer, int64_t keep_ns);

/* Call it after writer_free. Accepts NULL. */
void pruner_free(struct pruner *pruner);
