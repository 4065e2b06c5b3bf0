#include "common/plan/share.h"

#include "common/json_fields.h"

json_t *share_to_json(const struct share *share)
{
    json_t *weights = json_array();
    for (size_t i = 0; i < share->region_count; i++)
        json_array_append_new(weights, json_integer(share->weights[i]));
    json_t *fields = json_pack("{so}", "weights", weights);
    field_set_integer(fields, "region", (int64_t)share->region);
    field_set_integer(fields, "lanes", share->senders);
    field_set_integer(fields, "agents", share->agents);
    field_set_integer(fields, "rank", share->rank);
    field_set_number(fields, "token_budget", share->token_budget);
    field_set_number(fields, "cost_budget", share->cost_budget);
    return fields;
}

bool share_from_json(struct share *share, const json_t *fields, struct error *error)
{
    const json_t *weights = json_object_get(fields, "weights");
    *share = (struct share){
        .region_count = json_array_size(weights),
        .region = (size_t)field_integer(fields, "region"),
        .senders = field_integer(fields, "lanes"),
        .agents = field_integer(fields, "agents"),
        .rank = field_integer(fields, "rank"),
        .token_budget = field_number(fields, "token_budget"),
        .cost_budget = field_number(fields, "cost_budget"),
    };
    if (share->region_count > MAX_REGIONS || share->region >= share->region_count ||
        share->rank < 0 || share->rank >= share->agents || share->agents > share->senders)
        return FAIL(error, "the agent's share is out of range");
    for (size_t i = 0; i < share->region_count; i++) {
        share->weights[i] = json_integer_value(json_array_get(weights, i));
        if (share->weights[i] < 1 || share->weights[i] > INT32_MAX)
            return FAIL(error, "a region's weight is out of range");
    }
    return true;
}

static int64_t total_weight(const struct share *share)
{
    int64_t total = 0;
    for (size_t i = 0; i < share->region_count; i++)
        total += share->weights[i];
    return total;
}

double share_fraction(const struct share *share)
{
    int64_t own_senders = (share->senders - share->rank + share->agents - 1) / share->agents;
    double of_fleet = (double)share->weights[share->region] / (double)total_weight(share);
    return of_fleet * (double)own_senders / (double)share->senders;
}

size_t round_robin_next_region(struct round_robin *round_robin)
{
    const struct share *share = round_robin->share;
    size_t chosen = 0;
    for (size_t i = 0; i < share->region_count; i++) {
        round_robin->credits[i] += share->weights[i];
        if (round_robin->credits[i] > round_robin->credits[chosen])
            chosen = i;
    }
    round_robin->credits[chosen] -= total_weight(share);
    return chosen;
}

bool round_robin_next_is_ours(struct round_robin *round_robin)
{
    const struct share *share = round_robin->share;
    if (round_robin_next_region(round_robin) != share->region)
        return false;
    int64_t sender = round_robin->region_item_count++ % share->senders;
    return sender % share->agents == share->rank;
}
