/* agent/http/core_wait.h: how long this thread has lately waited for a core, as the kernel's
 * scheduler counts it. Where it does not, the wait is 0. */
#pragma once

#include <stdint.h>

struct core_wait {
    int file;
    int64_t baseline_ns; /* the thread's total wait, when it was last noted */
    int64_t older_baseline_ns;
    int64_t noted_ns;
};

void core_wait_init(struct core_wait *wait);
void core_wait_fini(struct core_wait *wait);

/* Call it before each sleep; it reads the count only now and then. */
void core_wait_note(struct core_wait *wait, int64_t now_ns);

/* At least the wait since the last two sleeps began. */
int64_t core_wait_recent_ns(const struct core_wait *wait);
