/* agent/load/dispatcher.h: hands a run's calls to the loops that measure them: the engine's own,
 * and a loop_thread for each further worker.
 *
 * A call goes to the first of the loops that have the fewest in flight to its target. So with S
 * streams on N loops, loop i never holds more than (S + N - 1 - i) / N, and a call finds an idle
 * connection whenever it would on one loop.
 *
 * Use it on the engine's thread, where its handlers are called too. A target is named by the
 * engine's own client for it. */
#pragma once

#include "agent/llm/client.h"
#include "agent/load/assignment.h"
#include "agent/load/loop_report.h"

struct dispatcher;

/* With one worker it starts no thread. It returns once the threads are ready. */
struct dispatcher *dispatcher_new(uv_loop_t *loop, const struct assignment *assignment,
                                  struct error *error);

/* Call it for each of the plan's targets, in their order. */
void dispatcher_add_target(struct dispatcher *dispatcher, struct llm_client *client);

/* Gives the other loops what the preflight has found out through this client. */
void dispatcher_share_preflight(const struct llm_client *client);

void dispatcher_begin_monitoring(struct dispatcher *dispatcher);

/* As llm_client_send. */
void dispatcher_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner);

/* Calls the handlers of the results that have come back, without waiting for the loop. */
void dispatcher_deliver_results(struct dispatcher *dispatcher);

/* As http_client_time_out_silent. */
void dispatcher_time_out_silent(struct llm_client *client, int64_t since_ns, const char *failure);

/* Ends every call on the other loops as cancelled, and any later one. The results come back as
 * usual. */
void dispatcher_cancel(struct dispatcher *dispatcher);

/* Merges in the other loops' figures. */
void dispatcher_add_to_report(struct dispatcher *dispatcher, struct loop_report *report);

/* Ends the threads, once no call is in flight and no opening is under way. Only a report may
 * follow. Both accept NULL. */
void dispatcher_stop(struct dispatcher *dispatcher);
void dispatcher_free(struct dispatcher *dispatcher); /* once it is stopped */
