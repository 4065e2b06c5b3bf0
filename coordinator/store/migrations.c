#include "coordinator/store/migrations.h"

#include "common/memory.h"

const char *const MIGRATIONS[] = {
    /* Format 1 */
    "CREATE TABLE runs ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL,"
    " parent TEXT REFERENCES runs (key),"
    " created_at_us INTEGER NOT NULL, started_at_us INTEGER, ended_at_us INTEGER,"
    " stopped_us INTEGER, stop_reason TEXT, spec_json TEXT NOT NULL, plan_json TEXT NOT NULL);"

    "CREATE TABLE run_agents ("
    " run INTEGER NOT NULL REFERENCES runs, process TEXT NOT NULL, name TEXT NOT NULL,"
    " region TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'working', detail TEXT, ended_us INTEGER,"
    " last_sequence INTEGER NOT NULL DEFAULT 0, started INTEGER NOT NULL DEFAULT 0,"
    " recorded INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,"
    " succeeded INTEGER NOT NULL DEFAULT 0, readiness_json TEXT, PRIMARY KEY (run, process));"

    "CREATE TABLE records ("
    " run INTEGER NOT NULL REFERENCES runs, request_id TEXT, region TEXT, agent TEXT, target TEXT,"
    " stage INTEGER, part TEXT, prefix_group INTEGER, conversation INTEGER, turn INTEGER,"
    " warmup INTEGER, due_us INTEGER, start_us INTEGER, lag_us INTEGER, status TEXT,"
    " http_status INTEGER, error TEXT, finish_reason TEXT, ttft_us INTEGER, ttfa_us INTEGER,"
    " e2e_us INTEGER, tpot_us INTEGER, itl_max_us INTEGER, chunks INTEGER,"
    " max_events_per_read INTEGER, input_tokens INTEGER, output_tokens INTEGER,"
    " cached_tokens INTEGER, reasoning_tokens INTEGER, token_source TEXT,"
    " asked_input_tokens INTEGER, asked_output_tokens INTEGER, server_queue_us INTEGER,"
    " server_prefill_us INTEGER, server_processing_us INTEGER, reused INTEGER, dns_us INTEGER,"
    " connect_us INTEGER, tls_us INTEGER, upload_us INTEGER, headers_us INTEGER, rtt_us INTEGER,"
    " gaps BLOB);"
    "CREATE INDEX records_by_run ON records (run);"

    "CREATE TABLE events ("
    " run INTEGER NOT NULL REFERENCES runs, agent TEXT, region TEXT, kind TEXT NOT NULL,"
    " event_json TEXT NOT NULL);"
    "CREATE INDEX events_by_run ON events (run);"

    "CREATE TABLE samples ("
    " run INTEGER NOT NULL REFERENCES runs, source TEXT NOT NULL, name TEXT NOT NULL,"
    " at_us INTEGER NOT NULL, value REAL NOT NULL);"
    "CREATE INDEX samples_by_run ON samples (run, source, name);",

    /* Format 2 */
    "ALTER TABLE runs ADD COLUMN served_json TEXT;"
    "ALTER TABLE runs ADD COLUMN was_refused INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX runs_by_name ON runs (name);"
    "CREATE INDEX unended_runs ON runs (id) WHERE ended_at_us IS NULL;"
    "CREATE INDEX runs_by_parent ON runs (parent);"
    "ALTER TABLE run_agents ADD COLUMN serial TEXT;"
    "ALTER TABLE run_agents ADD COLUMN timezone TEXT;"
    "ALTER TABLE run_agents ADD COLUMN strain_json TEXT;"
    "ALTER TABLE records ADD COLUMN failed_after_us INTEGER;"

    "CREATE TABLE schedules ("
    " name TEXT PRIMARY KEY, is_from_file INTEGER NOT NULL, added_at_us INTEGER NOT NULL,"
    " spent_tokens REAL NOT NULL DEFAULT 0, spent_cost REAL NOT NULL DEFAULT 0,"
    " last_tokens REAL NOT NULL DEFAULT 0, last_cost REAL NOT NULL DEFAULT 0,"
    " is_spent INTEGER NOT NULL DEFAULT 0, misses_slo INTEGER NOT NULL DEFAULT 0, untold TEXT);"

    "CREATE TABLE schedule_sources (name TEXT PRIMARY KEY, source_json TEXT NOT NULL);"

    "CREATE TABLE slots ("
    " schedule TEXT NOT NULL, due_at_us INTEGER NOT NULL, count INTEGER NOT NULL DEFAULT 1,"
    " run_key TEXT, skipped TEXT, is_settled INTEGER NOT NULL DEFAULT 0, met INTEGER,"
    " PRIMARY KEY (schedule, due_at_us));"
    "CREATE INDEX slots_by_run ON slots (run_key);"

    "CREATE TABLE pruned_runs (id INTEGER PRIMARY KEY);",

    /* Format 3 */
    "ALTER TABLE records ADD COLUMN model TEXT;"
    "ALTER TABLE records ADD COLUMN refused INTEGER;"
    "ALTER TABLE records ADD COLUMN tpot_basis TEXT;"
    "ALTER TABLE records ADD COLUMN cache_write_tokens INTEGER;"
    "ALTER TABLE records ADD COLUMN least_input_tokens INTEGER;"
    "ALTER TABLE records ADD COLUMN resends INTEGER;"
    "ALTER TABLE records ADD COLUMN retry_after_us INTEGER;"
    "ALTER TABLE runs ADD COLUMN status TEXT;"
    "ALTER TABLE runs ADD COLUMN status_batches INTEGER;",

    /* Format 4 */
    "ALTER TABLE run_agents ADD COLUMN share_json TEXT;"
    "ALTER TABLE run_agents ADD COLUMN most_tokens REAL;"
    "ALTER TABLE run_agents ADD COLUMN most_cost REAL;"
    "ALTER TABLE run_agents ADD COLUMN agent_process TEXT;"
    "ALTER TABLE run_agents ADD COLUMN predecessor TEXT;"
    "ALTER TABLE run_agents ADD COLUMN takeover_json TEXT;"
    "ALTER TABLE run_agents ADD COLUMN took_over_us INTEGER;"

    /* Runs that wait, and sweeps, until they end. */
    "CREATE TABLE submissions (run_key TEXT PRIMARY KEY, fields_json TEXT NOT NULL);"
    "CREATE TABLE submission_files ("
    " run_key TEXT NOT NULL, path TEXT NOT NULL, text BLOB NOT NULL, PRIMARY KEY (run_key, path));"
    "CREATE TRIGGER forget_submission AFTER UPDATE OF ended_at_us ON runs BEGIN"
    " DELETE FROM submissions WHERE run_key = new.key;"
    " DELETE FROM submission_files WHERE run_key = new.key; END;"

    /* Alerts, which take over what a schedule had yet to tell its webhook. */
    "CREATE TABLE alert_states (schedule TEXT PRIMARY KEY, state_json TEXT NOT NULL);"
    "CREATE TABLE alert_outbox (id INTEGER PRIMARY KEY, receiver TEXT NOT NULL, body TEXT NOT "
    "NULL);"
    "INSERT INTO alert_states SELECT name, '{\"missed_before_upgrade\": true}'"
    " FROM schedules WHERE misses_slo;"
    "INSERT INTO alert_outbox (receiver, body) SELECT 'webhook', json_object("
    " 'text', replace(replace(replace(untold, '&', '&amp;'), '<', '&lt;'), '>', '&gt;'),"
    " 'mrkdwn', json('false'), 'schedule', name, 'alerts', json_array())"
    " FROM schedules WHERE untold IS NOT NULL;"
    "UPDATE schedules SET untold = NULL;"

    /* What each rule against the usual was compared with. */
    "CREATE TABLE usual_values ("
    " run INTEGER NOT NULL REFERENCES runs, rule INTEGER NOT NULL, target TEXT NOT NULL,"
    " region TEXT NOT NULL, value REAL, runs INTEGER NOT NULL, days INTEGER NOT NULL,"
    " left_out INTEGER NOT NULL, PRIMARY KEY (run, rule, target, region)) WITHOUT ROWID;"
    "CREATE TRIGGER delete_usual_values AFTER DELETE ON runs"
    " BEGIN DELETE FROM usual_values WHERE run = old.id; END;"

    /* A history chooses its runs from this index alone, so that their large rows stay unread. */
    "CREATE INDEX runs_by_start ON runs (name, started_at_us, created_at_us, ended_at_us, parent);"
    "CREATE INDEX runs_by_age ON runs (parent, coalesce(ended_at_us, created_at_us));"
    "CREATE INDEX zones_by_region ON run_agents (region, run, timezone) WHERE timezone IS NOT NULL;"

    "CREATE TABLE rollups (run INTEGER PRIMARY KEY, version INTEGER NOT NULL, counts BLOB NOT "
    "NULL);"
    "CREATE INDEX rollups_by_version ON rollups (version);"
    "CREATE TABLE rollup_sketches (id INTEGER PRIMARY KEY, sketches BLOB NOT NULL);"

    /* Every batch updates its agent's row, so late records outdate the rollup whoever stores them.
     */
    "CREATE TRIGGER agent_outdates_rollup AFTER UPDATE ON run_agents"
    " BEGIN DELETE FROM rollups WHERE run = new.run; END;"
    "CREATE TRIGGER new_agent_outdates_rollup AFTER INSERT ON run_agents"
    " BEGIN DELETE FROM rollups WHERE run = new.run; END;"
    "CREATE TRIGGER run_outdates_rollup AFTER UPDATE OF started_at_us, ended_at_us, stopped_us ON "
    "runs"
    " BEGIN DELETE FROM rollups WHERE run = new.id; END;"

    "CREATE TABLE notes ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, at_us INTEGER NOT NULL, text TEXT NOT NULL);"

    "CREATE TABLE known_agents ("
    " process TEXT PRIMARY KEY, name TEXT NOT NULL, region TEXT NOT NULL, state TEXT NOT NULL,"
    " last_seen_us INTEGER NOT NULL, reason TEXT NOT NULL);"

    "ALTER TABLE schedules ADD COLUMN paused_at_us INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE schedules ADD COLUMN paused_until_us INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE slots ADD COLUMN is_by_hand INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX open_slots ON slots (schedule) WHERE NOT is_settled;"

    /* What each schedule's slots add up to, so that a list of schedules need not count them. */
    "CREATE TABLE slot_totals ("
    " schedule TEXT PRIMARY KEY, runs INTEGER NOT NULL, skips INTEGER NOT NULL);"
    "INSERT INTO slot_totals SELECT schedule, count(run_key), sum(iif(skipped IS NULL, 0, count))"
    " FROM slots GROUP BY schedule;"

    "CREATE TRIGGER slot_added AFTER INSERT ON slots BEGIN"
    " INSERT INTO slot_totals VALUES"
    "  (new.schedule, new.run_key IS NOT NULL, iif(new.skipped IS NULL, 0, new.count))"
    "  ON CONFLICT (schedule) DO UPDATE SET"
    "  runs = runs + excluded.runs, skips = skips + excluded.skips;"
    " END;"

    "CREATE TRIGGER slot_changed AFTER UPDATE OF run_key, skipped, count ON slots BEGIN"
    " UPDATE slot_totals SET runs = runs + (new.run_key IS NOT NULL) - (old.run_key IS NOT NULL),"
    "  skips = skips + iif(new.skipped IS NULL, 0, new.count) - iif(old.skipped IS NULL, 0, "
    "old.count)"
    "  WHERE schedule = new.schedule;"
    " END;"

    "CREATE TRIGGER slot_deleted AFTER DELETE ON slots BEGIN"
    " UPDATE slot_totals SET runs = runs - (old.run_key IS NOT NULL),"
    "  skips = skips - iif(old.skipped IS NULL, 0, old.count) WHERE schedule = old.schedule;"
    " END;",

    /* Format 5 */
    "ALTER TABLE records ADD COLUMN backend TEXT;"
    "ALTER TABLE records ADD COLUMN itl_max_at_us INTEGER;"

    /* What `capture` kept of a request. */
    "CREATE TABLE captures ("
    " run INTEGER NOT NULL REFERENCES runs, request_id TEXT NOT NULL, target TEXT NOT NULL,"
    " capture_json TEXT NOT NULL, PRIMARY KEY (run, request_id, target));"

    /* The labels in each run's plan, so that a search leaves the large rows of `runs` unread. */
    "CREATE TABLE run_labels ("
    " run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL, value TEXT NOT NULL,"
    " PRIMARY KEY (run, name)) WITHOUT ROWID;"
    "CREATE TRIGGER add_labels AFTER INSERT ON runs BEGIN"
    " INSERT INTO run_labels SELECT new.id, key, value FROM json_each(new.plan_json, '$.labels');"
    " END;"
    "CREATE TRIGGER replace_labels AFTER UPDATE OF plan_json ON runs BEGIN"
    " DELETE FROM run_labels WHERE run = new.id;"
    " INSERT INTO run_labels SELECT new.id, key, value FROM json_each(new.plan_json, '$.labels');"
    " END;"
    "CREATE TRIGGER delete_labels AFTER DELETE ON runs"
    " BEGIN DELETE FROM run_labels WHERE run = old.id; END;"

    /* A list chooses its runs from this index. So an outdated status is now cleared at once. */
    "ALTER TABLE runs ADD COLUMN ttft_json TEXT;"
    "UPDATE runs SET status = NULL WHERE status IS NOT NULL AND status_batches IS NOT"
    " (SELECT coalesce(sum(last_sequence), 0) FROM run_agents WHERE run = runs.id"
    "  OR run IN (SELECT id FROM runs steps WHERE steps.parent = runs.key));"
    "CREATE INDEX runs_to_list ON runs (id, name, status, ended_at_us, parent);"
    "CREATE TRIGGER batch_outdates_status AFTER UPDATE OF last_sequence ON run_agents BEGIN"
    " UPDATE runs SET status = NULL, ttft_json = NULL WHERE status IS NOT NULL"
    "  AND (id = new.run OR key = (SELECT parent FROM runs step WHERE step.id = new.run));"
    " END;"

    /* The keys of the runs that a user removed, so that their late batches can be discarded. */
    "CREATE TABLE removed_runs (key TEXT PRIMARY KEY) WITHOUT ROWID;",

    /* Format 6 */
    "ALTER TABLE records ADD COLUMN own_setup_us INTEGER;"

    /* A cache; see saved_summaries.h. */
    "CREATE TABLE summaries ("
    " run INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL, summary_json TEXT NOT NULL);"
    "CREATE TRIGGER delete_summary AFTER DELETE ON runs"
    " BEGIN DELETE FROM summaries WHERE run = old.id; END;"

    /* Its fingerprint does not read every record, and so would miss an edit by hand. */
    "CREATE TRIGGER changed_record_outdates_summary AFTER UPDATE ON records"
    " BEGIN DELETE FROM summaries; END;"
    "CREATE TRIGGER deleted_record_outdates_summary AFTER DELETE ON records"
    " WHEN EXISTS (SELECT 1 FROM runs WHERE id = old.run) BEGIN DELETE FROM summaries; END;",

    /* Format 7 */
    "ALTER TABLE records ADD COLUMN conversation_name TEXT;"
    "ALTER TABLE records ADD COLUMN conversation_requests INTEGER;"
    "ALTER TABLE records ADD COLUMN subagent INTEGER;"
    "ALTER TABLE records ADD COLUMN idle_us INTEGER;"
    "ALTER TABLE records ADD COLUMN cacheable_tokens INTEGER;"
    "ALTER TABLE records ADD COLUMN checked INTEGER;"
    "ALTER TABLE records ADD COLUMN failed_check TEXT;"
    "ALTER TABLE records ADD COLUMN inputs INTEGER;"
    "ALTER TABLE records ADD COLUMN checks TEXT;",

    /* Format 8 */
    "ALTER TABLE known_agents ADD COLUMN version TEXT;"

    /* A list also chooses its runs by their times. */
    "DROP INDEX runs_to_list;"
    "CREATE INDEX runs_to_list ON runs"
    " (id, name, status, ended_at_us, parent, started_at_us, created_at_us);"

    /* What a search looks in: a line for the run's name, each label and each target's URL. */
    "CREATE VIEW current_run_texts (run, text) AS SELECT id, name"
    " || (SELECT coalesce(group_concat(char(10) || label.key || '=' || label.value, ''), '')"
    "  FROM json_each(plan_json, '$.labels') label)"
    " || (SELECT coalesce(group_concat(char(10) || json_extract(target.value, '$.url'), ''), '')"
    "  FROM json_each(plan_json, '$.targets') target WHERE target.type = 'object')"
    " FROM runs WHERE json_valid(plan_json);"
    "CREATE TABLE run_texts (run INTEGER PRIMARY KEY, text TEXT NOT NULL);"
    "INSERT INTO run_texts SELECT * FROM current_run_texts;"
    "CREATE TRIGGER add_text AFTER INSERT ON runs"
    " BEGIN REPLACE INTO run_texts SELECT * FROM current_run_texts WHERE run = new.id; END;"
    "CREATE TRIGGER replace_text AFTER UPDATE OF name, plan_json ON runs"
    " BEGIN REPLACE INTO run_texts SELECT * FROM current_run_texts WHERE run = new.id; END;"
    "CREATE TRIGGER delete_text AFTER DELETE ON runs"
    " BEGIN DELETE FROM run_texts WHERE run = old.id; END;",
};

const int64_t CURRENT_FORMAT = ARRAY_LENGTH(MIGRATIONS);
