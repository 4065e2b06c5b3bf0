/* coordinator/api/report_source.h: the run and the window that a request names. A report, its view
 * and the list of its records all come from here, so they cover the same requests. */
#pragma once

#include "coordinator/api/store_handlers.h"

/* By the parameters "run", "from" and "to". Call snapshot_close whatever it returns. */
enum http_status report_source_open(struct snapshot *snapshot, const struct store_context *store,
                                    struct exchange *exchange);

/* The summary's JSON: the saved one, or else a new one. The caller owns it. NULL on failure. */
json_t *report_source_summary(struct snapshot *snapshot, struct error *error);
