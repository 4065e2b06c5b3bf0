/* coordinator/report/invite_list.h: a fleet's invites, as `ttfleet fleet list` and GET /invites
 * give them. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

/* Each element is a struct issued_invite. The caller owns the result. */
json_t *invite_list_describe(const GArray *invites);

/* As a table, from that JSON. */
void invite_list_print(FILE *out, const json_t *listing);
