#include "agent/http/wake_clock.h"

/* What an idle core takes to wake, which no clock here sees. */
static const int64_t WAKING_NS = 100 * MICROSECOND_NS;

static const int64_t TIMER_SLACK_NS = 3 * MILLISECOND_NS;

void wake_clock_begin_poll(struct wake_clock *clock, int64_t now_ns, bool has_timer)
{
    clock->previous = clock->latest;
    clock->latest = (struct poll_times){.began_ns = now_ns, .has_timer = has_timer};
}

void wake_clock_note_awake(struct wake_clock *clock, int64_t now_ns)
{
    if (!clock->latest.woke_ns)
        clock->latest.woke_ns = now_ns;
}

static int64_t sleep_ns(struct poll_times poll)
{
    return poll.woke_ns - poll.began_ns;
}

static bool has_overslept(struct poll_times poll)
{
    return poll.has_timer && sleep_ns(poll) > LONGEST_SLEEP_NS + TIMER_SLACK_NS;
}

struct ready_time wake_clock_ready_time(const struct wake_clock *clock)
{
    int64_t surely_ns = clock->previous.began_ns;
    if (has_overslept(clock->previous))
        return (struct ready_time){surely_ns, surely_ns};
    int64_t slept_ns = has_overslept(clock->latest) ? 0 : sleep_ns(clock->latest);
    int64_t likely_ns = clock->previous.woke_ns + slept_ns - WAKING_NS;
    return (struct ready_time){surely_ns, greatest(surely_ns, likely_ns)};
}
