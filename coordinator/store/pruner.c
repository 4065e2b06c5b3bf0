#include "coordinator/store/pruner.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/sql.h"

static const int64_t LONGEST_PAUSE_NS = 60 * SECOND_NS;
static const int64_t PAUSE_BETWEEN_ROUNDS_NS = 20 * MILLISECOND_NS;

/* The table `pruned_runs` lists the deleted runs that still have records. */
#define PRUNED "(SELECT id FROM pruned_runs)"
#define SOME_PRUNED_RECORDS "(SELECT rowid FROM records WHERE run IN " PRUNED " LIMIT 10000)"

struct pruner {
    struct writer *writer;
    struct timer *timer;
    int64_t keep_ns;
    bool has_more; /* the last round deleted something; set on the writer thread */
};

/* A sweep's steps go with the sweep. A run that is still driven stays, however old. */
static bool mark_old_runs(sqlite3 *database, int64_t before_us, struct error *error)
{
    json_t *runs = sql_rows(database,
                            "SELECT key FROM runs WHERE parent IS NULL"
                            " AND coalesce(ended_at_us, created_at_us) < ? LIMIT 100",
                            json_pack("[I]", (json_int_t)before_us), error);
    bool marked = runs != NULL;
    for (size_t i = 0; marked && i < json_array_size(runs); i++) {
        const char *key = field_text(json_array_get(runs, i), "key");
        if (!run_lock_is_held(sqlite3_db_filename(database, "main"), key))
            marked = sql_run(database,
                             "INSERT INTO pruned_runs SELECT id FROM runs WHERE ? IN (key, parent)",
                             json_pack("[s]", key), error);
    }
    json_decref(runs);
    return marked;
}

/* A schedule's newest slot stays, since it says how far the schedule has come. */
static bool delete_old_slots(sqlite3 *database, int64_t before_us, struct error *error)
{
    return sql_run(
        database,
        "DELETE FROM slots WHERE is_settled AND due_at_us < min(?,"
        " (SELECT max(due_at_us) FROM slots others WHERE others.schedule = slots.schedule))",
        json_pack("[I]", (json_int_t)before_us), error);
}

static bool prune(sqlite3 *database, void *task, struct error *error)
{
    static const char *const deletions[] = {
        "DELETE FROM runs WHERE id IN " PRUNED,
        "DELETE FROM run_agents WHERE run IN " PRUNED,
        "DELETE FROM events WHERE run IN " PRUNED,
        "DELETE FROM samples WHERE run IN " PRUNED,
        "DELETE FROM records WHERE rowid IN " SOME_PRUNED_RECORDS,
        "DELETE FROM pruned_runs WHERE NOT EXISTS (SELECT 1 FROM records WHERE run = id)",
    };
    struct pruner *pruner = task;
    int64_t before_us = clock_wall_us() - pruner->keep_ns / MICROSECOND_NS;
    int changes = sqlite3_total_changes(database);
    bool done =
        mark_old_runs(database, before_us, error) && delete_old_slots(database, before_us, error);
    for (size_t i = 0; done && i < ARRAY_LENGTH(deletions); i++)
        done = sql_run(database, deletions[i], NULL, error);
    pruner->has_more = sqlite3_total_changes(database) != changes;
    return done;
}

static void on_pruned(void *task, const char *failure)
{
    struct pruner *pruner = task;
    if (failure)
        log_line("cannot prune %s", failure);
    if (pruner->has_more && !failure)
        timer_start(pruner->timer, PAUSE_BETWEEN_ROUNDS_NS);
    else
        timer_start(pruner->timer, least(pruner->keep_ns / 4, LONGEST_PAUSE_NS));
}

static void on_due(void *argument)
{
    struct pruner *pruner = argument;
    writer_submit(pruner->writer, prune, on_pruned, pruner);
}

struct pruner *pruner_new(uv_loop_t *loop, struct writer *writer, int64_t keep_ns)
{
    struct pruner *pruner = memory_new(1, sizeof *pruner);
    *pruner = (struct pruner){
        .writer = writer, .timer = timer_new(loop, on_due, pruner), .keep_ns = keep_ns};
    timer_start(pruner->timer, 0);
    return pruner;
}

void pruner_free(struct pruner *pruner)
{
    if (pruner)
        timer_free(pruner->timer);
    free(pruner);
}
