#include "agent/http/core_wait.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

static const int64_t NOTE_PERIOD_NS = 10 * MILLISECOND_NS;

/* The second of the file's three numbers. */
static int64_t total_wait_ns(const struct core_wait *wait)
{
    char text[80] = "";
    if (wait->file < 0 || pread(wait->file, text, sizeof text - 1, 0) <= 0)
        return 0;
    return strtoll(text + strcspn(text, " "), NULL, 10);
}

void core_wait_init(struct core_wait *wait)
{
    *wait = (struct core_wait){.file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
    wait->baseline_ns = total_wait_ns(wait);
    wait->older_baseline_ns = wait->baseline_ns;
}

void core_wait_fini(struct core_wait *wait)
{
    if (wait->file >= 0)
        close(wait->file);
}

void core_wait_note(struct core_wait *wait, int64_t now_ns)
{
    wait->older_baseline_ns = wait->baseline_ns;
    if (now_ns < wait->noted_ns + NOTE_PERIOD_NS)
        return;
    wait->baseline_ns = total_wait_ns(wait);
    wait->noted_ns = now_ns;
}

int64_t core_wait_recent_ns(const struct core_wait *wait)
{
    return greatest(0, total_wait_ns(wait) - wait->older_baseline_ns);
}
