/* coordinator/alert/links.h: the pages that alerts link to. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

struct links {
    const char *base_url; /* of `serve`, with no slash at its end */
};

/* Appends the address of the run in the web app, or that of the overview if `run` is 0. */
void links_append(struct buffer *out, const struct links *links, int64_t run);
