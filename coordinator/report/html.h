/* coordinator/report/html.h: pages that are one file each, and load nothing from elsewhere.
 *
 * Their markup, style and scripts are in coordinator/web/. Data goes in as JSON, and the scripts
 * set it only as text. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/history.h"
#include "coordinator/analysis/summary.h"

/* Under 2 MB, however large the run. */
void html_print(FILE *out, const struct summary *summary);

/* What that page is drawn from, and the web app's screen of a run too. The caller owns it. */
json_t *html_report_data(const struct summary *summary);

void html_print_history(FILE *out, const struct history *history);

/* The web app. It gets all that it shows from the API, at api/v1 beside it. */
void html_print_app(FILE *out);
