#include "tests/simulation/world.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "common/event_loop.h"
#include "common/log.h"

static const int64_t FIRST_MOMENT_NS = 1000 * SECOND_NS;
static const int64_t WALL_LEAD_NS = 1700000000 * SECOND_NS;
static const int64_t SHORTEST_STEP_NS = 200 * MILLISECOND_NS;
static const int64_t STEP_SPREAD_NS = 600 * MILLISECOND_NS;

struct world world;

static double elapsed_s(void)
{
    return (double)(world.now_ns - FIRST_MOMENT_NS) / 1e9;
}

void require(bool holds, const char *condition)
{
    if (!holds)
        fail_msg("seed %llu at %.2f s: %s", (unsigned long long)world.seed, elapsed_s(), condition);
}

void trace(const struct machine *machine, const char *what, const json_t *fields)
{
    if (!world.is_traced)
        return;
    printf("%6.2f %s: %s ", elapsed_s(), machine->name, what);
    json_dumpf(fields, stdout, JSON_COMPACT);
    putchar('\n');
}

void world_begin(uint64_t seed, bool is_traced)
{
    world = (struct world){
        .seed = seed,
        .random = random_for(seed, RANDOM_OTHER, 0),
        .now_ns = FIRST_MOMENT_NS,
        .is_traced = is_traced,
    };
}

int64_t random_moment_within(int64_t duration_ns)
{
    return world.now_ns + (int64_t)random_below(&world.random, (uint64_t)duration_ns);
}

void world_advance(void)
{
    world.now_ns = random_moment_within(STEP_SPREAD_NS) + SHORTEST_STEP_NS;
}

bool has_fault(double scale)
{
    return world.fault_rate > 0 && random_unit(&world.random) < world.fault_rate * scale;
}

struct machine *machine_of(uv_loop_t *loop)
{
    return (struct machine *)loop;
}

bool machine_is_frozen(const struct machine *machine)
{
    return world.now_ns < machine->frozen_until_ns;
}

int64_t clock_monotonic_ns(void)
{
    return world.now_ns;
}

int64_t clock_wall_ns(void)
{
    return world.now_ns + WALL_LEAD_NS;
}

int64_t clock_wall_lead_ns(void)
{
    return WALL_LEAD_NS;
}

int64_t clock_process_cpu_ns(void)
{
    return 0;
}

/* Agents draw their back-off from their process id, so that must follow from the seed too. */
void random_id(char id[RANDOM_ID_BYTES])
{
    unsigned long long number = random_below(&world.random, UINT64_MAX);
    snprintf(id, RANDOM_ID_BYTES, "%032llx", number);
}

void log_line(const char *format, ...)
{
    (void)format;
}

struct timer {
    struct machine *machine;
    loop_handler *handler;
    void *owner;
    int64_t due_ns;
    int64_t period_ns; /* 0 unless it repeats */
    TAILQ_ENTRY(timer) siblings;
};

static TAILQ_HEAD(, timer) timers = TAILQ_HEAD_INITIALIZER(timers);

struct timer *timer_new(uv_loop_t *loop, loop_handler *handler, void *owner)
{
    struct timer *timer = memory_new(1, sizeof *timer);
    *timer = (struct timer){
        .machine = machine_of(loop), .handler = handler, .owner = owner, .due_ns = NEVER_NS};
    TAILQ_INSERT_TAIL(&timers, timer, siblings);
    return timer;
}

void timer_start(struct timer *timer, int64_t delay_ns)
{
    timer->due_ns = world.now_ns + delay_ns;
    timer->period_ns = 0;
}

void timer_repeat(struct timer *timer, int64_t period_ns)
{
    timer->due_ns = world.now_ns + period_ns;
    timer->period_ns = period_ns;
}

void timer_stop(struct timer *timer)
{
    timer->due_ns = NEVER_NS;
}

void timer_free(struct timer *timer)
{
    if (timer)
        TAILQ_REMOVE(&timers, timer, siblings);
    free(timer);
}

struct wakeup *wakeup_new(uv_loop_t *loop, loop_handler *handler, void *owner)
{
    return (struct wakeup *)timer_new(loop, handler, owner);
}

void wakeup_signal(struct wakeup *wakeup)
{
    timer_start((struct timer *)wakeup, 0);
}

void wakeup_free(struct wakeup *wakeup)
{
    timer_free((struct timer *)wakeup);
}

void world_advance_to_next_timer(void)
{
    int64_t due_ns = NEVER_NS;
    const struct timer *timer = NULL;
    TAILQ_FOREACH (timer, &timers, siblings)
        due_ns = least(due_ns, greatest(timer->due_ns, timer->machine->frozen_until_ns));
    world.now_ns = greatest(world.now_ns, due_ns);
}

/* No handler here frees a timer. */
bool world_run_timers(void)
{
    bool any_was_due = false;
    struct timer *timer = NULL;
    TAILQ_FOREACH (timer, &timers, siblings) {
        if (timer->due_ns > world.now_ns || machine_is_frozen(timer->machine))
            continue;
        timer->due_ns = timer->period_ns ? world.now_ns + timer->period_ns : NEVER_NS;
        timer->machine->wakeups++;
        timer->handler(timer->owner);
        any_was_due = true;
    }
    return any_was_due;
}
