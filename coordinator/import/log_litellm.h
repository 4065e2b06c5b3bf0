/* coordinator/import/log_litellm.h: the rows of LiteLLM's logs: its standard logging payload, and
 * its table of spend logs. */
#pragma once

#include "coordinator/import/row.h"
#include "coordinator/import/trace_entries.h"

struct litellm_counts {
    int64_t other_calls;
    int64_t cache_hits;
    int64_t failures;
    int64_t cut_prompts;
};

bool log_litellm_has_columns(const struct row *row);

/* Whether LiteLLM's name of a call, or OpenTelemetry's of an operation, is one that makes text. */
bool log_litellm_is_chat_call(const char *name);

/* True, and counted, if the row put no known load on a chat model. */
bool log_litellm_leaves_out(const struct row *row, struct number_style *style,
                            struct litellm_counts *counts);

/* Sets what the row has of the request. */
bool log_litellm_take(const struct row *row, struct number_style *style,
                      struct trace_request *request, struct litellm_counts *counts,
                      struct error *error);

void log_litellm_remark(const struct litellm_counts *counts, struct reading *reading);
