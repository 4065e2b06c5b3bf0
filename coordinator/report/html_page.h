/* coordinator/report/html_page.h: prints a page that is one file: its style, data and script.
 *
 * The build bundles each coordinator/web/NAME/main.tsx into the strings NAME_SCRIPT and NAME_STYLE.
 * A page's content security policy allows just those, by their hashes, and no other source. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct html_page {
    const char *style;
    const char *script;
    bool calls_api; /* it may connect to where it came from */
};

/* `data` is what the page's showPage() hands to its view. No text in it can become markup. */
void html_page_print(FILE *out, const struct html_page *page, const json_t *data);

/* Whether the page would be under 2 MB. */
bool html_page_fits(const struct html_page *page, const json_t *data);
