/* tests/bench/referee/due_queue.h: a binary heap of deadlines, which their owners embed. A zeroed
 * struct is an empty queue. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct deadline {
    int64_t due_ns;
    size_t place;
    void *owner;
};

struct due_queue {
    struct deadline **heap;
    size_t count;
    size_t capacity;
};

void due_queue_add(struct due_queue *queue, struct deadline *deadline);
void due_queue_postpone(struct due_queue *queue, struct deadline *deadline, int64_t delay_ns);
void due_queue_remove(struct due_queue *queue, const struct deadline *deadline);

/* NULL if it is empty. */
struct deadline *due_queue_first(const struct due_queue *queue);
