#include "coordinator/pki/fleet_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"

enum {
    LOCK_PATIENCE_S = 5,
    LOCK_RETRY_US = 2000,
    USER_ENTRY_BYTES = 4096,
};

bool fleet_folder_check_owner(const char *folder, struct error *error)
{
    struct stat status;
    if (stat(folder, &status) != 0 || status.st_uid == geteuid())
        return true;
    char texts[USER_ENTRY_BYTES];
    struct passwd entry;
    struct passwd *owner = NULL;
    getpwuid_r(status.st_uid, &entry, texts, sizeof texts, &owner);
    return FAIL(error, "%s belongs to another user; run `ttfleet fleet` with `sudo -u %s`", folder,
                owner ? owner->pw_name : "OWNER");
}

/* A subfolder is made when it is first needed. */
static bool check_subfolder(const char *folder, const char *subfolder, struct error *error)
{
    char *path = g_build_filename(folder, subfolder, NULL);
    bool is_writable = access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK) == 0) ||
                       FAIL(error, "cannot write %s: %s", path, strerror(errno));
    g_free(path);
    return is_writable;
}

bool fleet_folder_check_writable(const char *folder, struct error *error)
{
    return check_subfolder(folder, "agents", error) && check_subfolder(folder, "revoked", error);
}

bool fleet_folder_lock(struct fleet_folder_lock *lock, const char *folder,
                       enum fleet_folder_use use, struct error *error)
{
    int operation = LOCK_NB | (use == FLEET_FOLDER_TO_CHANGE ? LOCK_EX : LOCK_SH);
    int64_t deadline_ns = clock_monotonic_ns() + LOCK_PATIENCE_S * SECOND_NS;
    lock->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (lock->descriptor >= 0 && flock(lock->descriptor, operation) != 0 &&
           errno == EWOULDBLOCK) {
        if (clock_monotonic_ns() > deadline_ns) {
            fleet_folder_unlock(lock);
            return FAIL(error, "another process has kept %s locked for %d s", folder,
                        LOCK_PATIENCE_S);
        }
        g_usleep(LOCK_RETRY_US);
    }
    return true;
}

void fleet_folder_unlock(struct fleet_folder_lock *lock)
{
    if (lock->descriptor >= 0)
        close(lock->descriptor);
    lock->descriptor = -1;
}
