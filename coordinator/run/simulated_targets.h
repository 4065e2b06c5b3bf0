/* coordinator/run/simulated_targets.h: keeps a simulated fleet to its simulators, so that made-up
 * regions never lend their names to a real server's figures. No I/O. */
#pragma once

#include "coordinator/spec/spec.h"

/* Whether a compiled target's URL is that simulator's, with a path after it. */
bool simulated_targets_is_at(const char *url, const char *simulator_url);

/* Marks the spec, which was compiled from the document, as simulated. It fails if a target is not
 * at one of `simulator_urls`, an array of URLs that have no path. */
bool simulated_targets_confine(struct spec *spec, struct document *document,
                               const json_t *simulator_urls, struct error *error);
