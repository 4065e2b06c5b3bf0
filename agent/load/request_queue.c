#include "agent/load/request_queue.h"

#include <stdlib.h>

#include "agent/load/request_draft.h"
#include "common/clock.h"
#include "common/memory.h"

static bool is_earlier(const struct planned_request *left, const struct planned_request *right)
{
    if (left->due_ns != right->due_ns)
        return left->due_ns < right->due_ns;
    return left->user != right->user ? left->user < right->user : left->turn < right->turn;
}

bool request_queue_goes_before(const struct request_queue *queue, const struct request_queue *other)
{
    return queue->count > 0 && (other->count == 0 || is_earlier(queue->heap, other->heap));
}

static size_t parent_of(size_t child)
{
    return (child - 1) / 2;
}

void request_queue_push(struct request_queue *queue, struct planned_request planned)
{
    queue->heap = memory_grow(queue->heap, &queue->capacity, queue->count + 1, sizeof *queue->heap);
    size_t at = queue->count++;
    while (at > 0 && is_earlier(&planned, &queue->heap[parent_of(at)])) {
        queue->heap[at] = queue->heap[parent_of(at)];
        at = parent_of(at);
    }
    queue->heap[at] = planned;
}

const struct planned_request *request_queue_first(const struct request_queue *queue)
{
    return &queue->heap[0];
}

struct planned_request request_queue_pop(struct request_queue *queue)
{
    struct planned_request *heap = queue->heap;
    struct planned_request earliest = heap[0];
    struct planned_request moved = heap[--queue->count];
    size_t at = 0;
    for (size_t child = 1; child < queue->count; child = 2 * at + 1) {
        if (child + 1 < queue->count && is_earlier(&heap[child + 1], &heap[child]))
            child++;
        if (!is_earlier(&heap[child], &moved))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moved;
    return earliest;
}

int64_t request_queue_first_due_ns(const struct request_queue *queue)
{
    return queue->count > 0 ? queue->heap[0].due_ns : NEVER_NS;
}

/* The heap is rebuilt in place: a push writes no further than the item that was just read. */
void request_queue_keep_conversations(struct request_queue *queue)
{
    size_t count = queue->count;
    queue->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (queue->heap[i].flow)
            request_queue_push(queue, queue->heap[i]);
    }
}

void request_queue_fini(struct request_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        request_draft_free(queue->heap[i].draft);
    free(queue->heap);
    *queue = (struct request_queue){0};
}
