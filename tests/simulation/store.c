#include "tests/simulation/store.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/run_writer.h"
#include "tests/simulation/ledger.h"

static const int64_t LONGEST_LOCK_NS = 10 * SECOND_NS;

enum write_kind {
    UPDATE_RUN,
    INSERT_AGENT,
    UPDATE_WORKING_AGENT,
    STORE_BATCH,
};

struct write {
    enum write_kind kind;

    struct run_writer *run_writer;
    json_t *columns;

    struct incoming_batch incoming;
    const struct batch *batch;
    batch_handler *on_done;
    void *owner;
};

static struct {
    json_t *run;
    json_t *agents;
    GQueue waiting;
    GQueue committed; /* or rolled back */
    const char *failure;
    int64_t locked_since_ns;
    int64_t locked_until_ns;
} store;

static void free_write(void *argument)
{
    struct write *write = argument;
    json_decref(write->columns);
    free(write);
}

void store_begin(void)
{
    store.run = json_object();
    store.agents = json_array();
    store.locked_until_ns = 0;
}

void store_drop_writes(void)
{
    g_queue_clear_full(&store.waiting, free_write);
    g_queue_clear_full(&store.committed, free_write);
}

void store_end(void)
{
    store_drop_writes();
    json_decref(store.run);
    json_decref(store.agents);
}

struct stored_run *store_read_run(bool is_driven)
{
    if (!field_is_set(store.run, "key"))
        return NULL;
    json_t *row = json_copy(store.run);
    json_t *agent_rows = json_array();
    for (size_t i = 0; i < json_array_size(store.agents); i++)
        json_array_append_new(agent_rows, json_copy(json_array_get(store.agents, i)));
    struct stored_run *run = stored_run_new(row, agent_rows, is_driven);
    json_decref(row);
    json_decref(agent_rows);
    return run;
}

void store_inject_faults(void)
{
    if (world.now_ns < store.locked_until_ns || !has_fault(0.05))
        return;
    store.locked_since_ns = world.now_ns;
    store.locked_until_ns = random_moment_within(LONGEST_LOCK_NS);
}

bool writer_is_locked_out(struct writer *writer G_GNUC_UNUSED)
{
    return world.now_ns < store.locked_until_ns && !g_queue_is_empty(&store.waiting) &&
           world.now_ns >= store.locked_since_ns + SECOND_NS;
}

/* Takes over `columns`. */
static void submit(struct run_writer *run_writer, enum write_kind kind, json_t *columns)
{
    struct write *write = memory_new(1, sizeof *write);
    *write = (struct write){.kind = kind, .run_writer = run_writer, .columns = columns};
    run_writer->submitted++;
    g_queue_push_tail(&store.waiting, write);
}

static json_int_t microseconds(int64_t nanoseconds)
{
    return greatest(0, nanoseconds) / MICROSECOND_NS;
}

void run_writer_init(struct run_writer *run_writer, struct writer *writer, const char *key,
                     loop_handler *on_written, void *owner)
{
    *run_writer =
        (struct run_writer){.writer = writer, .lock = -1, .on_written = on_written, .owner = owner};
    text_clean(run_writer->key, sizeof run_writer->key, key);
}

void run_writer_save_run(struct run_writer *run_writer, const struct new_run *run)
{
    submit(run_writer, UPDATE_RUN, json_pack("{ss sO}", "key", run_writer->key, "plan", run->plan));
}

void run_writer_save_agent(struct run_writer *run_writer, const struct new_agent *agent)
{
    const struct identity *identity = agent->identity;
    submit(run_writer, INSERT_AGENT,
           json_pack("{ss ss ss ss so* ss* ss* so*}", "process", agent->source, "name",
                     identity->name, "region", identity->region, "state", "working", "share",
                     agent->share ? share_to_json(agent->share) : NULL, "agent_process",
                     agent->process, "predecessor", agent->predecessor, "takeover",
                     agent->takeover ? takeover_to_json(agent->takeover) : NULL));
}

void run_writer_save_readiness(struct run_writer *run_writer, const char *source, json_t *readiness)
{
    submit(run_writer, UPDATE_WORKING_AGENT,
           json_pack("{ss sO}", "process", source, "readiness", readiness));
}

void run_writer_save_clock(struct run_writer *run_writer, const char *agent_name G_GNUC_UNUSED,
                           int64_t offset_ns G_GNUC_UNUSED, int64_t error_ns G_GNUC_UNUSED)
{
    submit(run_writer, UPDATE_RUN, NULL);
}

void run_writer_save_start(struct run_writer *run_writer, int64_t wall_ns)
{
    submit(run_writer, UPDATE_RUN, json_pack("{sI}", "started_at_us", microseconds(wall_ns)));
}

void run_writer_save_stop(struct run_writer *run_writer, const struct stop_reason *reason,
                          int64_t since_start_ns G_GNUC_UNUSED)
{
    submit(run_writer, UPDATE_RUN,
           json_pack("{ss ss}", "stop_cause", stop_cause_name(reason->cause), "stop_reason",
                     reason->text));
}

void run_writer_save_loss(struct run_writer *run_writer, const struct lost_agent *agent)
{
    submit(run_writer, UPDATE_WORKING_AGENT,
           json_pack("{ss ss ss}", "process", agent->source, "state", "lost", "detail",
                     agent->detail));
}

void run_writer_save_end(struct run_writer *run_writer, int64_t wall_ns)
{
    submit(run_writer, UPDATE_RUN, json_pack("{sI}", "ended_at_us", microseconds(wall_ns)));
}

void run_writer_save_inferred_end(struct run_writer *run_writer)
{
    run_writer_save_end(run_writer, clock_wall_ns());
}

bool batches_submit(struct writer *writer G_GNUC_UNUSED, const struct message *message,
                    uint64_t sender, batch_handler *on_done, void *owner)
{
    struct write *write = memory_new(1, sizeof *write);
    write->kind = STORE_BATCH;
    write->batch = ledger_find_batch(message->payload);
    write->on_done = on_done;
    write->owner = owner;
    write->incoming.sender = sender;
    write->incoming.key = batch_key_from(message->fields);
    write->incoming.oldest_held = field_integer(message->fields, "oldest");
    write->incoming.batch = *write->batch;
    g_queue_push_tail(&store.waiting, write);
    return true;
}

static json_t *row_of(const char *source)
{
    return (json_t *)fields_find(store.agents, "process", source);
}

static void store_event(json_t *row, const json_t *event)
{
    if (field_is(event, "kind", "took_over"))
        json_object_set(row, "took_over_us", json_object_get(event, "at_us"));
    if (!field_is(event, "kind", "ended"))
        return;
    json_object_set(row, "state", json_object_get(event, "reason"));
    json_object_set(row, "detail", json_object_get(event, "detail"));
    field_set_number(row, "most_tokens", field_number(event, "spent_tokens"));
}

static void store_contents(json_t *row, const struct batch *batch)
{
    const json_t *events = json_object_get(batch->notes, "events");
    int64_t recorded = field_integer(row, "recorded") + (int64_t)batch->records.count;
    json_object_set(row, "started", json_object_get(batch->notes, "started"));
    field_set_integer(row, "recorded", recorded);
    json_object_set(row, "measured", json_object_get(row, "recorded"));
    json_object_set(row, "succeeded", json_object_get(row, "recorded"));
    if (field_is_set(batch->notes, "most_tokens"))
        json_object_set(row, "most_tokens", json_object_get(batch->notes, "most_tokens"));
    for (size_t i = 0; i < json_array_size(events); i++)
        store_event(row, json_array_get(events, i));
}

static void commit_batch(struct write *write)
{
    struct incoming_batch *incoming = &write->incoming;
    json_t *row = row_of(incoming->key.process);
    REQUIRE(row != NULL);
    incoming->source_is_known = true;
    incoming->disposition = batch_classify(field_integer(row, "last_sequence"),
                                           incoming->key.sequence, incoming->oldest_held);
    if (incoming->disposition != BATCH_NEW)
        return;
    ledger_add_stored(write->batch);
    field_set_integer(row, "last_sequence", incoming->key.sequence);
    store_contents(row, write->batch);
}

static void commit(struct write *write)
{
    if (write->kind == STORE_BATCH) {
        commit_batch(write);
    } else if (write->kind == INSERT_AGENT) {
        json_array_append(store.agents, write->columns);
    } else if (write->kind == UPDATE_RUN) {
        json_object_update(store.run, write->columns);
    } else {
        json_t *row = row_of(field_text(write->columns, "process"));
        if (field_is(row, "state", "working"))
            json_object_update(row, write->columns);
    }
}

static bool only_batches_are_waiting(void)
{
    for (GList *each = store.waiting.head; each; each = each->next) {
        if (((const struct write *)each->data)->kind != STORE_BATCH)
            return false;
    }
    return true;
}

static void commit_all(void)
{
    store.failure = has_fault(0.01) && only_batches_are_waiting() ? "the disk is full" : NULL;
    for (GList *each = store.waiting.head; each && !store.failure; each = each->next)
        commit(each->data);
    store.committed = store.waiting;
    g_queue_init(&store.waiting);
}

static void call_handler(struct write *write)
{
    if (write->kind == STORE_BATCH) {
        write->on_done(write->owner, &write->incoming, store.failure);
        return;
    }
    write->run_writer->finished++;
    write->run_writer->on_written(write->run_writer->owner);
}

bool store_work(void)
{
    if (g_queue_is_empty(&store.committed)) {
        bool can_commit =
            !g_queue_is_empty(&store.waiting) && world.now_ns >= store.locked_until_ns;
        if (can_commit)
            commit_all();
        return can_commit;
    }
    while (!g_queue_is_empty(&store.committed)) {
        struct write *write = g_queue_pop_head(&store.committed);
        call_handler(write);
        free_write(write);
    }
    return true;
}
