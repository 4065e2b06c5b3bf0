#include "coordinator/store/run_writer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/runs.h"

/* The run's key is parameter 1 of every statement. */
#define RUN_ID "(SELECT runs.id FROM runs WHERE runs.key = ?1)"
#define WHERE_AGENT " WHERE run = " RUN_ID " AND process = ?2"

static json_int_t whole_microseconds(int64_t nanoseconds)
{
    return greatest(0, nanoseconds) / MICROSECOND_NS;
}

static void on_done(void *argument, const char *failure)
{
    struct run_writer *run_writer = argument;
    run_writer->finished++;
    if (failure && !run_writer->has_failed) {
        run_writer->has_failed = true;
        error_set(&run_writer->failure, "%s", failure);
    }
    run_writer->on_written(run_writer->owner);
}

/* Takes over `parameters`, and puts the run's key before them. */
static void submit(struct run_writer *run_writer, const char *sql, json_t *parameters)
{
    json_array_insert_new(parameters, 0, json_string(run_writer->key));
    run_writer->submitted++;
    writer_submit_sql(run_writer->writer, sql, parameters, on_done, run_writer);
}

void run_writer_init(struct run_writer *run_writer, struct writer *writer, const char *key,
                     loop_handler *on_written, void *owner)
{
    *run_writer = (struct run_writer){.writer = writer, .on_written = on_written, .owner = owner};
    text_clean(run_writer->key, sizeof run_writer->key, key);
    run_writer->lock = run_lock_take(writer_path(writer), key);
    int cause = errno;
    /* A run that waited for agents has a writer already, which holds the lock to the end. */
    run_writer->has_failed = run_writer->lock < 0 && !run_lock_is_held(writer_path(writer), key);
    if (run_writer->has_failed)
        error_set(&run_writer->failure, "the store %s: cannot lock its -live file: %s",
                  writer_path(writer), strerror(cause));
}

void run_writer_fini(struct run_writer *run_writer)
{
    if (run_writer->writer && run_writer->lock >= 0)
        close(run_writer->lock);
}

bool run_writer_is_idle(const struct run_writer *run_writer)
{
    return run_writer->finished == run_writer->submitted;
}

void run_writer_save_run(struct run_writer *run_writer, const struct new_run *run)
{
    /* Not an upsert, which would use up a run's number each time. */
    submit(run_writer, "UPDATE runs SET plan_json = ?2 WHERE key = ?1",
           json_pack("[O]", run->plan));
    submit(run_writer,
           "INSERT INTO runs (key, parent, name, created_at_us, spec_json, plan_json, served_json)"
           " SELECT ?1, nullif(?, ''), ?, ?, ?, ?, ? WHERE " RUN_ID " IS NULL",
           json_pack("[ssIOOO?]", run->parent, run->name, (json_int_t)clock_wall_us(), run->spec,
                     run->plan, run->resume_state));
}

void run_writer_save_agent(struct run_writer *run_writer, const struct new_agent *agent)
{
    const struct identity *identity = agent->identity;
    submit(run_writer,
           "INSERT INTO run_agents (run, process, name, region, serial, timezone, share_json,"
           " agent_process, predecessor, takeover_json)"
           " VALUES (" RUN_ID ", ?, ?, ?, nullif(?, ''), nullif(?, ''), ?, ?, ?, ?)",
           json_pack("[sssss o? s? s? o?]", agent->source, identity->name, identity->region,
                     identity->serial, agent->zone_name,
                     agent->share ? share_to_json(agent->share) : NULL, agent->process,
                     agent->predecessor,
                     agent->takeover ? takeover_to_json(agent->takeover) : NULL));
}

void run_writer_save_absent_region(struct run_writer *run_writer, const char *region,
                                   const char *detail)
{
    submit(run_writer,
           "INSERT INTO run_agents (run, process, name, region, state, detail)"
           " VALUES (" RUN_ID ", 'none in ' || ?2, '', ?2, ?3, ?4)",
           json_pack("[sss?]", region, agent_state_name(AGENT_ABSENT), detail));
}

void run_writer_save_sharing(struct run_writer *run_writer, const char *other_key)
{
    submit(run_writer,
           "INSERT INTO events (run, kind, event_json)"
           " SELECT one.id, 'shared', json_object('run', other.id, 'name', other.name)"
           " FROM runs one, runs other"
           " WHERE one.key IN (?1, ?2) AND other.key IN (?1, ?2) AND one.id != other.id",
           json_pack("[s]", other_key));
}

void run_writer_save_key_failure(struct run_writer *run_writer, const char *problem,
                                 int64_t since_start_ns)
{
    submit(run_writer,
           "INSERT INTO events (run, kind, event_json)"
           " VALUES (" RUN_ID ", 'key_not_renewed', json_object('detail', ?2, 'at_us', ?3))",
           json_pack("[sI]", problem, whole_microseconds(since_start_ns)));
}

void run_writer_save_refusal(struct run_writer *run_writer)
{
    submit(run_writer, "UPDATE runs SET was_refused = 1 WHERE key = ?1", json_array());
}

void run_writer_save_readiness(struct run_writer *run_writer, const char *source, json_t *readiness)
{
    submit(run_writer, "UPDATE run_agents SET readiness_json = ?3" WHERE_AGENT,
           json_pack("[sO]", source, readiness));
}

void run_writer_save_clock(struct run_writer *run_writer, const char *agent_name, int64_t offset_ns,
                           int64_t error_ns)
{
    json_int_t now_us = whole_microseconds(clock_wall_ns());
    json_int_t offset_us = offset_ns / MICROSECOND_NS;
    /* Both are cut to whole microseconds, so the bound grows by one for each. */
    json_int_t error_us = whole_microseconds(error_ns) + 2;
    submit(run_writer,
           "INSERT INTO samples VALUES (" RUN_ID ", ?2, 'clock_offset_ms', ?3, ?4 / 1000.0),"
           " (" RUN_ID ", ?2, 'clock_error_ms', ?3, ?5 / 1000.0)",
           json_pack("[sIII]", agent_name, now_us, offset_us, error_us));
}

void run_writer_save_server_metrics(struct run_writer *run_writer, const char *target,
                                    json_t *metrics)
{
    json_int_t now_us = whole_microseconds(clock_wall_ns());
    submit(run_writer,
           "INSERT INTO samples SELECT " RUN_ID ", ?2, 'server_' || each.key, ?3, each.value"
           " FROM json_each(?4) AS each",
           json_pack("[sIo]", target, now_us, metrics));
}

void run_writer_save_start(struct run_writer *run_writer, int64_t wall_ns)
{
    submit(run_writer, "UPDATE runs SET started_at_us = ?2 WHERE key = ?1",
           json_pack("[I]", whole_microseconds(wall_ns)));
}

void run_writer_save_stop(struct run_writer *run_writer, const struct stop_reason *reason,
                          int64_t since_start_ns)
{
    submit(run_writer, INSERT_STOP_CAUSE_SQL, json_pack("[s]", stop_cause_name(reason->cause)));
    submit(run_writer, "UPDATE runs SET stop_reason = ?2, stopped_us = ?3 WHERE key = ?1",
           json_pack("[sI]", reason->text, whole_microseconds(since_start_ns)));
}

void run_writer_save_loss(struct run_writer *run_writer, const struct lost_agent *agent)
{
    json_t *ended_us = agent->last_heard_ns == NEVER_NS
                           ? json_null()
                           : json_integer(whole_microseconds(agent->last_heard_ns));
    submit(run_writer,
           "UPDATE run_agents SET detail = ?3, ended_us = ?4, started = max(started, ?5),"
           " state = ?6" WHERE_AGENT " AND state = ?7",
           json_pack("[ssoIss]", agent->source, agent->detail, ended_us, (json_int_t)agent->started,
                     agent_state_name(AGENT_LOST), agent_state_name(AGENT_WORKING)));
}

void run_writer_save_end(struct run_writer *run_writer, int64_t wall_ns)
{
    submit(run_writer, "UPDATE runs SET ended_at_us = ?2 WHERE key = ?1",
           json_pack("[I]", whole_microseconds(wall_ns)));
}

void run_writer_save_inferred_end(struct run_writer *run_writer)
{
    submit(run_writer,
           "UPDATE runs SET ended_at_us = coalesce(started_at_us, created_at_us) + max("
           " (SELECT coalesce(max(ended_us), 0) FROM run_agents WHERE run = runs.id),"
           " (SELECT coalesce(max(" RECORD_END_SQL "), 0) FROM records"
           " WHERE run = runs.id)) WHERE key = ?1",
           json_array());
}
