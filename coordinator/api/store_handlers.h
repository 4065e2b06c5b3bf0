/* coordinator/api/store_handlers.h: the questions that the store alone can answer.
 *
 * `serve` and the commands without --on both go through these. Each opens its own connection, so
 * any thread may ask. */
#pragma once

#include <stdint.h>

#include "coordinator/api/exchange.h"

struct archive {
    const char *store_path;
    bool reads_files; /* a run may be a records file; never for a client's question */
};

typedef enum reply archive_question(const struct archive *archive, struct exchange *exchange);

archive_question archive_list_runs;
archive_question archive_find_run;
archive_question archive_report;
archive_question archive_compare;
archive_question archive_history;

/* Whether a reference to a run is the path of a records file. */
bool archive_names_a_file(const char *reference);

/* The "limit" parameter; it is left alone if there is none. */
bool archive_read_limit(struct exchange *exchange, int64_t *limit);
