#include "common/system.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/memory.h"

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
