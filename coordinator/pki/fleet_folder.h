/* coordinator/pki/fleet_folder.h: whether this process may change the fleet folder, and the lock
 * that keeps two changes apart. pki/authority.h says what the folder holds. */
#pragma once

#include "common/error.h"

/* Files that another user makes in the folder, as under `sudo`, cannot be read by its coordinator,
 * which would then refuse every agent. */
bool fleet_folder_check_owner(const char *folder, struct error *error);

/* Fails if invites cannot be added and moved, as on a read-only mount. It writes nothing. */
bool fleet_folder_check_writable(const char *folder, struct error *error);

enum fleet_folder_use {
    FLEET_FOLDER_TO_READ,
    FLEET_FOLDER_TO_CHANGE,
};

struct fleet_folder_lock {
    int descriptor;
};

/* It holds against other threads and processes, and adds no file. Fails if another holds it for
 * seconds. A folder that is missing, or whose file system has no locks, is left unlocked. Unlock it
 * only after success. */
bool fleet_folder_lock(struct fleet_folder_lock *lock, const char *folder,
                       enum fleet_folder_use use, struct error *error);
void fleet_folder_unlock(struct fleet_folder_lock *lock);
