/* What the coordinator reads from an agent's heartbeats. */
#include <math.h>

#include "common/clock.h"
#include "coordinator/fleet/agent_status.h"
#include "tests/unit/support.h"

static void read_heartbeat(struct agent_status *status, json_int_t sent_ns, json_int_t cpu_ns)
{
    json_t *heartbeat = json_pack("{sI sI}", "sent_ns", sent_ns, "cpu_ns", cpu_ns);
    agent_status_read_heartbeat(status, heartbeat);
    json_decref(heartbeat);
}

static void cpu_use_is_unknown_until_a_second_has_been_measured(void **state)
{
    (void)state;
    struct agent_status status = {0};
    assert_true(isnan(agent_status_cores(&status)));
    read_heartbeat(&status, 10 * SECOND_NS, SECOND_NS);
    assert_true(isnan(agent_status_cores(&status)));
    read_heartbeat(&status, 12 * SECOND_NS, 2 * SECOND_NS);
    assert_near(agent_status_cores(&status), 0.5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_use_is_unknown_until_a_second_has_been_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
