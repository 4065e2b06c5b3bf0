/* tests/simulation/store.h: stands in for the store and its writer thread, with one run's rows.
 *
 * As there, writes are committed in order, and their handlers come afterwards. The store may be
 * locked for a while, a commit of batches may fail, and a crash loses what was not committed. */
#pragma once

#include "coordinator/store/stored_run.h"

void store_begin(void);
void store_end(void);

void store_inject_faults(void);

/* Commits what is waiting or, if that is done, calls its handlers. False if it could do neither. */
bool store_work(void);

/* As when the coordinator crashes. */
void store_drop_writes(void);

/* NULL if no run is stored. The caller frees the result. */
struct stored_run *store_read_run(bool is_driven);
