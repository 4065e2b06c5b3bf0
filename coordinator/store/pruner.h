/* coordinator/store/pruner.h: deletes the runs that ended more than `keep_ns` ago, and the notes
 * and the slots of schedules that are as old.
 *
 * It works in small rounds, with a pause after each, and finds everything by an index. So however
 * large the store is, another write waits for at most one round. A run's own row goes at once, and
 * its records follow. */
#pragma once

#include "coordinator/store/writer_thread.h"

struct pruner;

struct pruner *pruner_new(uv_loop_t *loop, struct writer *writer, int64_t keep_ns);

/* Call it after writer_free. Accepts NULL. */
void pruner_free(struct pruner *pruner);
