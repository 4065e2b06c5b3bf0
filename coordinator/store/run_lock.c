#include "coordinator/store/run_lock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/random.h"

/* The lock file lies beside the store, and stays empty. */
static int open_lock_file(const char *store_path, int flags)
{
    struct buffer path = {0};
    char *resolved = realpath(store_path, NULL);
    buffer_format(&path, "%s-live", resolved ? resolved : store_path);
    int descriptor = open(path.data, flags | O_CLOEXEC, 0644);
    free(resolved);
    buffer_fini(&path);
    return descriptor;
}

/* Each key locks one byte of the file, at an offset that is a hash of the key. */
static struct flock lock_for(const char *key)
{
    off_t offset = (off_t)(random_seed_from(key) >> 2);
    return (struct flock){.l_type = F_WRLCK, .l_start = offset, .l_len = 1};
}

int run_lock_take(const char *store_path, const char *key)
{
    int descriptor = open_lock_file(store_path, O_RDWR | O_CREAT);
    if (descriptor < 0)
        return -1;
    struct flock lock = lock_for(key);
    if (fcntl(descriptor, F_OFD_SETLK, &lock) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static bool is_in_the_way_of(const char *store_path, struct flock lock)
{
    int descriptor = open_lock_file(store_path, O_RDONLY);
    if (descriptor < 0)
        return false;
    bool is_held = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return is_held;
}

bool run_lock_is_held(const char *store_path, const char *key)
{
    return is_in_the_way_of(store_path, lock_for(key));
}

/* A length of 0 stands for the whole file. */
bool run_lock_any_is_held(const char *store_path)
{
    return is_in_the_way_of(store_path, (struct flock){.l_type = F_WRLCK, .l_len = 0});
}
