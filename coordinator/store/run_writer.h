/* coordinator/store/run_writer.h: what the coordinator itself writes to the store about a run.
 *
 * The writes are done in order and in the background. The journal must stay until it is settled. */
#pragma once

#include "common/event_loop.h"
#include "coordinator/run/roster.h"

struct run_setup {
    const char *key;
    json_t *served; /* what `serve` needs to take the run up again; NULL for any other run */
    const struct spec *spec;
    const struct roster *roster;
};

struct journal {
    struct writer *writer;
    char key[RANDOM_ID_BYTES];
    int claim;
    uint64_t submitted; /* writes, so far */
    uint64_t written;
    struct error failure; /* the first, or empty */

    loop_handler *on_written; /* after each write, whether or not it worked */
    void *owner;
};

/* Claims the run. A zeroed struct may be given to journal_fini. */
void journal_init(struct journal *journal, struct writer *writer, const char *key,
                  loop_handler *on_written, void *owner);
void journal_fini(struct journal *journal);

bool journal_is_settled(const struct journal *journal);

/* The run's row and those of its agents. It may be written first with an empty roster. */
void journal_note_setup(struct journal *journal, const struct run_setup *setup);
void journal_note_sharing(struct journal *journal, const char *other_key);
void journal_note_refusal(struct journal *journal);
void journal_note_readiness(struct journal *journal, const struct seat *seat, json_t *readiness);
void journal_note_clock(struct journal *journal, const struct seat *seat,
                        const struct vitals *vitals);
void journal_note_server(struct journal *journal, const char *target, const json_t *readings);
void journal_note_start(struct journal *journal, int64_t wall_ns);
void journal_note_stop(struct journal *journal, const char *reason, int64_t since_start_ns);

/* `since_start_ns` is when it was last heard, or NEVER_NS if that is not known, and `started` its
 * count then. */
void journal_note_loss(struct journal *journal, const struct seat *seat, const char *reason,
                       int64_t since_start_ns, int64_t started);
void journal_note_end(struct journal *journal, int64_t wall_ns);

/* For a run that may have ended unwatched: at the last sign of life in the store. */
void journal_note_unseen_end(struct journal *journal);
