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
"  skips = skips + iif(new.skipped IS NULL, 0, new.count) - iif(old.skipped IS NULL, 0, old.count)"
"  WHERE schedule = new.schedule;"
" END;"

"CREATE TRIGGER slot_deleted AFTER DELETE ON slots BEGIN"
" UPDATE slot_totals SET runs = runs - (old.run_key IS NOT NULL),"
"  skips = skips - iif(old.skipped IS NULL, 0, old.count) WHERE schedule = old.schedule;"
" END;"
