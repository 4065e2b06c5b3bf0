/* coordinator/report/markdown.h: a summary for a pull request. Names and messages are escaped, so
 * they make no markup, link or mention. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/summary.h"

void markdown_print(FILE *out, const struct summary *summary);
