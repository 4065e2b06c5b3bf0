/* It has all that a history chooses its runs by, so that their large rows stay unread. */
"CREATE INDEX runs_by_start ON runs (name, started_at_us, created_at_us, ended_at_us, parent);"
"CREATE INDEX runs_by_age ON runs (parent, coalesce(ended_at_us, created_at_us));"
"CREATE INDEX zones_by_region ON run_agents (region, run, timezone) WHERE timezone IS NOT NULL;"

"CREATE TABLE rollups (run INTEGER PRIMARY KEY, version INTEGER NOT NULL, counts BLOB NOT NULL);"
"CREATE INDEX rollups_by_version ON rollups (version);"
"CREATE TABLE rollup_sketches (id INTEGER PRIMARY KEY, sketches BLOB NOT NULL);"

/* Every batch updates its agent's row, so late records outdate the rollup whoever stores them. */
"CREATE TRIGGER agent_outdates_rollup AFTER UPDATE ON run_agents"
" BEGIN DELETE FROM rollups WHERE run = new.run; END;"
"CREATE TRIGGER new_agent_outdates_rollup AFTER INSERT ON run_agents"
" BEGIN DELETE FROM rollups WHERE run = new.run; END;"
"CREATE TRIGGER run_outdates_rollup AFTER UPDATE OF started_at_us, ended_at_us, stopped_us ON runs"
" BEGIN DELETE FROM rollups WHERE run = new.id; END;"
