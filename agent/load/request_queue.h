/* agent/load/request_queue.h: tickets that wait, the earliest due first and then the lowest user.
 *
 * It owns the histories of the tickets in it. A zeroed struct is empty. */
#pragma once

#include "agent/load/planned_request.h"

struct ticket_queue {
    struct ticket *heap;
    size_t count;
    size_t capacity;
};

void ticket_queue_push(struct ticket_queue *queue, struct ticket ticket);

/* The queue must not be empty. */
struct ticket ticket_queue_pop(struct ticket_queue *queue);

/* NEVER_NS if it is empty. */
int64_t ticket_queue_first_due_ns(const struct ticket_queue *queue);

/* Drops every ticket that has no history. */
void ticket_queue_keep_conversations(struct ticket_queue *queue);

void ticket_queue_fini(struct ticket_queue *queue);
