/* coordinator/analysis/rollup_backlog.h: makes and saves the rollups that runs still lack.
 *
 * The work is done outside any write transaction, and saved a few runs at a time, so no other
 * writer waits long and little is lost if it is cut short. A rollup can always be made again, so
 * nothing here fails: it gives up if the store is locked, full or read-only. */
#pragma once

#include "coordinator/statistics/window.h"

/* For the runs of that name that overlap those Unix times, and have ended. */
void rollup_backlog_clear(const char *store_path, const char *name, struct window span);

/* Does the same for all runs but very large ones, newest first: at once, and then each minute. Its
 * thread has a low priority. */
struct rollup_thread;

/* NULL if the thread cannot be created, which leaves the work to whoever asks for a history. */
struct rollup_thread *rollup_thread_new(const char *store_path);

/* Waits until it has finished the run that it is working on. Accepts NULL. */
void rollup_thread_free(struct rollup_thread *thread);
