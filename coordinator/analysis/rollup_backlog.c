#include "coordinator/analysis/rollup_backlog.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "common/label.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/system.h"
#include "coordinator/analysis/rollup_builder.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/store.h"

enum {
    RUNS_SAVED_TOGETHER = 16,
    REQUESTS_SAVED_TOGETHER = 100 * 1000,
    LEAST_LOCK_WAIT_MS = 100,
    LONGEST_LOCK_WAIT_MS = 5000,

    /* A larger run takes long enough to delay a shutdown, and much memory. */
    MOST_REQUESTS_IN_BACKGROUND = 200 * 1000,
    ROUND_PERIOD_S = 60,
    LEAST_RUNS_ANNOUNCED = 5000,
};

struct rollup_thread {
    char *store_path;
    pthread_t thread;
    atomic_bool is_stopping;
    sem_t stop_signal;
};

struct backlog {
    sqlite3 *database;
    struct rollups *rollups;
    const struct rollup_thread *thread; /* NULL unless this is its work */
    GArray *runs;                       /* their ids; NULL if they could not be listed */
    size_t next;

    /* Made, and not yet saved. */
    struct encoded_rollup made[RUNS_SAVED_TOGETHER];
    size_t made_count;
    int64_t made_requests;
};

static void backlog_open(struct backlog *backlog, const char *store_path, const char *name,
                         struct window span)
{
    struct error unused;
    backlog->database = store_open(store_path, STORE_TO_READ, &unused);
    if (backlog->database)
        backlog->rollups = rollups_new(backlog->database, ROLLUP_VERSION, &unused);
    if (backlog->rollups)
        backlog->runs =
            rollups_list_missing(backlog->rollups, name, span.from_us, span.to_us, &unused);
}

static void backlog_close(struct backlog *backlog)
{
    for (size_t i = 0; i < RUNS_SAVED_TOGETHER; i++)
        encoded_rollup_fini(&backlog->made[i]);
    g_clear_pointer(&backlog->runs, g_array_unref);
    rollups_free(backlog->rollups);
    store_close(backlog->database);
}

static bool is_to_be_made(const struct backlog *backlog, const struct stored_run *run)
{
    return !backlog->thread || run->measured <= MOST_REQUESTS_IN_BACKGROUND;
}

/* Another process may have made it since the runs were listed, or pruned the run. */
static void make_if_missing(struct backlog *backlog, int64_t id)
{
    struct encoded_rollup *rollup = &backlog->made[backlog->made_count];
    struct stored_run *run = NULL;
    struct error unused;
    if (!rollups_read(backlog->rollups, id, NO_ROLLUP_METRIC, rollup, &unused) ||
        rollup->counts.length > 0 ||
        runs_find_id(backlog->database, id, &run, &unused) != RUN_FOUND)
        return;
    if (is_to_be_made(backlog, run) &&
        rollup_build(rollup, backlog->database, run, WHOLE_ROLLUP, &unused) == ROLLUP_BUILT &&
        rollups_stamp(backlog->rollups, rollup, &unused)) {
        backlog->made_count++;
        backlog->made_requests += run->measured;
    }
    stored_run_free(run);
}

static bool has_work(const struct backlog *backlog)
{
    return backlog->runs && backlog->next < backlog->runs->len &&
           !(backlog->thread && backlog->thread->is_stopping);
}

/* The more work would be wasted, the longer a locked store is worth waiting for. */
static int lock_wait_ms(const struct backlog *backlog)
{
    int64_t runs_left = (int64_t)(backlog->runs->len - backlog->next);
    if (backlog->thread)
        return 10 * LEAST_LOCK_WAIT_MS;
    return (int)least(LEAST_LOCK_WAIT_MS + runs_left, LONGEST_LOCK_WAIT_MS);
}

static bool make_and_save_some(struct backlog *backlog)
{
    struct error unused;
    backlog->made_count = 0;
    backlog->made_requests = 0;
    if (!store_begin_snapshot(backlog->database, &unused))
        return false;
    while (has_work(backlog) && backlog->made_count < RUNS_SAVED_TOGETHER &&
           backlog->made_requests < REQUESTS_SAVED_TOGETHER)
        make_if_missing(backlog, g_array_index(backlog->runs, int64_t, backlog->next++));
    return rollups_save(backlog->rollups, backlog->made, backlog->made_count, lock_wait_ms(backlog),
                        &unused);
}

static void work_through(struct backlog *backlog)
{
    if (has_work(backlog) && backlog->runs->len >= LEAST_RUNS_ANNOUNCED)
        log_line("rolling up %s runs for `history`, once; it can take minutes",
                 label_count(backlog->runs->len).text);
    while (has_work(backlog) && make_and_save_some(backlog))
        continue;
}

void rollup_backlog_clear(const char *store_path, const char *name, struct window span)
{
    struct backlog backlog = {0};
    backlog_open(&backlog, store_path, name, span);
    work_through(&backlog);
    backlog_close(&backlog);
}

static void do_a_round(const struct rollup_thread *thread)
{
    struct backlog backlog = {.thread = thread};
    backlog_open(&backlog, thread->store_path, NULL, ALL_TIME);
    work_through(&backlog);
    backlog_close(&backlog);
}

static void *do_rounds(void *argument)
{
    struct rollup_thread *thread = argument;
    thread_set_low_priority();
    while (!thread->is_stopping) {
        do_a_round(thread);
        struct timespec next_round = {.tv_sec = time(NULL) + ROUND_PERIOD_S};
        sem_timedwait(&thread->stop_signal, &next_round);
    }
    return NULL;
}

static void release(struct rollup_thread *thread)
{
    sem_destroy(&thread->stop_signal);
    free(thread->store_path);
    free(thread);
}

struct rollup_thread *rollup_thread_new(const char *store_path)
{
    struct rollup_thread *thread = memory_new(1, sizeof *thread);
    thread->store_path = memory_copy_text(store_path);
    sem_init(&thread->stop_signal, 0, 0);
    if (pthread_create(&thread->thread, NULL, do_rounds, thread) == 0)
        return thread;
    release(thread);
    return NULL;
}

void rollup_thread_free(struct rollup_thread *thread)
{
    if (!thread)
        return;
    thread->is_stopping = true;
    sem_post(&thread->stop_signal);
    pthread_join(thread->thread, NULL);
    release(thread);
}
