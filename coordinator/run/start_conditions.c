#include "coordinator/run/start_conditions.h"

#include "common/json_fields.h"

enum {
    LOCAL_LEAD_MS = 15,
    NETWORK_LEAD_MS = 300,
    LEAD_PER_AGENT_MS = 2,
};

static bool check_model_of_target(const struct participant_link *links, size_t count, size_t target,
                                  struct error *error)
{
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *readiness = json_array_get(links[i].readiness, target);
        if (!field_is_set(readiness, "model"))
            continue;
        const char *model = field_text(readiness, "model");
        if (first && !text_equals(first, model))
            return FAIL(
                error,
                "the agents found different models, %s and %s; choose with `model` (--model)",
                first, model);
        first = model;
    }
    return true;
}

bool check_models_agree(const struct participant_link *links, const struct roster *roster,
                        struct error *error)
{
    for (size_t target = 0; target < roster->plan.target_count; target++) {
        if (!check_model_of_target(links, roster->count, target, error))
            return false;
    }
    return true;
}

/* An agent's clock error stands for half its round trip. */
int64_t start_lead_ns(struct hub *hub, const struct roster *roster)
{
    int64_t round_trip_ns = 0;
    bool is_local = true;
    for (size_t i = 0; i < roster->count; i++) {
        const struct peer *peer = hub_find_agent(hub, roster->participants[i].process);
        if (!peer)
            continue;
        round_trip_ns = greatest(round_trip_ns, 2 * least(peer->status.clock_error_ns, SECOND_NS));
        is_local &= link_is_ipc(peer->link);
    }
    int64_t margin_ms = is_local ? LOCAL_LEAD_MS : NETWORK_LEAD_MS;
    margin_ms += LEAD_PER_AGENT_MS * (int64_t)roster->count;
    return margin_ms * MILLISECOND_NS + 2 * round_trip_ns;
}
