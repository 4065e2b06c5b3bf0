#include "agent/load/dispatcher_opening.h"

#include "agent/load/dispatch_target.h"
#include "agent/load/dispatcher.h"
#include "common/clock.h"

/* The first slot that has no connection from the preflight. */
enum {
    TRIAL_SLOT = 1
};

static void open_in_slot(struct dispatch_slot *slot, int64_t streams, opening_handler *handler)
{
    struct opening_request request = slot->target->opening;
    request.streams = streams;
    if (slot->remote.thread)
        remote_client_open_connections(&slot->remote, &request, handler, slot);
    else
        llm_client_open_connections(slot->target->client, &request, handler, slot);
}

static void on_share_opened(void *argument, struct opening_result result)
{
    struct dispatch_slot *slot = argument;
    struct dispatch_target *target = slot->target;
    /* An opening that adds none says 0, although the slot may have had one before. */
    slot->connections = greatest(slot->connections, result.connections);
    if (result.problem != OPENING_NO_PROBLEM)
        target->opening_problem = result.problem;
    if (--target->openings_left > 0)
        return;
    int64_t total = 0;
    for (size_t i = 0; i < target->slot_count; i++)
        total += target->slots[i].connections;
    target->on_opened(target->opening_owner,
                      (struct opening_result){total, target->opening_problem});
}

/* The most streams that dispatcher_send will give that slot. */
static int64_t share_of_slot(const struct dispatch_target *target, size_t slot)
{
    int64_t loops = (int64_t)target->slot_count;
    return (target->opening.streams + loops - 1 - (int64_t)slot) / loops;
}

static void on_trial_opened(void *argument, struct opening_result result)
{
    struct dispatch_slot *trial = argument;
    struct dispatch_target *target = trial->target;
    if (result.connections == 0) {
        target->on_opened(target->opening_owner, result);
        return;
    }
    target->slots[0].connections = 1; /* the preflight's */
    trial->connections = result.connections;
    target->opening_problem = OPENING_NO_PROBLEM;
    target->openings_left = target->slot_count;
    for (size_t i = 0; i < target->slot_count; i++)
        open_in_slot(&target->slots[i], share_of_slot(target, i), on_share_opened);
}

void dispatcher_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner)
{
    struct dispatch_target *target = client->dispatch;
    if (!target || request->streams <= 1) {
        llm_client_open_connections(client, request, handler, owner);
        return;
    }
    target->opening = *request;
    target->on_opened = handler;
    target->opening_owner = owner;
    dispatcher_share_preflight(client);
    open_in_slot(&target->slots[TRIAL_SLOT], 1, on_trial_opened);
}

void dispatcher_stop_opening(struct llm_client *client)
{
    struct dispatch_target *target = client->dispatch;
    http_client_stop_opening(client->http);
    for (size_t i = 1; target && i < target->slot_count; i++)
        remote_client_stop_opening(&target->slots[i].remote);
}
