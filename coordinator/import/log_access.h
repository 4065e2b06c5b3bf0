/* coordinator/import/log_access.h: a web server's access log, in the common or combined format of
 * nginx and Apache. It gives only the times of its POST requests. */
#pragma once

#include "coordinator/import/trace_entries.h"

/* Whether a file that starts with this text is one. */
bool log_access_opens(struct span start);

bool log_access_read(struct text_file *file, struct trace_entries *entries, struct error *error);
