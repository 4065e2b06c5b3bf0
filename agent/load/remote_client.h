/* agent/load/remote_client.h: lets the engine's thread use a client that lives on a loop_thread.
 *
 * Each function does what its namesake in agent/llm/client.h or agent/http/client.h does, a moment
 * later. It copies whatever it would only borrow. Handlers are called from `replies`, which the
 * engine's thread must run for the last time after the loop_thread is joined. */
#pragma once

#include "agent/load/inbox.h"
#include "agent/load/loop_thread.h"

/* Set the first three members. It must outlive the loop_thread. */
struct remote_client {
    struct loop_thread *thread;
    size_t target;
    struct inbox *replies;

    struct remote_opening *awaited_opening; /* the engine's thread's; or NULL */
    struct remote_opening *running_opening; /* the loop_thread's; or NULL */
};

/* Gives it the model, and all else that `original` has found out about the server. */
void remote_client_adopt(struct remote_client *remote, const struct llm_client *original);

/* A call that has not begun when its loop is cancelled ends as cancelled, and is never sent. */
void remote_client_send(struct remote_client *remote, const struct llm_call *call,
                        llm_result_handler *handler, void *owner);

void remote_client_time_out_silent(struct remote_client *remote, int64_t since_ns,
                                   const char *failure);

/* It uses that client's own URL and headers. */
void remote_client_open_connections(struct remote_client *remote,
                                    const struct opening_request *request, opening_handler *handler,
                                    void *owner);
void remote_client_stop_opening(struct remote_client *remote);
