/* coordinator/api/store_handlers.h: the API's read-only handlers, which need only the store.
 *
 * `serve` and the commands without --on both go through these. Each opens its own connection, so
 * any thread may call them. */
#pragma once

#include <stdint.h>

#include "coordinator/analysis/run_snapshot.h"
#include "coordinator/api/exchange.h"

struct store_context {
    const char *store_path;
    bool reads_files; /* a run may be given as a records file; never over HTTP */
};

typedef enum http_status store_handler(const struct store_context *store,
                                       struct exchange *exchange);

store_handler store_handle_list_runs;
store_handler store_handle_find_run;
store_handler store_handle_report;
store_handler store_handle_compare;
store_handler store_handle_history;

/* Whether a reference to a run is the path of a records file. */
bool run_reference_is_file(const char *reference);

/* Opens the run that the parameter names. Call snapshot_close whatever it returns. */
enum http_status exchange_open_run(struct snapshot *snapshot, const struct store_context *store,
                                   struct exchange *exchange, const char *parameter);

/* Reads the "limit" parameter. If there is none, `limit` is left as it is. */
bool exchange_read_limit(struct exchange *exchange, int64_t *limit);

/* Checks that the body has only keys of the NULL-terminated list, and that each holds text. */
bool exchange_check_text_body(struct exchange *exchange, const char *const *known);
