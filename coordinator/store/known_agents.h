/* coordinator/store/known_agents.h: the agents that `serve` has seen, in the store.
 *
 * The functions that take a writer work in the background, and log a failure. */
#pragma once

#include <glib.h>

#include "common/random.h"
#include "common/text.h"
#include "coordinator/store/writer_thread.h"

enum {
    DEPARTURE_REASON_BYTES = 256
};

enum presence {
    PRESENCE_CONNECTED,
    PRESENCE_STOPPED,  /* it said goodbye */
    PRESENCE_LOST,     /* it did not */
    PRESENCE_REPLACED, /* it left either way, and another of its region has joined since */
    PRESENCE_REVOKED,  /* it was cut off, because its invite was revoked */
};

/* As stored, and as the API gives them. NULL-terminated. */
extern const char *const PRESENCE_NAMES[];

/* One process. Replicas that share an invite have the same name. */
struct known_agent {
    char process[RANDOM_ID_BYTES];
    char name[NAME_BYTES];
    char region[NAME_BYTES];
    char version[NAME_BYTES]; /* empty if it is not known */
    enum presence presence;
    int64_t last_seen_us;                /* while it is connected, when it joined */
    char reason[DEPARTURE_REASON_BYTES]; /* why it left, for people; empty while it is connected */
    bool is_spare; /* it is new, and has replaced no other; this is not stored */
};

/* Every struct known_agent; NULL on failure. Free it with g_ptr_array_unref. */
GPtrArray *known_agent_rows_load(sqlite3 *database, struct error *error);

void known_agent_rows_save(struct writer *writer, const struct known_agent *agent);
void known_agent_rows_delete(struct writer *writer, const struct known_agent *agent);

/* Sets when those that are connected were last seen. */
void known_agent_rows_touch(struct writer *writer, int64_t now_us);
