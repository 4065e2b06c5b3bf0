/* coordinator/report/headline.h: a run in one sentence, for the top of a page. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* Appends it, and gives its tone: "good", "bad" or "plain". */
const char *headline_describe(struct buffer *text, const json_t *summary);
