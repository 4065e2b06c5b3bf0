/* It has all that a history chooses its runs by, so that their large rows stay unread. */
"CREATE INDEX runs_by_start ON runs (name, started_at_us, created_at_us, ended_at_us, parent);"
"CREATE INDEX runs_by_age ON runs (parent, created_at_us);"
"CREATE INDEX zones_by_region ON run_agents (region, run, timezone) WHERE timezone IS NOT NULL;"
