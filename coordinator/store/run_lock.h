/* coordinator/store/run_lock.h: named locks on a store, which hold across processes.
 *
 * A coordinator holds the lock named by a run's key while it drives that run. A lock lasts until
 * its descriptor is closed or its process dies, so a reader can tell a run in progress from one
 * whose coordinator was killed. */
#pragma once

#include <stdbool.h>

/* A `serve` of any version holds this one while it runs. It takes it after opening the store. */
#define SERVE_LOCK_KEY "serve"

/* Returns the descriptor; -1 on failure, or if the lock is held already. */
int run_lock_take(const char *store_path, const char *key);

bool run_lock_is_held(const char *store_path, const char *key);
bool run_lock_any_is_held(const char *store_path);
