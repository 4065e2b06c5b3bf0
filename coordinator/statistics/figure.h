/* coordinator/statistics/figure.h: a measured number as every report gives it: to the thousandth,
 * and null unless it is finite. */
#pragma once

#include <jansson.h>

/* The caller owns the result. */
json_t *figure_to_json(double value);

void figure_set(json_t *object, const char *key, double value);
