/* coordinator/store/submissions.h: what clients submitted to `serve`, kept so that it can compile
 * their runs again after a restart.
 *
 * A submission is stored before its run's row. A trigger deletes it when that run ends. */
#pragma once

#include "coordinator/store/stored_run.h"
#include "coordinator/store/writer_thread.h"

struct new_submission {
    const char *run_key;
    json_t *fields;      /* all but the files, and with no secret; taken over */
    const json_t *files; /* path -> text; borrowed, and not to be changed, until `done` */
};

/* `done` gets `owner`. */
void submissions_save(struct writer *writer, struct new_submission submission, writer_done *done,
                      void *owner);

/* `*fields` gets the submission with its "files", which the caller owns, or NULL if that run has
 * none. */
bool submissions_read(sqlite3 *database, const char *run_key, json_t **fields, struct error *error);

/* The same for the schedule that a client added under that name. */
bool submissions_read_of_schedule(sqlite3 *database, const char *name, json_t **fields,
                                  struct error *error);

/* For the start of `serve`. Deletes what it had only begun to write when it was killed: a
 * submission that has no run, and a sweep's step that has no agents. */
bool submissions_clear_partial_writes(sqlite3 *database, struct error *error);

/* As runs_end_abandoned, for a run whose submission is missing or of no use. `reason` says why. */
bool submissions_abandon_run(sqlite3 *database, const struct stored_run *run, const char *reason,
                             struct error *error);
