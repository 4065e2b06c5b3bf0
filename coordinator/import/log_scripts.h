/* coordinator/import/log_scripts.h: packs a log's entries as a script for each conversation. No
 * request waits for another: each is due at its own time. */
#pragma once

#include "coordinator/import/trace_entries.h"

/* Whether plain rows would lose something: the content, or which requests belong together. */
bool log_scripts_are_needed(const struct trace_entries *entries);

/* The entries are in order, and have the times at which they are due. */
bool log_scripts_pack(struct trace_entries *entries, struct buffer *packed, struct error *error);
