/* coordinator/store/pruner.h: deletes runs that ended longer ago than the store is to keep them.
 *
 * A run vanishes at once, and its records follow in pieces, so that no other write waits long. */
#pragma once

#include "coordinator/store/writer_thread.h"

struct pruner;

struct pruner *pruner_new(uv_loop_t *loop, struct writer *writer, int64_t keep_ns);

/* After writer_free. Accepts NULL. */
void pruner_free(struct pruner *pruner);
