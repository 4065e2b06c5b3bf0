/* coordinator/report/markdown.h: a summary for a pull request. Names and messages are escaped, so
 * they make no markup, link or mention. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void markdown_print(FILE *out, const json_t *summary);
