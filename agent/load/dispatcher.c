#include "agent/load/dispatcher.h"

#include <stdlib.h>

#include "agent/load/dispatch_target.h"
#include "common/memory.h"

struct dispatcher {
    struct loop_thread *threads[MAX_WORKERS - 1];
    size_t thread_count;
    struct wakeup *wakeup;
    struct inbox replies;
    struct dispatch_target targets[MAX_TARGETS];
    size_t target_count;
    bool is_cancelled;
};

struct counted_call {
    struct dispatch_slot *slot;
    llm_result_handler *handler;
    void *owner;
};

void dispatcher_deliver_results(struct dispatcher *dispatcher)
{
    inbox_run_all(&dispatcher->replies);
}

static void on_replies(void *dispatcher)
{
    dispatcher_deliver_results(dispatcher);
}

static bool start_threads(struct dispatcher *dispatcher, const struct assignment *assignment,
                          struct error *error)
{
    for (int64_t worker = 1; worker < assignment->workers; worker++) {
        struct loop_thread *thread = loop_thread_new(assignment, error);
        if (!thread)
            return false;
        dispatcher->threads[dispatcher->thread_count++] = thread;
    }
    for (size_t i = 0; i < dispatcher->thread_count; i++) {
        if (!loop_thread_wait_until_ready(dispatcher->threads[i], error))
            return false;
    }
    return true;
}

struct dispatcher *dispatcher_new(uv_loop_t *loop, const struct assignment *assignment,
                                  struct error *error)
{
    struct dispatcher *dispatcher = memory_new(1, sizeof *dispatcher);
    dispatcher->wakeup = wakeup_new(loop, on_replies, dispatcher);
    inbox_init(&dispatcher->replies, dispatcher->wakeup);
    if (start_threads(dispatcher, assignment, error))
        return dispatcher;
    error_set(error, "cannot start %lld workers (--workers): %s", (long long)assignment->workers,
              error->text);
    dispatcher_stop(dispatcher);
    dispatcher_free(dispatcher);
    return NULL;
}

void dispatcher_add_target(struct dispatcher *dispatcher, struct llm_client *client)
{
    if (dispatcher->thread_count == 0)
        return;
    size_t index = dispatcher->target_count++;
    struct dispatch_target *target = &dispatcher->targets[index];
    target->client = client;
    target->slot_count = 1 + dispatcher->thread_count;
    target->slots = memory_new(target->slot_count, sizeof *target->slots);
    target->slots[0].target = target;
    for (size_t i = 1; i < target->slot_count; i++) {
        target->slots[i] = (struct dispatch_slot){
            .remote = {.thread = dispatcher->threads[i - 1],
                       .target = index,
                       .replies = &dispatcher->replies},
            .target = target,
        };
    }
    client->dispatch = target;
}

void dispatcher_share_preflight(const struct llm_client *client)
{
    struct dispatch_target *target = client->dispatch;
    for (size_t i = 1; target && i < target->slot_count; i++)
        remote_client_adopt(&target->slots[i].remote, client);
}

void dispatcher_begin_monitoring(struct dispatcher *dispatcher)
{
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_begin_monitoring(dispatcher->threads[i]);
}

static struct dispatch_slot *least_loaded_slot(struct dispatch_target *target)
{
    struct dispatch_slot *best = &target->slots[0];
    for (size_t i = 1; i < target->slot_count; i++) {
        if (target->slots[i].in_flight < best->in_flight)
            best = &target->slots[i];
    }
    return best;
}

static void on_result(void *argument, struct llm_result *result)
{
    struct counted_call *counted = argument;
    counted->slot->in_flight--;
    counted->handler(counted->owner, result);
    free(counted);
}

void dispatcher_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner)
{
    if (!client->dispatch) {
        llm_client_send(client, call, handler, owner);
        return;
    }
    struct dispatch_slot *slot = least_loaded_slot(client->dispatch);
    struct counted_call *counted = memory_new(1, sizeof *counted);
    *counted = (struct counted_call){slot, handler, owner};
    slot->in_flight++;
    if (slot->remote.thread)
        remote_client_send(&slot->remote, call, on_result, counted);
    else
        llm_client_send(client, call, on_result, counted);
}

void dispatcher_time_out_silent(struct llm_client *client, int64_t since_ns, const char *failure)
{
    struct dispatch_target *target = client->dispatch;
    http_client_time_out_silent(client->http, since_ns, failure);
    for (size_t i = 1; target && i < target->slot_count; i++) {
        if (target->slots[i].in_flight > 0)
            remote_client_time_out_silent(&target->slots[i].remote, since_ns, failure);
    }
}

void dispatcher_cancel(struct dispatcher *dispatcher)
{
    if (dispatcher->is_cancelled)
        return;
    dispatcher->is_cancelled = true;
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_cancel(dispatcher->threads[i]);
}

void dispatcher_add_to_report(struct dispatcher *dispatcher, struct loop_report *report)
{
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_add_to_report(dispatcher->threads[i], report);
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_stop(dispatcher->threads[i]);
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_join(dispatcher->threads[i]);
    dispatcher_deliver_results(dispatcher);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    for (size_t i = 0; i < dispatcher->thread_count; i++)
        loop_thread_free(dispatcher->threads[i]);
    for (size_t i = 0; i < dispatcher->target_count; i++) {
        dispatcher->targets[i].client->dispatch = NULL;
        free(dispatcher->targets[i].slots);
    }
    inbox_fini(&dispatcher->replies);
    wakeup_free(dispatcher->wakeup);
    free(dispatcher);
}
