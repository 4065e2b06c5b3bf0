/* coordinator/fleet/journal.h: what the coordinator itself writes to the store about a run.
 *
 * The writes are done in order and in the background. The journal must stay until it is settled. */
#pragma once

#include "common/timer.h"
#include "coordinator/fleet/roster.h"

struct journal {
    struct writer *writer;
    char key[RANDOM_ID_BYTES];
    int claim;
    size_t pending;
    struct error failure; /* the first, or empty */

    loop_handler *on_written; /* after each write, whether or not it worked */
    void *owner;
};

/* Gives the run its key, and writes its row and those of its agents. */
void journal_open(struct journal *journal, struct writer *writer, const struct spec *spec,
                  const struct roster *roster, loop_handler *on_written, void *owner);
void journal_fini(struct journal *journal);

bool journal_is_settled(const struct journal *journal);

void journal_note_readiness(struct journal *journal, const struct seat *seat, json_t *readiness);
void journal_note_clock(struct journal *journal, const struct seat *seat, const struct peer *peer);
void journal_note_server(struct journal *journal, const char *target, const json_t *readings);
void journal_note_start(struct journal *journal, int64_t wall_ns);
void journal_note_stop(struct journal *journal, const char *reason, int64_t since_start_ns);

/* `since_start_ns` is when it was last heard, and `started` its count then. */
void journal_note_loss(struct journal *journal, const struct seat *seat, const char *reason,
                       int64_t since_start_ns, int64_t started);
void journal_note_end(struct journal *journal, int64_t wall_ns);
