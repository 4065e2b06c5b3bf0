#include "coordinator/store/run_lock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/random.h"

/* A claim locks one byte of a file beside the store, which is never written. */
static int open_claim(const char *store_path, const char *key, int flags, struct flock *lock)
{
    struct buffer claims = {0};
    char *resolved = realpath(store_path, NULL);
    buffer_format(&claims, "%s-live", resolved ? resolved : store_path);
    int descriptor = open(claims.data, flags | O_CLOEXEC, 0644);
    free(resolved);
    buffer_fini(&claims);
    *lock = (struct flock){
        .l_type = F_WRLCK, .l_start = (off_t)(random_seed_from(key) >> 2), .l_len = 1};
    return descriptor;
}

int run_lock_take(const char *store_path, const char *key)
{
    struct flock lock;
    int descriptor = open_claim(store_path, key, O_RDWR | O_CREAT, &lock);
    if (descriptor < 0 || fcntl(descriptor, F_OFD_SETLK, &lock) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

bool run_lock_is_held(const char *store_path, const char *key)
{
    struct flock lock;
    int descriptor = open_claim(store_path, key, O_RDONLY, &lock);
    if (descriptor < 0)
        return false;
    bool claimed = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return claimed;
}
