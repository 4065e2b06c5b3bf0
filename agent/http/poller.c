#include "agent/http/poller.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "agent/http/core_wait.h"
#include "common/event_loop.h"
#include "common/memory.h"

enum {
    EVENTS_PER_POLL = 1024,
    WATCH_OWNER_BYTES = 256, /* about: a watch is the first member of what its handler reads */
    BUSY_READS_PER_PERIOD = 200
};

static const int64_t COUNTING_PERIOD_NS = 50 * MILLISECOND_NS;
static const int64_t BATCH_PERIOD_NS = MILLISECOND_NS;

/* While other sockets are read, those of PRIORITY_FIRST are polled this often. They then keep the
 * loop for as long as any is ready, up to a limit. */
static const int64_t FIRST_POLL_PERIOD_NS = 100 * MICROSECOND_NS;
static const int64_t LONGEST_FIRST_TURN_NS = 5 * MILLISECOND_NS;

/* The sockets of one priority. */
struct socket_set {
    struct poller *poller;
    int epoll;
    uv_poll_t *poll; /* tells the loop of them; NULL for those that a timer polls */
    size_t count;

    int64_t polled_ns;
    int64_t all_found_ns; /* the latest poll that had room for all that were ready */
    struct ready_time ready;
    struct epoll_event events[EVENTS_PER_POLL];
};

struct poller {
    uv_loop_t *loop;
    size_t users;
    struct between_reads_hook between_reads;
    struct socket_set sets[PRIORITY_COUNT];
    struct timer *batch_timer;
    bool is_batch_planned;

    uv_prepare_t *before_poll;
    uv_check_t *after_poll;
    struct timer *sleep_timer;
    struct wake_clock wake_clock;
    struct core_wait core_wait;

    int64_t counting_since_ns;
    int64_t read_count;
    bool is_busy;
};

/* Gives how many sockets are ready. `ready` is the caller's view of since when they can be. */
static int poll_set(struct socket_set *set, struct ready_time ready)
{
    bool has_left_some = set->all_found_ns < set->polled_ns;
    if (!has_left_some)
        set->ready = ready;
    set->polled_ns = clock_monotonic_ns();
    return (int)greatest(0, epoll_wait(set->epoll, set->events, EVENTS_PER_POLL, 0));
}

static void end_poll(struct socket_set *set, int count)
{
    if (count < EVENTS_PER_POLL)
        set->all_found_ns = set->polled_ns;
}

static void serve_socket(const struct socket_set *set, const struct epoll_event *event)
{
    struct socket_watch *watch = event->data.ptr;
    if (watch->set != set)
        return;
    bool has_failed = event->events & (EPOLLERR | EPOLLHUP);
    struct socket_readiness readiness = {
        .events = has_failed ? EPOLLIN | EPOLLOUT : event->events,
        .since = set->ready,
        .empty_at_ns = watch->joined_ns < set->all_found_ns ? set->all_found_ns : 0,
    };
    if (!set->poll) {
        int64_t since_ns = greatest(set->ready.surely_ns, watch->joined_ns);
        readiness.since = (struct ready_time){since_ns, since_ns};
    }
    watch->on_ready(watch->owner, &readiness);
}

static struct ready_time since_last_poll(const struct socket_set *set)
{
    return (struct ready_time){set->polled_ns, set->polled_ns};
}

/* No request starts meanwhile, so it is the next one that waits, and that shows as its lag. */
static void serve_first(struct poller *poller, struct ready_time ready)
{
    struct socket_set *set = &poller->sets[PRIORITY_FIRST];
    int64_t until_ns = clock_monotonic_ns() + LONGEST_FIRST_TURN_NS;
    int count = 0;
    do {
        count = poll_set(set, ready);
        for (int i = 0; i < count; i++)
            serve_socket(set, &set->events[i]);
        end_poll(set, count);
        ready = since_last_poll(set);
    } while (count > 0 && set->count > 0 && clock_monotonic_ns() < until_ns);
}

static void serve_first_if_due(struct poller *poller)
{
    const struct socket_set *set = &poller->sets[PRIORITY_FIRST];
    if (set->count == 0 || clock_monotonic_ns() < set->polled_ns + FIRST_POLL_PERIOD_NS)
        return;
    struct ready_time ready = poller_ready_time(poller);
    serve_first(poller, set->polled_ns > ready.likely_ns ? since_last_poll(set) : ready);
}

static void count_reads(struct poller *poller, int count, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - poller->counting_since_ns;
    poller->read_count += count;
    if (elapsed_ns < COUNTING_PERIOD_NS)
        return;
    poller->is_busy = poller->read_count >= BUSY_READS_PER_PERIOD * elapsed_ns / COUNTING_PERIOD_NS;
    poller->counting_since_ns = now_ns;
    poller->read_count = 0;
}

static void serve_reads(struct socket_set *set, struct ready_time ready)
{
    struct poller *poller = set->poller;
    int count = poll_set(set, ready);
    count_reads(poller, count, set->polled_ns);
    for (int i = 0; i < count; i++)
        memory_prefetch(set->events[i].data.ptr, WATCH_OWNER_BYTES);
    for (int i = 0; i < count; i++) {
        serve_first_if_due(poller);
        serve_socket(set, &set->events[i]);
        poller->between_reads.handler(poller->between_reads.owner);
    }
    end_poll(set, count);
}

static void on_set_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct socket_set *set = poll->data;
    struct poller *poller = set->poller;
    wake_clock_note_awake(&poller->wake_clock, clock_monotonic_ns());
    if (set == &poller->sets[PRIORITY_FIRST])
        serve_first(poller, poller_ready_time(poller));
    else
        serve_reads(set, poller_ready_time(poller));
}

static void on_batch_timer(void *argument)
{
    struct poller *poller = argument;
    struct socket_set *set = &poller->sets[PRIORITY_BATCHED];
    timer_stop(poller->batch_timer);
    poller->is_batch_planned = false;
    serve_reads(set, since_last_poll(set));
}

/* Only before a poll: if the timer kept repeating, batches that took longer than its period would
 * keep the loop from polling. */
static void plan_batch(struct poller *poller)
{
    if (poller->is_batch_planned || poller->sets[PRIORITY_BATCHED].count == 0)
        return;
    poller->is_batch_planned = true;
    timer_repeat(poller->batch_timer, BATCH_PERIOD_NS);
}

static void before_poll(uv_prepare_t *handle)
{
    struct poller *poller = handle->data;
    int64_t now_ns = clock_monotonic_ns();
    bool awaits_bytes =
        poller->sets[PRIORITY_FIRST].count + poller->sets[PRIORITY_AT_ONCE].count > 0;
    wake_clock_begin_poll(&poller->wake_clock, now_ns, awaits_bytes);
    if (awaits_bytes) {
        core_wait_note(&poller->core_wait, now_ns);
        timer_start(poller->sleep_timer, LONGEST_SLEEP_NS);
    } else {
        timer_stop(poller->sleep_timer);
    }
    plan_batch(poller);
}

static void note_awake(void *argument)
{
    struct poller *poller = argument;
    wake_clock_note_awake(&poller->wake_clock, clock_monotonic_ns());
}

static void after_poll(uv_check_t *handle)
{
    note_awake(handle->data);
}

void poller_unwatch(struct socket_watch *watch)
{
    struct socket_set *set = watch->set;
    if (!set)
        return;
    epoll_ctl(set->epoll, EPOLL_CTL_DEL, watch->socket, NULL);
    watch->set = NULL;
    set->count--;
}

void poller_watch(struct poller *poller, struct socket_watch *watch, uint32_t events,
                  enum socket_priority priority)
{
    struct socket_set *set = &poller->sets[priority];
    if (watch->set == set && watch->events == events)
        return;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    watch->events = events;
    watch->joined_ns = clock_monotonic_ns();
    if (watch->set == set) {
        epoll_ctl(set->epoll, EPOLL_CTL_MOD, watch->socket, &event);
        return;
    }
    poller_unwatch(watch);
    if (epoll_ctl(set->epoll, EPOLL_CTL_ADD, watch->socket, &event) != 0)
        return;
    watch->set = set;
    set->count++;
}

bool poller_is_busy(const struct poller *poller)
{
    return poller->is_busy;
}

struct ready_time poller_ready_time(const struct poller *poller)
{
    return wake_clock_ready_time(&poller->wake_clock);
}

int64_t poller_core_wait_ns(const struct poller *poller)
{
    return core_wait_recent_ns(&poller->core_wait);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void close_handle(void *handle)
{
    if (handle)
        uv_close(handle, free_handle);
}

static bool open_set(struct poller *poller, enum socket_priority priority, struct error *error)
{
    struct socket_set *set = &poller->sets[priority];
    set->poller = poller;
    set->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (set->epoll < 0)
        return FAIL(error, "cannot watch sockets: %s", strerror(errno));
    if (priority == PRIORITY_BATCHED)
        return true;
    set->poll = memory_new(1, sizeof *set->poll);
    uv_poll_init(poller->loop, set->poll, set->epoll);
    set->poll->data = set;
    uv_poll_start(set->poll, UV_READABLE, on_set_ready);
    return true;
}

static void follow_polls(struct poller *poller)
{
    poller->before_poll = memory_new(1, sizeof *poller->before_poll);
    uv_prepare_init(poller->loop, poller->before_poll);
    poller->before_poll->data = poller;
    uv_prepare_start(poller->before_poll, before_poll);
    poller->after_poll = memory_new(1, sizeof *poller->after_poll);
    uv_check_init(poller->loop, poller->after_poll);
    poller->after_poll->data = poller;
    uv_check_start(poller->after_poll, after_poll);
    poller->sleep_timer = timer_new(poller->loop, note_awake, poller);
    core_wait_init(&poller->core_wait);
}

struct poller *poller_acquire(uv_loop_t *loop, struct between_reads_hook between_reads,
                              struct error *error)
{
    struct poller *poller = loop->data;
    if (poller) {
        poller->users++;
        return poller;
    }
    poller = memory_new(1, sizeof *poller);
    loop->data = poller;
    poller->loop = loop;
    poller->users = 1;
    poller->between_reads = between_reads;
    poller->batch_timer = timer_new(loop, on_batch_timer, poller);
    follow_polls(poller);
    for (enum socket_priority priority = 0; priority < PRIORITY_COUNT; priority++) {
        if (!open_set(poller, priority, error)) {
            poller_release(poller);
            return NULL;
        }
    }
    return poller;
}

void poller_release(struct poller *poller)
{
    if (--poller->users > 0)
        return;
    for (size_t i = 0; i < PRIORITY_COUNT && poller->sets[i].poller; i++) {
        close_handle(poller->sets[i].poll);
        if (poller->sets[i].epoll >= 0)
            close(poller->sets[i].epoll);
    }
    close_handle(poller->before_poll);
    close_handle(poller->after_poll);
    timer_free(poller->sleep_timer);
    timer_free(poller->batch_timer);
    core_wait_fini(&poller->core_wait);
    poller->loop->data = NULL;
    free(poller);
}
