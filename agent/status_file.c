#include "agent/status_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    LARGEST_STATUS_BYTES = sizeof "dialling\n"
};

struct status_file {
    const struct agent *agent;
    const char *path;
    struct buffer temporary_path; /* renamed into place, so that no reader sees it empty */
    struct timer *timer;
};

static bool write_status(const struct status_file *file)
{
    FILE *temporary = fopen(file->temporary_path.data, "we");
    if (!temporary)
        return false;
    fputs(agent_has_joined(file->agent) ? "joined\n" : "dialling\n", temporary);
    return fclose(temporary) == 0 && rename(file->temporary_path.data, file->path) == 0;
}

static void refresh(void *file)
{
    write_status(file);
}

static bool may_replace(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && status.st_size <= LARGEST_STATUS_BYTES);
}

static void release(struct status_file *file)
{
    timer_free(file->timer);
    buffer_fini(&file->temporary_path);
    free(file);
}

struct status_file *status_file_new(uv_loop_t *loop, const struct agent *agent, const char *path,
                                    struct error *error)
{
    if (!path[0] || !may_replace(path)) {
        error_set(error, "--status-file: '%s' is not a status file; name a new file", path);
        return NULL;
    }
    struct status_file *file = memory_new(1, sizeof *file);
    file->agent = agent;
    file->path = path;
    buffer_format(&file->temporary_path, "%s.%d", path, (int)getpid());
    if (!write_status(file)) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        release(file);
        return NULL;
    }
    file->timer = timer_new(loop, refresh, file);
    timer_repeat(file->timer, SECOND_NS);
    return file;
}

void status_file_free(struct status_file *file)
{
    if (!file)
        return;
    unlink(file->path);
    release(file);
}
