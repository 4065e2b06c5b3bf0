/* coordinator/spec/cloud_paths.h: where the big clouds keep each API, for a URL that is only a host
 * or the start of a base. No I/O. */
#pragma once

#include "common/api.h"
#include "common/error.h"
#include "coordinator/spec/cloud_host.h"

/* The API that such a base means; NULL for the default. */
const struct api *cloud_api_at(enum cloud cloud, const char *base);

/* Adds what the base lacks before the API's own paths. Fails where only the user can know that. */
bool cloud_complete_base(enum cloud cloud, const struct api *api, struct buffer *base,
                         struct error *error);
