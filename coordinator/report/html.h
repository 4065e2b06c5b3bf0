/* coordinator/report/html.h: pages that are one file each, and load nothing from elsewhere.
 *
 * Their markup, style and scripts are in coordinator/web/. Data goes in as JSON, and the scripts
 * set it only as text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Under 2 MB, however large the run. */
void html_print(FILE *out, const json_t *summary);

void html_print_history(FILE *out, const json_t *history);

/* It asks the API, at api/v1 beside it, for all that it shows. */
void html_print_dashboard(FILE *out);
