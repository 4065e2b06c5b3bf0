/* The clock filter against simulated clocks that drift, over paths that are lopsided and noisy. */
#include <math.h>

#include "common/clock_filter.h"
#include "common/random.h"
#include "tests/unit/support.h"

struct path {
    int64_t offset_ns;
    double drift;
    int64_t out_ns;
    int64_t back_ns;
    struct random noise;
};

static int64_t remote_time(const struct path *path, int64_t local_ns)
{
    return local_ns + path->offset_ns + llround(path->drift * (double)local_ns);
}

static int64_t queueing_ns(struct path *path)
{
    return llround(2e6 * random_gamma(&path->noise, 0.5));
}

static struct clock_estimate add_sample(struct clock_filter *filter, struct path *path,
                                        int64_t sent_ns)
{
    int64_t there_ns = sent_ns + path->out_ns + queueing_ns(path);
    int64_t back_ns = there_ns + 50000 + path->back_ns + queueing_ns(path);
    clock_filter_add(filter, (struct clock_sample){sent_ns, remote_time(path, there_ns),
                                                   remote_time(path, there_ns + 50000), back_ns});
    return clock_filter_estimate(filter, back_ns);
}

static void assert_bound_holds(const struct path *path, struct clock_estimate estimate)
{
    assert_near((double)estimate.offset_ns,
                (double)(remote_time(path, estimate.at_ns) - estimate.at_ns),
                (double)estimate.error_ns);
}

TEST(the_truth_is_always_inside_the_bound_and_the_drift_is_found)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct path path = {.noise = random_for(seed, RANDOM_OTHER, 0)};
        path.offset_ns = llround(random_normal(&path.noise) * 3600e9);
        path.drift = (random_unit(&path.noise) - 0.5) * 300e-6;
        path.out_ns = (int64_t)random_below(&path.noise, 60 * MILLISECOND_NS);
        path.back_ns = (int64_t)random_below(&path.noise, 60 * MILLISECOND_NS);
        struct clock_filter filter = {0};
        struct clock_estimate last = {0};
        for (int64_t now_ns = 0; now_ns < 600 * SECOND_NS; now_ns += SECOND_NS / 4) {
            last = add_sample(&filter, &path, now_ns);
            assert_bound_holds(&path, last);
        }
        assert_true(last.error_ns < (path.out_ns + path.back_ns) / 2 + 2 * MILLISECOND_NS);
        assert_near(filter.drift, path.drift, 2e-6);
        assert_bound_holds(&path, clock_filter_estimate(&filter, 4000 * SECOND_NS));
    }
}

TEST(a_clock_that_jumps_is_followed_at_once)
{
    struct path path = {.out_ns = MILLISECOND_NS, .back_ns = MILLISECOND_NS};
    struct clock_filter filter = {0};
    for (int64_t second = 0; second < 40; second++) {
        path.offset_ns = second < 20 ? 0 : 90 * SECOND_NS;
        assert_bound_holds(&path, add_sample(&filter, &path, second * SECOND_NS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_truth_is_always_inside_the_bound_and_the_drift_is_found),
        cmocka_unit_test(a_clock_that_jumps_is_followed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
