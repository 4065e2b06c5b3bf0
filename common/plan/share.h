/* common/plan/share.h: which part of the fleet's sequence is one agent's.
 *
 * Arrivals, and a closed loop's users, are assigned to regions by smooth weighted round-robin,
 * which is exact after every round of the weights. Within a region they go round its senders: its
 * users in a closed loop, or else its agents. The senders are dealt round the agents.
 * Every agent computes the same assignment, so each arrival has exactly one owner. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

enum {
    MAX_REGIONS = 256
};

struct share {
    int64_t weights[MAX_REGIONS];
    size_t region_count;
    size_t region;
    int64_t senders; /* the region's senders: its users in a closed loop, else its agents */
    int64_t agents;  /* in the region */
    int64_t rank;    /* among them, from 0 */

    double token_budget; /* this agent's part of the limits; 0 for none */
    double cost_budget;
};

json_t *share_to_json(const struct share *share);
bool share_from_json(struct share *share, const json_t *fields, struct error *error);

/* The agent's part of the whole load, from 0 to 1. */
double share_fraction(const struct share *share);

/* Start with {.share = ...}. */
struct round_robin {
    const struct share *share;
    int64_t credits[MAX_REGIONS];
    int64_t region_item_count;
};

/* Each assigns the next arrival or user. Use only one of the two on a struct. */
size_t round_robin_next_region(struct round_robin *round_robin);
bool round_robin_next_is_ours(struct round_robin *round_robin);
