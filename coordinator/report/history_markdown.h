/* coordinator/report/history_markdown.h: a history as Markdown: latency, errors, SLO attainment and
 * cost for each target and region. By week, the newest comes first, beside the week before it. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/history.h"

void history_print_markdown(FILE *out, const struct history *history);
