/* coordinator/report/summary_table.h: a summary as text for a terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void table_print(FILE *out, const json_t *summary);
