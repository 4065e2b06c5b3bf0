/* When failed requests stop a run. */
#include "coordinator/run/error_limit.h"
#include "tests/unit/support.h"

enum {
    NEVER = -1
};

/* `requests` has an 'x' for each failure and a '.' for each success. Returns how many had ended
 * when the limit tripped. */
static int count_until_tripped(const struct limits *limits, const char *requests)
{
    struct error_limit limit = {.limits = limits};
    for (int i = 0; requests[i]; i++) {
        error_limit_add(&limit, requests[i] == 'x', i * SECOND_NS);
        if (error_limit_has_tripped(&limit, i * SECOND_NS))
            return i + 1;
    }
    return NEVER;
}

TEST(without_a_duration_the_whole_run_is_judged_from_its_tenth_request)
{
    static const struct {
        const char *name;
        double share;
        const char *requests;
        int want;
    } cases[] = {
        {"nine failures are too few to judge", 0.5, "xxxxxxxxx", NEVER},
        {"the tenth is enough", 0.5, "xxxxxxxxxxxx", 10},
        {"a share at the limit is not over it", 0.5, ".x.x.x.x.x.x", NEVER},
        {"one more failure is", 0.5, ".x.x.x.x.xx", 11},
        {"early successes count", 0.5, "..........xxxxxxxxxxxx", 21},
        {"a limit of zero allows a run without failures", 0, "............", NEVER},
        {"a limit of zero allows no failure", 0, "............x.", 13},
        {"a limit of 100% trips when all have failed", 1, "xxxxxxxxxxxx", 10},
        {"a limit of 100% does not after one success", 1, ".xxxxxxxxxxxxxxx", NEVER},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct limits limits = {.watches_errors = true, .error_share = cases[i].share};
        int got = count_until_tripped(&limits, cases[i].requests);
        if (got != cases[i].want)
            fail_msg("%s: tripped after %d requests, not %d", cases[i].name, got, cases[i].want);
    }
}

TEST(a_run_without_a_limit_never_trips)
{
    struct limits limits = {.watches_errors = false};
    assert_int_equal(count_until_tripped(&limits, "xxxxxxxxxxxxxxxxxxxx"), NEVER);
}

/* Each character of `seconds` is one second: an 'x' for ten failures, a '.' for ten successes, and
 * a space for no requests. Returns the second in which the limit tripped. */
static int second_of_trip(const struct limits *limits, const char *seconds)
{
    struct error_limit limit = {.limits = limits};
    for (int second = 0; seconds[second]; second++) {
        for (int tenth = 0; tenth < 10; tenth++) {
            int64_t now_ns = second * SECOND_NS + tenth * (SECOND_NS / 10);
            if (seconds[second] != ' ')
                error_limit_add(&limit, seconds[second] == 'x', now_ns);
            if (error_limit_has_tripped(&limit, now_ns))
                return second;
        }
    }
    return NEVER;
}

TEST(with_a_duration_the_share_must_stay_over_the_limit_for_that_long)
{
    static const struct limits limits = {
        .watches_errors = true, .error_share = 0.5, .errors_for_ns = 10 * SECOND_NS};
    static const struct {
        const char *name;
        const char *seconds;
        int want;
    } cases[] = {
        {"a healthy server", "..............................", NEVER},
        {"an outage from the start", "xxxxxxxxxxxxxxxxxxxx", 10},
        {"a long healthy run does not dilute an outage", ".....................xxxxxxxxxxxxxxx",
         31},
        {"a short outage is survived", "....xxxxxxx...................", NEVER},
        {"two short outages do not add up", "xxxxxxx....xxxxxxx............", NEVER},
        {"a success too brief to bring the share down", "xxxxxx.xxxxxxxxxxxxx", 10},
        {"silence alone trips nothing", "xx                            ", NEVER},
        {"silence does not end an outage", "xxxx            xxxx", 18},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        int got = second_of_trip(&limits, cases[i].seconds);
        if (got != cases[i].want)
            fail_msg("%s: tripped in second %d, not %d", cases[i].name, got, cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_duration_the_whole_run_is_judged_from_its_tenth_request),
        cmocka_unit_test(a_run_without_a_limit_never_trips),
        cmocka_unit_test(with_a_duration_the_share_must_stay_over_the_limit_for_that_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
