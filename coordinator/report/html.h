/* coordinator/report/html.h: a summary as one page that needs nothing else, and is under 2 MB.
 *
 * The page's markup, style and script are in page/. The data goes in as JSON, and the script sets
 * it only as text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void html_print(FILE *out, const json_t *summary);
