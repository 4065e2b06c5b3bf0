/* agent/load/loop_thread.h: a further measuring loop of a run, on a thread of its own, with a
 * client for each target. It decides nothing: it does what the engine's thread posts to it, and
 * watches its own lag. */
#pragma once

#include "agent/llm/client.h"
#include "agent/load/assignment.h"
#include "agent/load/loop_report.h"
#include "common/event_loop.h"

struct loop_thread;

/* For the engine's thread. */

/* It makes its clients in the background, so wait for it once, before anything is posted. */
struct loop_thread *loop_thread_new(const struct assignment *assignment, struct error *error);
bool loop_thread_wait_until_ready(struct loop_thread *thread, struct error *error);

void loop_thread_post(struct loop_thread *thread, loop_handler *handler, void *argument);

/* For a handler that starts a request. The loop runs one of these, then reads what is ready. It
 * runs after all that was posted before it, but loop_thread_post may overtake it. */
void loop_thread_post_start(struct loop_thread *thread, loop_handler *handler, void *argument);

void loop_thread_begin_monitoring(struct loop_thread *thread);

/* Cancels every request in flight. It is final. */
void loop_thread_cancel(struct loop_thread *thread);

/* Merges in its figures, which are a second or two old until it has been joined. */
void loop_thread_add_to_report(struct loop_thread *thread, struct loop_report *report);

/* To end it: stop, join and free, once no start is waiting. */
void loop_thread_stop(struct loop_thread *thread);
void loop_thread_join(struct loop_thread *thread);
void loop_thread_free(struct loop_thread *thread);

/* For the handlers that run on it. */

struct llm_client *loop_thread_client(struct loop_thread *thread, size_t target);
bool loop_thread_is_cancelled(const struct loop_thread *thread);
void loop_thread_add_streams(struct loop_thread *thread, int64_t change);
