/* coordinator/scrape/scraper.h: reads one target's metrics page now and then, off the loop. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "common/plan/plan.h"

struct scraper;

/* Gets what prometheus_read found, borrowed; or, once, NULL and why there is nothing. */
typedef void scraper_handler(void *owner, const char *target, const json_t *readings,
                             const char *failure);

/* NULL if the target has no metrics_url. */
struct scraper *scraper_new(uv_loop_t *loop, const struct target *target, int64_t period_ns,
                            scraper_handler *handler, void *owner);
void scraper_free(struct scraper *scraper); /* accepts NULL */
