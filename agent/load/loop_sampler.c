#include "agent/load/loop_sampler.h"

static struct loop_sample read_clocks(void)
{
    return (struct loop_sample){clock_monotonic_ns(), clock_thread_cpu_ns()};
}

static void set_timer(struct loop_sampler *sampler)
{
    precise_timer_set(sampler->timer, sampler->monitor.due_ns);
}

void loop_sampler_sample(struct loop_sampler *sampler)
{
    loop_monitor_add(&sampler->monitor, read_clocks());
    set_timer(sampler);
}

static void on_timer(void *argument)
{
    struct loop_sampler *sampler = argument;
    loop_sampler_sample(sampler);
    sampler->on_sample(sampler->owner);
}

bool loop_sampler_init(struct loop_sampler *sampler, uv_loop_t *loop, loop_handler *on_sample,
                       void *owner, struct error *error)
{
    *sampler = (struct loop_sampler){.on_sample = on_sample, .owner = owner};
    sampler->timer = precise_timer_new(loop, on_timer, sampler, error);
    return sampler->timer != NULL;
}

void loop_sampler_fini(struct loop_sampler *sampler)
{
    precise_timer_free(sampler->timer);
    loop_monitor_fini(&sampler->monitor);
}

void loop_sampler_begin(struct loop_sampler *sampler)
{
    sampler->has_begun = true;
    loop_monitor_begin(&sampler->monitor, read_clocks());
    set_timer(sampler);
}

void loop_sampler_set_streams(struct loop_sampler *sampler, int64_t streams)
{
    if (!sampler->has_begun)
        return;
    loop_monitor_set_streams(&sampler->monitor, streams, clock_monotonic_ns());
    set_timer(sampler);
}

void loop_sampler_note_timer(struct loop_sampler *sampler, int64_t due_ns)
{
    if (sampler->has_begun &&
        loop_monitor_note_timer(&sampler->monitor, due_ns, clock_monotonic_ns()))
        on_timer(sampler);
}
