#include "common/system.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/memory.h"

enum {
    LOW_LATENCY_SLICE_NS = 300 * 1000,
    BACKGROUND_SLICE_NS = 100 * 1000, /* how long its turn may keep a measuring loop waiting */
    BACKGROUND_NICENESS = 10
};

/* The start of the kernel's struct sched_attr, whose header clashes with the C library's. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice_ns;
    uint64_t unused[2];
};

void system_prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void set_time_slice(uint64_t slice_ns)
{
    struct scheduling attributes = {.size = sizeof attributes};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        (attributes.policy != SCHED_OTHER && attributes.policy != SCHED_BATCH))
        return;
    attributes.slice_ns = slice_ns;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void thread_set_low_latency(void)
{
    set_time_slice(LOW_LATENCY_SLICE_NS);
}

void thread_set_low_priority(void)
{
    if (getpriority(PRIO_PROCESS, (id_t)gettid()) < BACKGROUND_NICENESS)
        setpriority(PRIO_PROCESS, (id_t)gettid(), BACKGROUND_NICENESS);
    set_time_slice(BACKGROUND_SLICE_NS);
}

int64_t system_open_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur > INT32_MAX)
        return INT32_MAX;
    return (int64_t)files.rlim_cur;
}

bool system_user_folder(struct buffer *path, const char *variable, const char *under_home,
                        struct error *error)
{
    const char *base = getenv(variable);
    const char *home = getenv("HOME");
    if (base && base[0] == '/')
        buffer_format(path, "%s/ttfleet", base);
    else if (home && home[0])
        buffer_format(path, "%s/%s/ttfleet", home, under_home);
    else
        return FAIL(error, "neither %s nor HOME is set", variable);
    return true;
}

bool system_check_rereadable(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    return S_ISREG(status.st_mode) ||
           FAIL(error, "%s is not a regular file, so it cannot be read again", path);
}

bool system_make_folder(const char *path, struct error *error)
{
    char *partial = memory_copy_text(path);
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, S_IRWXU);
        *slash = '/';
    }
    free(partial);
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return FAIL(error, "cannot make the folder %s: %s", path, strerror(errno));
    return true;
}
