/* common/input/quantity.h: parses numbers, durations and shares as people type them.
 *
 * The whole text must be the quantity, so "10x" is an error. None of them may be negative. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* "2.5", "1e3", and with a suffix "5k", "5M", "2B". */
bool quantity_number(const char *text, double *number, struct error *error);

/* "800ms", "1h30m", "7d"; a bare number is seconds. At most 366 days. */
bool quantity_duration(const char *text, int64_t *duration_ns, struct error *error);

/* "5%" or "0.05", as a fraction from 0 to 1. */
bool quantity_share(const char *text, double *share, struct error *error);
