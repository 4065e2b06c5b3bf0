#include "agent/llm/timing_errors.h"

#include "common/clock.h"
#include "common/json_fields.h"

static int64_t rounded_up_us(int64_t duration_ns)
{
    return (duration_ns + MICROSECOND_NS - 1) / MICROSECOND_NS;
}

void timing_errors_add_stamped(struct timing_errors *errors, int64_t count)
{
    errors->stamped_count += count;
}

void timing_errors_add_unstamped(struct timing_errors *errors, int64_t count, int64_t bound_ns)
{
    if (count == 0)
        return;
    histogram_add_many(&errors->unstamped_us, rounded_up_us(bound_ns), count);
    errors->largest_ns = greatest(errors->largest_ns, bound_ns);
}

void timing_errors_merge(struct timing_errors *errors, const struct timing_errors *other)
{
    errors->stamped_count += other->stamped_count;
    histogram_merge(&errors->unstamped_us, &other->unstamped_us);
    errors->largest_ns = greatest(errors->largest_ns, other->largest_ns);
}

static int64_t event_count(const struct timing_errors *errors)
{
    return errors->stamped_count + errors->unstamped_us.total;
}

/* Over all events, of which the stamped ones rank lowest. */
static int64_t error_p99_us(const struct timing_errors *errors)
{
    int64_t rank = event_count(errors) - event_count(errors) / 100 - errors->stamped_count;
    if (rank <= 0)
        return 0;
    return least(histogram_value_at(&errors->unstamped_us, rank),
                 rounded_up_us(errors->largest_ns));
}

void timing_errors_write(const struct timing_errors *errors, json_t *event)
{
    field_set_integer(event, "token_events", event_count(errors));
    field_set_integer(event, "stamped_token_events", errors->stamped_count);
    field_set_integer(event, "error_p99_us", error_p99_us(errors));
    field_set_integer(event, "error_max_us", rounded_up_us(errors->largest_ns));
}

void timing_errors_fini(struct timing_errors *errors)
{
    histogram_fini(&errors->unstamped_us);
}
