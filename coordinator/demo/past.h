/* coordinator/demo/past.h: fills a new store with the story, up to the moment when the demo began.
 *
 * Only the records are made up. Verdicts, slots' results, spending and alerts are worked out from
 * them by the code that does so for any run. */
#pragma once

#include "coordinator/demo/simulators.h"

struct past_settings {
    const char *store_path;
    const struct simulators *simulators;
    uv_loop_t *loop;            /* it gets a turn now and then */
    const bool *is_interrupted; /* once a handler on the loop sets it, the work fails */
};

bool past_write(const struct past_settings *settings, struct error *error);
