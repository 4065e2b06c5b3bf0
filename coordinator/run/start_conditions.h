/* coordinator/run/start_conditions.h: what a run must know of its participants' links and
 * preflights to pick its start time. */
#pragma once

#include "coordinator/run/participant_link.h"

/* Behind one URL, regions may reach different servers; their numbers would not be comparable. */
bool check_models_agree(const struct participant_link *links, const struct roster *roster,
                        struct error *error);

/* How far ahead the start must be for the order to reach every agent that is connected, even if a
 * packet is sent twice. */
int64_t start_lead_ns(struct hub *hub, const struct roster *roster);
