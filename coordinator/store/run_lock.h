/* coordinator/store/run_lock.h: who is at work on a store, across processes.
 *
 * A claim on a key, such as a run's, lasts until its descriptor is closed or its process dies. That
 * is how a reader tells a run in progress from one whose coordinator was killed. */
#pragma once

#include <stdbool.h>

/* Gives the descriptor; -1 on failure, or if another holds the key. */
int run_lock_take(const char *store_path, const char *key);

bool run_lock_is_held(const char *store_path, const char *key);
