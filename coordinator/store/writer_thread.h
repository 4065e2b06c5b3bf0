/* coordinator/store/writer_thread.h: the store's one writer thread, so that the loop never waits on
 * disk.
 *
 * Work is done in the order given. Whatever is waiting goes into one transaction, and each piece
 * hears of it only after the commit. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <uv.h>

#include "common/error.h"

struct writer;

/* On the writer's thread, inside a transaction. */
typedef bool writer_work(sqlite3 *database, void *task, struct error *error);

/* On the loop. `failure` is NULL after a commit; otherwise nothing of the task was stored. */
typedef void writer_done(void *task, const char *failure);

struct writer *writer_new(uv_loop_t *loop, const char *path, struct error *error);

/* Finishes all the work that was given, and calls its handlers. Accepts NULL. */
void writer_free(struct writer *writer);

const char *writer_path(const struct writer *writer);

/* How many pieces of work have been told of a failure. */
uint64_t writer_failure_count(const struct writer *writer);

/* The task belongs to the writer's thread until `done`, which may be NULL. */
void writer_submit(struct writer *writer, writer_work *work, writer_done *done, void *task);

/* One statement; `sql` is a literal, `parameters` is taken over, and `done` is needed. */
void writer_submit_sql(struct writer *writer, const char *sql, json_t *parameters,
                       writer_done *done, void *owner);
