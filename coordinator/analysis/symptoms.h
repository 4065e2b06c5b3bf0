/* coordinator/analysis/symptoms.h: counts the successful requests that show a telltale sign.
 * Findings are drawn from these counts. A zeroed struct is empty. */
#pragma once

#include <jansson.h>

#include "common/record.h"

struct symptoms {
    int64_t arrived_in_bursts;
    int64_t stalled;
    int64_t hid_reasoning;
    int64_t hidden_tokens;
    int64_t asked_output_tokens; /* these two where the server counted */
    int64_t given_output_tokens;
};

void symptoms_add(struct symptoms *symptoms, const struct record *record);
json_t *symptoms_to_json(const struct symptoms *symptoms);
