/* coordinator/store/prefetch.h: reads items on one thread while another uses them, in order.
 *
 * Reading a record or a rollup costs as much as counting it. A few items get no second thread,
 * and neither does a process with one core. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct prefetch_steps {
    size_t item_size;
    void (*init)(void *item);
    void (*fini)(void *item);

    /* Fills in the item, which may hold an earlier one; false if there are no more. */
    bool (*read)(void *owner, void *item);

    /* Runs on the caller's thread, so what it shares with `read` needs a lock. */
    void (*visit)(void *owner, void *item);
};

void prefetch_run(const struct prefetch_steps *steps, void *owner);
