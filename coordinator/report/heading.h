/* coordinator/report/heading.h: what stands above a table: all that makes its percentiles
 * comparable with another's. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void heading_print(FILE *out, const json_t *summary);
