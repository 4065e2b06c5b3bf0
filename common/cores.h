/* common/cores.h: how many processor cores this process can keep busy. */
#pragma once

#include <stdint.h>

/* Those of its CPU affinity, or fewer if its control group has a CPU quota. At least 1. */
int64_t cores_available(void);

/* The whole cores in the smallest quota of a process's control groups and their ancestors, of
 * version 1 or 2, and at least 1; or INT64_MAX if there is no quota. `membership` is a file like
 * /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
int64_t cores_in_quota(const char *membership, const char *mount);
