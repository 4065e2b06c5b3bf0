#include "tests/bench/referee/due_queue.h"

#include "common/memory.h"

static void put_at(struct due_queue *queue, size_t place, struct deadline *deadline)
{
    queue->heap[place] = deadline;
    deadline->place = place;
}

static void settle(struct due_queue *queue, size_t place, struct deadline *deadline)
{
    struct deadline **heap = queue->heap;
    for (; place > 0 && heap[(place - 1) / 2]->due_ns > deadline->due_ns; place = (place - 1) / 2)
        put_at(queue, place, heap[(place - 1) / 2]);
    for (size_t child = 2 * place + 1; child < queue->count; child = 2 * place + 1) {
        if (child + 1 < queue->count && heap[child + 1]->due_ns < heap[child]->due_ns)
            child++;
        if (heap[child]->due_ns >= deadline->due_ns)
            break;
        put_at(queue, place, heap[child]);
        place = child;
    }
    put_at(queue, place, deadline);
}

void due_queue_add(struct due_queue *queue, struct deadline *deadline)
{
    queue->heap = memory_grow(queue->heap, &queue->capacity, queue->count + 1, sizeof(void *));
    settle(queue, queue->count++, deadline);
}

void due_queue_postpone(struct due_queue *queue, struct deadline *deadline, int64_t delay_ns)
{
    deadline->due_ns += delay_ns;
    settle(queue, deadline->place, deadline);
}

void due_queue_remove(struct due_queue *queue, const struct deadline *deadline)
{
    struct deadline *last = queue->heap[--queue->count];
    if (last != deadline)
        settle(queue, deadline->place, last);
}

struct deadline *due_queue_first(const struct due_queue *queue)
{
    return queue->count ? queue->heap[0] : NULL;
}
