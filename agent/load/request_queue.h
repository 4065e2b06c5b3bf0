/* agent/load/request_queue.h: a priority queue of planned requests: the earliest due first,
 * then the lowest user, and then the lowest turn.
 *
 * It owns the drafts of the requests in it. A zeroed struct is empty. */
#pragma once

#include "agent/load/planned_request.h"

struct request_queue {
    struct planned_request *heap;
    size_t count;
    size_t capacity;
};

void request_queue_push(struct request_queue *queue, struct planned_request planned);

/* For both, the queue must not be empty. */
const struct planned_request *request_queue_first(const struct request_queue *queue);
struct planned_request request_queue_pop(struct request_queue *queue);

/* Whether it has a request, and that is before all of the other's. */
bool request_queue_goes_before(const struct request_queue *queue,
                               const struct request_queue *other);

/* NEVER_NS if it is empty. */
int64_t request_queue_first_due_ns(const struct request_queue *queue);

/* Drops every request that has no conversation yet. */
void request_queue_keep_conversations(struct request_queue *queue);

void request_queue_fini(struct request_queue *queue);
