/* coordinator/api/store_handlers.h: the questions that the store alone can answer.
 *
 * `serve` and the commands without --on both go through these. Each opens its own connection, so
 * any thread may ask. */
#pragma once

#include <stdint.h>

#include "coordinator/api/exchange.h"

struct store_context {
    const char *store_path;
    bool reads_files; /* a run may be a records file; never for a client's question */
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

/* The "limit" parameter; it is left alone if there is none. */
bool exchange_read_limit(struct exchange *exchange, int64_t *limit);
