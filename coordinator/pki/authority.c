#include "coordinator/pki/authority.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/input/invite.h"
#include "common/input/text_file.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/system.h"
#include "coordinator/pki/certificate.h"
#include "coordinator/pki/fleet_folder.h"

enum {
    MAX_PEM_BYTES = 1024 * 1024
};

/* A certificate is valid from 1970, so its file starts with a line that says when it was made. PEM
 * readers skip that. */
#define MADE_AT_PREFIX "Made at Unix time "

struct path {
    char text[PATH_MAX + 2 * NAME_BYTES];
};

static struct path path_of(const char *folder, const char *prefix, const char *name,
                           const char *suffix)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s%s", folder, prefix, name, suffix);
    return path;
}

static bool exists(const struct path *path)
{
    return access(path->text, F_OK) == 0;
}

/* Never replaces a file, and leaves none that is half written. */
static bool write_new_file(struct path path, const char *text, struct error *error)
{
    int descriptor = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return FAIL(error, "cannot write %s: %s", path.text, strerror(errno));
    size_t length = strlen(text);
    bool written = write(descriptor, text, length) == (ssize_t)length && fsync(descriptor) == 0;
    if (!written) {
        error_set(error, "cannot write %s: %s", path.text, strerror(errno));
        unlink(path.text);
    }
    close(descriptor);
    return written;
}

static bool read_pem(struct path path, char **text, struct error *error)
{
    struct buffer content = {0};
    buffer_append_text(&content, "");
    bool was_read = text_file_read(path.text, MAX_PEM_BYTES, &content, error);
    *text = content.data;
    return was_read;
}

static bool read_authority(const char *folder, char **certificate, struct error *error)
{
    struct path authority = path_of(folder, "", "authority", ".pem");
    if (!exists(&authority) && errno == ENOENT)
        return FAIL(error, "%s is not a fleet folder; make it with `ttfleet fleet init --fleet %s`",
                    folder, folder);
    return read_pem(authority, certificate, error);
}

/* `holder` is "authority" or "coordinator". */
static bool load_credentials(const char *folder, const char *holder,
                             struct credentials *credentials, struct error *error)
{
    *credentials = (struct credentials){0};
    return read_authority(folder, &credentials->authority, error) &&
           read_pem(path_of(folder, "", holder, ".pem"), &credentials->certificate, error) &&
           read_pem(path_of(folder, "", holder, ".key"), &credentials->key, error);
}

static bool save_credentials(const char *folder, const char *holder,
                             const struct credentials *credentials, struct error *error)
{
    return write_new_file(path_of(folder, "", holder, ".key"), credentials->key, error) &&
           write_new_file(path_of(folder, "", holder, ".pem"), credentials->certificate, error);
}

bool authority_create(const char *folder, struct error *error)
{
    struct path marker = path_of(folder, "", "authority", ".pem");
    if (exists(&marker))
        return FAIL(error, "%s already holds a fleet; a new one would void its invites", folder);
    char id[RANDOM_ID_BYTES];
    char name[NAME_BYTES];
    random_id(id);
    snprintf(name, sizeof name, "ttfleet authority %.12s", id);
    struct credentials authority = {0};
    struct credentials coordinator = {0};
    bool made =
        system_make_folder(folder, error) &&
        certificate_issue(ROLE_AUTHORITY, name, NULL, NULL, &authority, error) &&
        certificate_issue(ROLE_COORDINATOR, "coordinator", NULL, &authority, &coordinator, error) &&
        save_credentials(folder, "coordinator", &coordinator, error) &&
        save_credentials(folder, "authority", &authority, error);
    credentials_fini(&authority);
    credentials_fini(&coordinator);
    return made;
}

static bool save_issued(struct path path, const char *certificate, struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text, MADE_AT_PREFIX "%lld\n%s", (long long)time(NULL), certificate);
    bool written = write_new_file(path, text.data, error);
    buffer_fini(&text);
    return written;
}

bool authority_check_address(const char *coordinator, struct error *error)
{
    struct address address;
    if (!address_parse(&address, coordinator, error))
        return false;
    if (address.is_ipc || address_is_wildcard(&address))
        return FAIL(error,
                    "expected the address that agents dial, such as ttfleet.example.com:7400");
    return true;
}

bool authority_check_key(const char *folder, struct error *error)
{
    struct path key = path_of(folder, "", "authority", ".key");
    return access(key.text, R_OK) == 0 ||
           FAIL(error, "cannot read %s: %s", key.text, strerror(errno));
}

bool authority_has_invite(const char *folder, const char *name)
{
    struct path issued = path_of(folder, "agents/", name, ".pem");
    return exists(&issued);
}

static bool issue_invite(const char *folder, const char *name, const char *region,
                         const char *coordinator, struct buffer *invite, struct error *error)
{
    struct path issued = path_of(folder, "agents/", name, ".pem");
    if (exists(&issued))
        return FAIL(error, "%s already has an invite; machines may share it, or revoke it first",
                    name);
    struct credentials authority;
    struct credentials agent = {0};
    struct identity identity;
    bool made = load_credentials(folder, "authority", &authority, error) &&
                certificate_issue(ROLE_AGENT, name, region, &authority, &agent, error) &&
                credentials_identify(authority.authority, agent.certificate, &identity, error) &&
                system_make_folder(path_of(folder, "agents", "", "").text, error) &&
                save_issued(issued, agent.certificate, error);
    if (made) {
        agent.authority = memory_copy_text(authority.authority);
        invite_write(invite, coordinator, &identity, &agent);
    }
    credentials_fini(&authority);
    credentials_fini(&agent);
    return made;
}

bool authority_invite(const char *folder, const char *name, const char *region,
                      const char *coordinator, struct buffer *invite, struct error *error)
{
    struct fleet_folder_lock lock;
    if (!fleet_folder_lock(&lock, folder, FLEET_FOLDER_TO_CHANGE, error))
        return false;
    bool made = issue_invite(folder, name, region, coordinator, invite, error);
    fleet_folder_unlock(&lock);
    return made;
}

static bool move_to_revoked(const char *folder, const char *name, struct error *error)
{
    struct path issued = path_of(folder, "agents/", name, ".pem");
    if (!exists(&issued))
        return FAIL(error, "the fleet in %s has no invite named %s", folder, name);
    struct credentials agent = {0};
    struct identity identity;
    bool revoked = read_pem(path_of(folder, "", "authority", ".pem"), &agent.authority, error) &&
                   read_pem(issued, &agent.certificate, error) &&
                   credentials_identify(agent.authority, agent.certificate, &identity, error) &&
                   system_make_folder(path_of(folder, "revoked", "", "").text, error);
    if (revoked &&
        rename(issued.text, path_of(folder, "revoked/", identity.serial, ".pem").text) != 0)
        revoked = FAIL(error, "cannot move %s: %s", issued.text, strerror(errno));
    credentials_fini(&agent);
    return revoked;
}

bool authority_revoke(const char *folder, const char *name, struct error *error)
{
    struct fleet_folder_lock lock;
    if (!fleet_folder_lock(&lock, folder, FLEET_FOLDER_TO_CHANGE, error))
        return false;
    bool revoked = move_to_revoked(folder, name, error);
    fleet_folder_unlock(&lock);
    return revoked;
}

/* A file from 0.1.0 does not say, so its modification time stands in. */
static int64_t read_made_at_s(const struct path *path, const char *text)
{
    struct stat status = {0};
    if (text_starts_with(text, MADE_AT_PREFIX))
        return strtoll(text + strlen(MADE_AT_PREFIX), NULL, 10);
    stat(path->text, &status);
    return status.st_mtime;
}

static bool append_invite(GArray *invites, const char *folder, struct path path,
                          const char *authority, struct error *error)
{
    struct issued_invite invite = {0};
    char *text = NULL;
    bool valid = read_pem(path, &text, error) &&
                 (credentials_identify(authority, text, &invite.identity, error) ||
                  FAIL(error, "%s: %s", path.text, error->text));
    if (valid) {
        invite.made_at_s = read_made_at_s(&path, text);
        invite.is_revoked = authority_is_revoked(folder, invite.identity.serial);
        g_array_append_val(invites, invite);
    }
    free(text);
    return valid;
}

/* `subfolder` ends with a slash, and need not exist. */
static bool append_invites(GArray *invites, const char *folder, const char *subfolder,
                           const char *authority, struct error *error)
{
    struct path path = path_of(folder, subfolder, "", "");
    DIR *listing = opendir(path.text);
    if (!listing)
        return errno == ENOENT || FAIL(error, "cannot read %s: %s", path.text, strerror(errno));
    bool valid = true;
    for (struct dirent *entry = readdir(listing); valid && entry; entry = readdir(listing)) {
        if (text_ends_with(entry->d_name, ".pem"))
            valid = append_invite(invites, folder, path_of(folder, subfolder, entry->d_name, ""),
                                  authority, error);
    }
    closedir(listing);
    return valid;
}

static int compare_invites(const void *left, const void *right)
{
    const struct issued_invite *one = left;
    const struct issued_invite *other = right;
    int order = strcmp(one->identity.region, other->identity.region);
    if (order == 0)
        order = strcmp(one->identity.name, other->identity.name);
    if (order == 0)
        order = (one->made_at_s > other->made_at_s) - (one->made_at_s < other->made_at_s);
    return order ? order : other->is_revoked - one->is_revoked;
}

GArray *authority_list_invites(const char *folder, struct error *error)
{
    struct fleet_folder_lock lock;
    if (!fleet_folder_lock(&lock, folder, FLEET_FOLDER_TO_READ, error))
        return NULL;
    GArray *invites = g_array_new(false, false, sizeof(struct issued_invite));
    char *authority = NULL;
    if (read_authority(folder, &authority, error) &&
        append_invites(invites, folder, "agents/", authority, error) &&
        append_invites(invites, folder, "revoked/", authority, error))
        g_array_sort(invites, compare_invites);
    else
        g_clear_pointer(&invites, g_array_unref);
    fleet_folder_unlock(&lock);
    free(authority);
    return invites;
}

bool authority_is_revoked(const char *folder, const char *serial)
{
    struct path path = path_of(folder, "revoked/", serial, ".pem");
    /* If the folder cannot be read, every agent counts as revoked, so that none gets back in. */
    return exists(&path) || errno != ENOENT;
}

bool authority_load_coordinator(const char *folder, struct credentials *credentials,
                                struct error *error)
{
    if (!load_credentials(folder, "coordinator", credentials, error))
        return false;
    struct path revoked = path_of(folder, "revoked", "", "");
    if (access(revoked.text, X_OK) != 0 && errno != ENOENT)
        return FAIL(error, "cannot read %s: %s", revoked.text, strerror(errno));
    return true;
}
