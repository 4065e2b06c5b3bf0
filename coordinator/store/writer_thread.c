#include "coordinator/store/writer_thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/event_loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/system.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

enum {
    SQLITE_STEPS_PER_YIELD = 500, /* about seven records */
    LOCK_ATTEMPT_MS = 1000,
    LOCK_ATTEMPTS_BEFORE_LOGGING = 5,
};

struct queued_task {
    writer_work *work;
    writer_done *done;
    void *task;
    char *failure; /* NULL after a commit */
    STAILQ_ENTRY(queued_task) siblings;
};

STAILQ_HEAD(task_list, queued_task);

struct writer {
    char *path;
    sqlite3 *database;
    struct wakeup *wakeup; /* runs call_handlers on the loop */
    pthread_t thread;
    uint64_t failure_count;
    atomic_bool is_locked_out;
    atomic_bool waits_for_locks;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t has_work;
    struct task_list waiting;
    struct task_list finished;
    bool is_closing;
};

struct statement {
    const char *sql;
    json_t *parameters;
    writer_done *done;
    void *owner;
};

/* Agents spool their results meanwhile, so nothing is lost by waiting. */
static bool begin_transaction(struct writer *writer, struct error *error)
{
    int attempts = 1;
    bool has_begun = sql_run(writer->database, "BEGIN IMMEDIATE", NULL, error);
    while (!has_begun && sqlite3_errcode(writer->database) == SQLITE_BUSY &&
           (writer->waits_for_locks || attempts < LOCK_ATTEMPTS_BEFORE_LOGGING)) {
        writer->is_locked_out = true;
        if (attempts++ == LOCK_ATTEMPTS_BEFORE_LOGGING)
            log_line("another process has locked the store %s; waiting for it", writer->path);
        has_begun = sql_run(writer->database, "BEGIN IMMEDIATE", NULL, error);
    }
    if (has_begun && attempts > LOCK_ATTEMPTS_BEFORE_LOGGING)
        log_line("the store %s is free again", writer->path);
    writer->is_locked_out = false;
    return has_begun;
}

static void commit_together(struct writer *writer, struct task_list *tasks)
{
    sqlite3 *database = writer->database;
    struct error error;
    bool stored = begin_transaction(writer, &error);
    for (struct queued_task *queued = STAILQ_FIRST(tasks); queued && stored;
         queued = STAILQ_NEXT(queued, siblings))
        stored = queued->work(database, queued->task, &error);
    if (stored && sql_run(database, "COMMIT", NULL, &error))
        return;
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    for (struct queued_task *queued = STAILQ_FIRST(tasks); queued;
         queued = STAILQ_NEXT(queued, siblings))
        queued->failure = memory_copy_text(error.text);
}

static void *write_until_closed(void *argument)
{
    struct writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_closing || !STAILQ_EMPTY(&writer->waiting)) {
        if (STAILQ_EMPTY(&writer->waiting)) {
            pthread_cond_wait(&writer->has_work, &writer->lock);
            continue;
        }
        struct task_list tasks = STAILQ_HEAD_INITIALIZER(tasks);
        STAILQ_CONCAT(&tasks, &writer->waiting);
        pthread_mutex_unlock(&writer->lock);
        commit_together(writer, &tasks);
        pthread_mutex_lock(&writer->lock);
        STAILQ_CONCAT(&writer->finished, &tasks);
        wakeup_signal(writer->wakeup);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void call_handlers(void *argument)
{
    struct writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    struct queued_task *queued = STAILQ_FIRST(&writer->finished);
    STAILQ_INIT(&writer->finished);
    pthread_mutex_unlock(&writer->lock);
    while (queued) {
        struct queued_task *next = STAILQ_NEXT(queued, siblings);
        writer->failure_count += queued->failure != NULL;
        if (queued->done)
            queued->done(queued->task, queued->failure);
        free(queued->failure);
        free(queued);
        queued = next;
    }
}

static void free_writer(struct writer *writer)
{
    wakeup_free(writer->wakeup);
    store_close(writer->database);
    pthread_cond_destroy(&writer->has_work);
    pthread_mutex_destroy(&writer->lock);
    free(writer->path);
    free(writer);
}

struct writer *writer_new(uv_loop_t *loop, const char *path, struct error *error)
{
    sqlite3 *database = store_open(path, STORE_TO_WRITE, error);
    if (!database)
        return NULL;
    struct writer *writer = memory_new(1, sizeof *writer);
    writer->path = memory_copy_text(path);
    writer->database = database;
    writer->waits_for_locks = true;
    sqlite3_busy_timeout(database, LOCK_ATTEMPT_MS);
    writer->wakeup = wakeup_new(loop, call_handlers, writer);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->has_work, NULL);
    STAILQ_INIT(&writer->waiting);
    STAILQ_INIT(&writer->finished);
    int status = pthread_create(&writer->thread, NULL, write_until_closed, writer);
    if (status == 0)
        return writer;
    error_set(error, "cannot start the store's thread: %s", strerror(status));
    free_writer(writer);
    return NULL;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    writer_stop_waiting(writer);
    pthread_mutex_lock(&writer->lock);
    writer->is_closing = true;
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    /* A handler may submit more tasks, which the calling thread now does itself. */
    call_handlers(writer);
    while (!STAILQ_EMPTY(&writer->waiting)) {
        commit_together(writer, &writer->waiting);
        STAILQ_CONCAT(&writer->finished, &writer->waiting);
        call_handlers(writer);
    }
    free_writer(writer);
}

const char *writer_path(const struct writer *writer)
{
    return writer->path;
}

bool writer_is_locked_out(struct writer *writer)
{
    return writer->is_locked_out;
}

void writer_stop_waiting(struct writer *writer)
{
    writer->waits_for_locks = false;
}

uint64_t writer_failure_count(const struct writer *writer)
{
    return writer->failure_count;
}

void writer_submit(struct writer *writer, writer_work *work, writer_done *done, void *task)
{
    struct queued_task *queued = memory_new(1, sizeof *queued);
    *queued = (struct queued_task){.work = work, .done = done, .task = task};
    pthread_mutex_lock(&writer->lock);
    STAILQ_INSERT_TAIL(&writer->waiting, queued, siblings);
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
}

static bool run_statement(sqlite3 *database, void *task, struct error *error)
{
    struct statement *statement = task;
    return sql_run(database, statement->sql, json_incref(statement->parameters), error);
}

static void finish_statement(void *task, const char *failure)
{
    struct statement *statement = task;
    statement->done(statement->owner, failure);
    json_decref(statement->parameters);
    free(statement);
}

void writer_submit_sql(struct writer *writer, const char *sql, json_t *parameters,
                       writer_done *done, void *owner)
{
    struct statement *statement = memory_new(1, sizeof *statement);
    /* A copy, since jansson's values must not be shared between threads. */
    *statement = (struct statement){sql, json_deep_copy(parameters), done, owner};
    json_decref(parameters);
    writer_submit(writer, run_statement, finish_statement, statement);
}

static int yield_core(void *unused)
{
    (void)unused;
    sched_yield();
    return 0;
}

/* The kernel takes a core back only at its tick, which is milliseconds away. */
static bool lower_priority(sqlite3 *database, void *task, struct error *error)
{
    sqlite3_progress_handler(database, SQLITE_STEPS_PER_YIELD, yield_core, NULL);
    (void)task;
    (void)error;
    thread_set_low_priority();
    return true;
}

void writer_lower_priority(struct writer *writer)
{
    writer_submit(writer, lower_priority, NULL, NULL);
}
