/* coordinator/store/writer_thread.h: the one thread that writes to the store, so that the event
 * loop never waits for the disk.
 *
 * Tasks are done in the order that they were submitted. All that are waiting go into one
 * transaction, and each one's handler is called only after the commit. While another process has
 * the store locked, they wait for it. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <uv.h>

#include "common/error.h"

struct writer;

/* On the writer thread, inside a transaction. A failure rolls back all of its tasks. */
typedef bool writer_work(sqlite3 *database, void *task, struct error *error);

/* On the loop. `failure` is NULL after a commit; otherwise nothing of the task was stored. */
typedef void writer_done(void *task, const char *failure);

/* Opens the store, making it if need be. NULL on failure. */
struct writer *writer_new(uv_loop_t *loop, const char *path, struct error *error);

/* First finishes every task, and calls its handler. Accepts NULL. */
void writer_free(struct writer *writer);

const char *writer_path(const struct writer *writer);

/* Whether it has been waiting for another process's lock for a second or more. */
bool writer_is_locked_out(struct writer *writer);

/* From now on a locked store fails a task, as it does during writer_free. */
void writer_stop_waiting(struct writer *writer);

/* How many tasks have failed so far. */
uint64_t writer_failure_count(const struct writer *writer);

/* The task belongs to the writer thread until `done`, which may be NULL. */
void writer_submit(struct writer *writer, writer_work *work, writer_done *done, void *task);

/* Runs one statement, as sql_run does. `sql` must be a literal, `parameters` is taken over, and
 * `done`, which gets `owner`, must not be NULL. */
void writer_submit_sql(struct writer *writer, const char *sql, json_t *parameters,
                       writer_done *done, void *owner);

/* Makes the thread yield to the others, such as an embedded agent's measuring loop. */
void writer_lower_priority(struct writer *writer);
