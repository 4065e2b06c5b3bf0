/* Kernel timestamps across a step of the wall clock, and the monitor of the measuring loop. */
#include "agent/http/socket_times.h"
#include "agent/load/loop_monitor.h"
#include "common/json_fields.h"
#include "tests/unit/support.h"

TEST(a_timestamp_from_before_a_step_of_the_wall_clock_is_dropped)
{
    const int64_t lead_ns = 1000 * SECOND_NS;
    const int64_t stepped_ns = lead_ns + 30 * MILLISECOND_NS;
    struct clock_step_detector detector = {0};
    assert_int_equal(
        clock_step_detector_convert(&detector, lead_ns + SECOND_NS, lead_ns, 2 * SECOND_NS), 0);
    assert_int_equal(
        clock_step_detector_convert(&detector, lead_ns + 3 * SECOND_NS, lead_ns, 4 * SECOND_NS),
        3 * SECOND_NS);
    /* These two would come out 30 ms early. */
    assert_int_equal(
        clock_step_detector_convert(&detector, lead_ns + 5 * SECOND_NS, stepped_ns, 6 * SECOND_NS),
        0);
    assert_int_equal(
        clock_step_detector_convert(&detector, lead_ns + 5 * SECOND_NS, stepped_ns, 7 * SECOND_NS),
        0);
    assert_int_equal(clock_step_detector_convert(&detector, stepped_ns + 8 * SECOND_NS, stepped_ns,
                                                 9 * SECOND_NS),
                     8 * SECOND_NS);
    assert_int_equal(clock_step_detector_convert(&detector, stepped_ns + 11 * SECOND_NS, stepped_ns,
                                                 10 * SECOND_NS),
                     0);
}

/* How many of ten seconds count as overloaded, when every `period`th sample is late. */
static double overloaded_seconds(double cpu, int64_t delay_ms, int period)
{
    struct loop_monitor monitor;
    struct loop_sample sample = {0};
    loop_monitor_begin(&monitor, sample);
    loop_monitor_set_streams(&monitor, 100, 0);
    for (int i = 0; sample.at_ns < 10 * SECOND_NS; i++) {
        sample.at_ns = monitor.due_ns + (i % period ? 0 : delay_ms * MILLISECOND_NS);
        sample.cpu_ns = (int64_t)(cpu * (double)sample.at_ns);
        loop_monitor_add(&monitor, sample);
    }
    struct loop_report report = loop_monitor_report(&monitor);
    json_t *event = loop_report_to_event(&report);
    double seconds = field_number(event, "strained_us") / 1e6;
    assert_near(field_number(event, "cpu"), cpu, 1e-6);
    assert_int_equal(field_integer(event, "delay_max_us"), delay_ms * 1000);
    json_decref(event);
    loop_monitor_fini(&monitor);
    return seconds;
}

TEST(a_loop_is_overloaded_by_a_full_core_or_by_steady_delay)
{
    assert_near(overloaded_seconds(0.6, 1, 1), 0, 0);
    assert_near(overloaded_seconds(0.6, 30, 10), 0, 0);
    assert_near(overloaded_seconds(0.95, 0, 1), 10, 0.1);
    assert_near(overloaded_seconds(0.4, 6, 1), 10, 1);
    assert_near(overloaded_seconds(0.1, 45, 3), 10, 1); /* as under a container's CPU limit */
    assert_near(overloaded_seconds(0.1, 400, 5), 10, 1);
}

/* Adds a sample that is this late, and gives the period that follows it. */
static int64_t next_period_ms(struct loop_monitor *monitor, int64_t delay_ms)
{
    int64_t at_ns = monitor->due_ns + delay_ms * MILLISECOND_NS;
    loop_monitor_add(monitor, (struct loop_sample){.at_ns = at_ns});
    return (monitor->due_ns - at_ns) / MILLISECOND_NS;
}

TEST(a_loop_is_sampled_often_only_while_it_has_work)
{
    struct loop_monitor monitor;
    loop_monitor_begin(&monitor, (struct loop_sample){0});
    assert_int_equal(next_period_ms(&monitor, 0), 1000);
    assert_int_equal(next_period_ms(&monitor, 50), 1000);
    assert_int_equal(next_period_ms(&monitor, 0), 1000);
    loop_monitor_set_streams(&monitor, 1, monitor.last.at_ns);
    assert_int_equal(monitor.due_ns - monitor.last.at_ns, 100 * MILLISECOND_NS);
    assert_int_equal(next_period_ms(&monitor, 0), 100);
    loop_monitor_set_streams(&monitor, 5, monitor.last.at_ns);
    assert_int_equal(next_period_ms(&monitor, 0), 20);
    loop_monitor_set_streams(&monitor, 1, monitor.last.at_ns);
    assert_int_equal(next_period_ms(&monitor, 50), 20);
    loop_monitor_set_streams(&monitor, 0, monitor.last.at_ns);
    assert_int_equal(next_period_ms(&monitor, 300), 20);
    assert_int_equal(next_period_ms(&monitor, 300), 1000);
    loop_monitor_fini(&monitor);
}

TEST(an_idle_loop_that_is_late_for_a_request_shows_that_once)
{
    struct loop_monitor monitor;
    struct loop_sample woken = {.at_ns = 900 * MILLISECOND_NS};
    loop_monitor_begin(&monitor, (struct loop_sample){0});
    assert_false(loop_monitor_note_timer(&monitor, 100 * MILLISECOND_NS, 101 * MILLISECOND_NS));
    assert_true(loop_monitor_note_timer(&monitor, 200 * MILLISECOND_NS, woken.at_ns));
    loop_monitor_add(&monitor, woken);
    assert_int_equal(monitor.longest_delay_ns, 700 * MILLISECOND_NS);
    assert_false(loop_monitor_note_timer(&monitor, 200 * MILLISECOND_NS, woken.at_ns));
    loop_monitor_fini(&monitor);
}

TEST(the_worst_loop_decides_each_figure_and_timing_errors_add_up)
{
    struct loop_report busy = {.loops = 1,
                               .watched_ns = 9000,
                               .overloaded_ns = 4000,
                               .cpu = 0.9,
                               .peak_cpu = 1,
                               .delay_p99_us = 1,
                               .longest_delay_ns = 2000};
    struct loop_report late = {.loops = 1,
                               .watched_ns = 8000,
                               .overloaded_ns = 3000,
                               .cpu = 0.2,
                               .peak_cpu = 0.3,
                               .delay_p99_us = 5,
                               .longest_delay_ns = 7000};
    timing_errors_add_stamped(&busy.timing_errors, 10);
    timing_errors_add_unstamped(&late.timing_errors, 2, 6000);
    loop_report_merge(&busy, &late);
    json_t *event = loop_report_to_event(&busy);
    assert_int_equal(field_integer(event, "workers"), 2);
    assert_int_equal(field_integer(event, "watched_us"), 9);
    assert_int_equal(field_integer(event, "strained_us"), 4);
    assert_near(field_number(event, "cpu"), 0.9, 0);
    assert_near(field_number(event, "peak_cpu"), 1, 0);
    assert_int_equal(field_integer(event, "delay_p99_us"), 5);
    assert_int_equal(field_integer(event, "delay_max_us"), 7);
    assert_int_equal(field_integer(event, "token_events"), 12);
    assert_int_equal(field_integer(event, "error_max_us"), 6);
    json_decref(event);
    loop_report_fini(&busy);
    loop_report_fini(&late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timestamp_from_before_a_step_of_the_wall_clock_is_dropped),
        cmocka_unit_test(a_loop_is_overloaded_by_a_full_core_or_by_steady_delay),
        cmocka_unit_test(a_loop_is_sampled_often_only_while_it_has_work),
        cmocka_unit_test(an_idle_loop_that_is_late_for_a_request_shows_that_once),
        cmocka_unit_test(the_worst_loop_decides_each_figure_and_timing_errors_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
