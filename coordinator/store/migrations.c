#include "coordinator/store/migrations.h"

#include "common/memory.h"

const char *const MIGRATIONS[] = {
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

    "ALTER TABLE records ADD COLUMN model TEXT;"
    "ALTER TABLE records ADD COLUMN refused INTEGER;"
    "ALTER TABLE records ADD COLUMN tpot_basis TEXT;"
    "ALTER TABLE records ADD COLUMN cache_write_tokens INTEGER;"
    "ALTER TABLE records ADD COLUMN least_input_tokens INTEGER;"
    "ALTER TABLE records ADD COLUMN resends INTEGER;"
    "ALTER TABLE records ADD COLUMN retry_after_us INTEGER;"
    "ALTER TABLE runs ADD COLUMN status TEXT;"
    "ALTER TABLE runs ADD COLUMN status_batches INTEGER;",

#include "coordinator/store/format_4_alerts.inc"
#include "coordinator/store/format_4_history.inc"
#include "coordinator/store/format_4_operation.inc"
#include "coordinator/store/format_4_restart.inc"
#include "coordinator/store/format_4_runs.inc"
#include "coordinator/store/format_4_usual.inc"
    "",
};

const int64_t CURRENT_FORMAT = ARRAY_LENGTH(MIGRATIONS);
