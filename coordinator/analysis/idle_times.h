/* coordinator/analysis/idle_times.h: one target's cache hits and TTFT, by how long a request's
 * conversation had been idle. Memory is bounded: a very large run is sampled. No I/O. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/conversation_summary.h"

struct idle_times;

/* Conversations are known to have at least `shared_tokens` in common. */
struct idle_times *idle_times_new(int64_t shared_tokens);
void idle_times_free(struct idle_times *times);

/* Call it for every successful request, even one that is not measured. Those that open a
 * conversation show what conversations have in common. */
void idle_times_note_opening(struct idle_times *times, const struct record *record);

/* Takes a measured request that succeeded. */
void idle_times_add(struct idle_times *times, const struct record *record);

/* Call it once, after the last request. */
struct idle_summary idle_times_summarize(struct idle_times *times, struct arena *arena);
