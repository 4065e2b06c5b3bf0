/* Timelines, from requests whose times are given in seconds. */

#include <math.h>

#include "common/random.h"
#include "coordinator/analysis/timeline.h"
#include "tests/unit/support.h"

enum {
    RUN_S = 40,
    REGION_COUNT = 3,
};

struct request_case {
    double due_s;
    double start_s;
    double first_token_s; /* 0 if it got none */
    double last_token_s;
    double stall_from_s; /* 0 for no stall */
    double stall_to_s;
    double failed_s; /* 0 if it succeeded */
    bool is_warmup;
};

static struct stage only_stage = {.duration_ns = RUN_S * SECOND_NS};
static const struct plan OPEN_LOOP = {.open_loop = true, .stages = &only_stage, .stage_count = 1};

static int64_t in_us(double seconds)
{
    return llround(seconds * 1e6);
}

static void add(struct timeline *timeline, struct request_case request)
{
    struct record record;
    record_init(&record);
    record_set_status(&record, request.failed_s > 0 ? STATUS_TIMEOUT : STATUS_OK);
    record.warmup = request.is_warmup;
    record.due_us = in_us(request.due_s);
    record.start_us = in_us(request.start_s);
    record.lag_us = record.start_us - record.due_us;
    if (request.failed_s > 0)
        record.failed_after_us = in_us(request.failed_s) - record.start_us;
    if (request.first_token_s > 0) {
        record.ttft_us = in_us(request.first_token_s) - record.start_us;
        record.e2e_us = in_us(request.last_token_s) - record.start_us;
        record.output_tokens = 100;
    }
    if (request.stall_from_s > 0) {
        record.itl_max_at_us = in_us(request.stall_from_s) - record.start_us;
        record.itl_max_us = in_us(request.stall_to_s - request.stall_from_s);
    }
    struct measured_time time = {.asked_for = WHOLE_RUN, .window = {0, in_us(RUN_S)}};
    timeline_add(timeline, &record, &OPEN_LOOP, time);
}

/* With requests at both ends of the run, so that there are 20 points of 2 s. It frees the timeline.
 */
static struct timeline_point point_at(struct timeline *timeline, double moment_s)
{
    struct arena arena = {0};
    size_t count = 0;
    add(timeline, (struct request_case){0, 0, 0.1, 1, .failed_s = 0});
    add(timeline, (struct request_case){39, 39, 39.1, 45, .failed_s = 0});
    const struct timeline_point *points = timeline_points(timeline, 1, timeline, &count, &arena);
    assert_int_equal(count, 20);
    struct timeline_point point = points[(size_t)(moment_s / 2)];
    assert_near(point.at_s, moment_s, 1);
    arena_fini(&arena);
    timeline_fini(timeline);
    return point;
}

TEST(a_request_counts_for_all_the_time_that_it_is_open)
{
    static const struct {
        const char *name;
        struct request_case request;
        double waiting;
        double stalled;
        double tokens_per_s;
    } cases[] = {
        {"it waits for its first token", {10, 10, 19, 20, .failed_s = 0}, .waiting = 1},
        {"it waits in vain", {10, 10, .failed_s = 19}, .waiting = 1},
        {"it streams", {10, 10, 11, 21, .failed_s = 0}, .tokens_per_s = 10},
        {"so does the warm-up", {10, 10, 11, 21, .is_warmup = true}, .tokens_per_s = 10},
        {"it stalls", {3, 3, 4, 33, 10, 19, .failed_s = 0}, .stalled = 1},
        {"it has stalled before", {3, 3, 4, 33, 4.5, 13.5, .failed_s = 0}, .tokens_per_s = 5},
        {"it stalls, and times out", {3, 3, 4, 10, .failed_s = 19}, .stalled = 1},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct timeline timeline = {0};
        add(&timeline, cases[i].request);
        struct timeline_point point = point_at(&timeline, 15);
        if (point.in_flight != 1 || point.requests_per_s != 0 ||
            point.waiting != cases[i].waiting || point.stalled != cases[i].stalled ||
            point.output_tokens_per_s != cases[i].tokens_per_s)
            fail_msg("%s: %g in flight, %g waiting, %g stalled, %g tokens/s", cases[i].name,
                     point.in_flight, point.waiting, point.stalled, point.output_tokens_per_s);
    }
}

TEST(the_wait_for_a_start_shows_when_the_request_was_due)
{
    struct timeline timeline = {0};
    add(&timeline, (struct request_case){15, 25, 25.1, 26, .failed_s = 0});
    timeline_add_unsent(&timeline, unsent_span_make(30, in_us(10), in_us(20) - 1));
    struct timeline_point point = point_at(&timeline, 15);
    assert_near(point.wait_from_due.max_ms, 10100, 0);
    assert_true(isnan(point.wait.max_ms));
    assert_near(point.unsent_per_s, 3, 0);
}

/* The regions stop at different times, so their periods differ in length until they are matched. */
static void check_random_run(uint64_t seed)
{
    struct random random = {seed};
    struct timeline regions[REGION_COUNT] = {0};
    struct timeline whole = {0};
    double requests[REGION_COUNT] = {0};
    double open_s[REGION_COUNT] = {0};
    for (size_t region = 0; region < REGION_COUNT; region++) {
        uint64_t sending_ms = 1 + random_below(&random, RUN_S * 1000);
        for (uint64_t left = 1 + random_below(&random, 600); left > 0; left--) {
            double start_s = (double)random_below(&random, sending_ms) / 1000;
            double end_s = start_s + (double)(1 + random_below(&random, 3000)) / 1000;
            add(&regions[region],
                (struct request_case){start_s, start_s, end_s, end_s, .failed_s = 0});
            requests[region]++;
            open_s[region] += fmin(end_s, RUN_S) - start_s;
        }
        timeline_cover(&whole, &regions[region]);
    }
    struct arena arena = {0};
    size_t whole_count = 0;
    timeline_points(regions, REGION_COUNT, &whole, &whole_count, &arena);
    for (size_t region = 0; region < REGION_COUNT; region++) {
        size_t count = 0;
        const struct timeline_point *points =
            timeline_points(&regions[region], 1, &whole, &count, &arena);
        for (size_t i = 0; i < count; i++) {
            requests[region] -= points[i].requests_per_s * points[i].width_s;
            open_s[region] -= points[i].in_flight * points[i].width_s;
        }
        if (count != whole_count || count > 80 || fabs(requests[region]) > 0.03 ||
            fabs(open_s[region]) > 0.03)
            fail_msg("seed %llu: %zu points are off by %g requests and %g s",
                     (unsigned long long)seed, count, requests[region], open_s[region]);
        timeline_fini(&regions[region]);
    }
    timeline_fini(&whole);
    arena_fini(&arena);
}

TEST(the_points_add_up_to_the_requests_in_every_region)
{
    for (uint64_t seed = 0; seed < 200; seed++)
        check_random_run(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_counts_for_all_the_time_that_it_is_open),
        cmocka_unit_test(the_wait_for_a_start_shows_when_the_request_was_due),
        cmocka_unit_test(the_points_add_up_to_the_requests_in_every_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
