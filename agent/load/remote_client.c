#include "agent/load/remote_client.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

/* Only on the loop_thread. */
static struct llm_client *client_of(const struct remote_client *remote)
{
    return loop_thread_client(remote->thread, remote->target);
}

struct adoption {
    struct remote_client *remote;
    char *model;
    struct quirks quirks;
    struct http_learned learned;
};

static void adopt(void *argument)
{
    struct adoption *adoption = argument;
    struct llm_client *client = client_of(adoption->remote);
    llm_client_set_model(client, adoption->model);
    client->quirks = adoption->quirks;
    http_client_adopt(client->http, &adoption->learned);
    free(adoption->model);
    free(adoption);
}

void remote_client_adopt(struct remote_client *remote, const struct llm_client *original)
{
    struct adoption *adoption = memory_new(1, sizeof *adoption);
    *adoption = (struct adoption){
        .remote = remote,
        .model = memory_copy_text(buffer_text(&original->model)),
        .quirks = original->quirks,
        .learned = http_client_learned(original->http),
    };
    loop_thread_post(remote->thread, adopt, adoption);
}

/* It goes to the loop_thread with the call, and comes back with the result. */
struct remote_call {
    struct remote_client *remote;
    llm_result_handler *handler;
    void *owner;

    struct llm_call call;

    struct llm_result result;
    struct buffer answer;
    struct buffer tool_calls;
    char *message;
};

static void deliver_result(void *argument)
{
    struct remote_call *sent = argument;
    sent->result.answer = buffer_span(&sent->answer);
    sent->result.tool_calls = buffer_span(&sent->tool_calls);
    sent->result.message = sent->message;
    sent->handler(sent->owner, &sent->result);
    buffer_fini(&sent->answer);
    buffer_fini(&sent->tool_calls);
    free(sent->message);
    free(sent);
}

static void return_result(void *argument, struct llm_result *result)
{
    struct remote_call *sent = argument;
    loop_thread_add_streams(sent->remote->thread, -1);
    sent->result = *result;
    if (result->answer.length > 0)
        buffer_append(&sent->answer, result->answer.data, result->answer.length);
    if (result->tool_calls.length > 0)
        buffer_append(&sent->tool_calls, result->tool_calls.data, result->tool_calls.length);
    sent->message = memory_copy_text(result->message);
    inbox_post(sent->remote->replies, deliver_result, sent);
}

static void cancel_unsent(struct remote_call *sent, struct llm_call *call)
{
    int64_t now_ns = clock_monotonic_ns();
    struct llm_result result = {.start_ns = now_ns, .ended_ns = now_ns, .message = ""};
    struct record *record = &result.record;
    record_init(record);
    record_set_status(record, STATUS_CANCELLED);
    text_clean(record->request_id, sizeof record->request_id, call->names.request_id);
    text_clean(record->target, sizeof record->target, client_of(sent->remote)->target->name);
    record->failed_after_us = 0;
    record->chunks = 0;
    buffer_fini(&call->body);
    answer_checks_fini(&call->checks);
    return_result(sent, &result);
}

static void start_call(void *argument)
{
    /* Copied out, since the engine's thread may free `sent` before llm_client_send returns. */
    struct remote_call *sent = argument;
    struct remote_client *remote = sent->remote;
    struct llm_call call = sent->call;
    loop_thread_add_streams(remote->thread, 1);
    if (loop_thread_is_cancelled(remote->thread))
        cancel_unsent(sent, &call);
    else
        llm_client_send(client_of(remote), &call, return_result, sent);
}

void remote_client_send(struct remote_client *remote, const struct llm_call *call,
                        llm_result_handler *handler, void *owner)
{
    struct remote_call *sent = memory_new(1, sizeof *sent);
    sent->remote = remote;
    sent->handler = handler;
    sent->owner = owner;
    sent->call = *call;
    loop_thread_post_start(remote->thread, start_call, sent);
}

struct silence_check {
    struct remote_client *remote;
    int64_t since_ns;
    char *failure;
};

static void time_out_silent(void *argument)
{
    struct silence_check *check = argument;
    http_client_time_out_silent(client_of(check->remote)->http, check->since_ns, check->failure);
    free(check->failure);
    free(check);
}

void remote_client_time_out_silent(struct remote_client *remote, int64_t since_ns,
                                   const char *failure)
{
    struct silence_check *check = memory_new(1, sizeof *check);
    *check = (struct silence_check){remote, since_ns, memory_copy_text(failure)};
    loop_thread_post(remote->thread, time_out_silent, check);
}

/* It comes back exactly once, whether it ended or was stopped. */
struct remote_opening {
    struct remote_client *remote;
    struct opening_request request;
    opening_handler *handler;
    void *owner;
    struct opening_result result;
};

static void deliver_opening(void *argument)
{
    struct remote_opening *opening = argument;
    if (opening->remote->awaited_opening == opening) {
        opening->remote->awaited_opening = NULL;
        opening->handler(opening->owner, opening->result);
    }
    free(opening);
}

static void return_opening(void *argument, struct opening_result result)
{
    struct remote_opening *opening = argument;
    opening->remote->running_opening = NULL;
    opening->result = result;
    inbox_post(opening->remote->replies, deliver_opening, opening);
}

static void open_connections(void *argument)
{
    struct remote_opening *opening = argument;
    struct llm_client *client = client_of(opening->remote);
    opening->remote->running_opening = opening;
    llm_client_open_connections(client, &opening->request, return_opening, opening);
}

void remote_client_open_connections(struct remote_client *remote,
                                    const struct opening_request *request, opening_handler *handler,
                                    void *owner)
{
    struct remote_opening *opening = memory_new(1, sizeof *opening);
    *opening = (struct remote_opening){
        .remote = remote,
        .request = *request,
        .handler = handler,
        .owner = owner,
    };
    remote->awaited_opening = opening;
    loop_thread_post(remote->thread, open_connections, opening);
}

static void stop_opening(void *argument)
{
    struct remote_client *remote = argument;
    if (!remote->running_opening)
        return;
    http_client_stop_opening(client_of(remote)->http);
    return_opening(remote->running_opening, (struct opening_result){0});
}

void remote_client_stop_opening(struct remote_client *remote)
{
    if (!remote->awaited_opening)
        return;
    remote->awaited_opening = NULL;
    loop_thread_post(remote->thread, stop_opening, remote);
}
