/* agent/http/server_timing.h: the server's own timings, where it gives them in headers. */
#pragma once

#include "common/record.h"

/* Reads "queue;dur=12.5, prefill;dur=80" and "143" (milliseconds), either of which may be empty.
 * It fills only the fields of the record that are still unknown. */
void server_timing_read(struct record *record, const char *server_timing,
                        const char *processing_ms);
