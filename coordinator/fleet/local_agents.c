#include "coordinator/fleet/local_agents.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A socket's path has room for 107 bytes. */
enum {
    LONGEST_TEMPORARY_FOLDER = 70
};

bool local_agents_make_address(struct local_agents *local, struct error *error)
{
    const char *base = getenv("TMPDIR");
    if (!base || base[0] != '/' || strlen(base) > LONGEST_TEMPORARY_FOLDER)
        base = "/tmp";
    buffer_format(&local->folder, "%s/ttfleet-XXXXXX", base);
    if (!mkdtemp(local->folder.data)) {
        buffer_fini(&local->folder);
        return FAIL(error, "cannot make a private folder in %s: %s", base, strerror(errno));
    }
    local->address.is_ipc = true;
    snprintf(local->address.host, sizeof local->address.host, "%s/link", local->folder.data);
    return true;
}

bool local_agents_add(struct local_agents *local, uv_loop_t *loop, struct agent_settings settings,
                      loop_handler *on_exit, void *owner, struct error *error)
{
    settings.coordinator = local->address;
    settings.name = settings.region;
    settings.quiet = true;
    struct agent *agent = agent_new(loop, &settings, on_exit, owner, error);
    if (agent)
        local->agents[local->count++] = agent;
    return agent != NULL;
}

void local_agents_close(struct local_agents *local)
{
    for (size_t i = 0; i < local->count; i++)
        agent_free(local->agents[i]);
    if (local->folder.data) {
        unlink(local->address.host);
        rmdir(local->folder.data);
    }
    buffer_fini(&local->folder);
}
