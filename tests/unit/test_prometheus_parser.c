/* What is read from an inference server's metrics page. */
#include <math.h>

#include "coordinator/scrape/prometheus_parser.h"
#include "tests/unit/support.h"

TEST(a_page_gives_each_metric_that_it_has_and_no_other)
{
    static const struct {
        const char *name;
        const char *page;
        enum server_metric metric;
        double want;
    } cases[] = {
        {"no labels", "tgi_queue_size 3\n", SERVER_WAITING, 3},
        {"zero is a value", "tgi_queue_size 0", SERVER_WAITING, 0},
        {"a metric that is not there", "tgi_queue_size 3\n", SERVER_RUNNING, NAN},
        {"series are added up",
         "sglang:num_running_reqs{a=\"1\"} 2\nsglang:num_running_reqs{a=\"2\"} 5\n", SERVER_RUNNING,
         7},
        {"cache use is the highest",
         "vllm:kv_cache_usage_perc{a=\"1\"} 0.5\nvllm:kv_cache_usage_perc{a=\"2\"} 0.25\n",
         SERVER_CACHE_USE, 0.5},
        {"a brace in a label", "tgi_queue_size{a=\"} 9\"} 3\n", SERVER_WAITING, 3},
        {"a comment", "# HELP tgi_queue_size 3\n", SERVER_WAITING, NAN},
        {"a longer name", "tgi_queue_size_total 3\n", SERVER_WAITING, NAN},
        {"a value on the next line", "tgi_queue_size\n3\n", SERVER_WAITING, NAN},
        {"a negative value", "tgi_queue_size -1\n", SERVER_WAITING, NAN},
        {"an infinite value", "tgi_queue_size +Inf\n", SERVER_WAITING, NAN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        double got = prometheus_parse(cases[i].page).values[cases[i].metric];
        if (isnan(cases[i].want) ? !isnan(got) : got != cases[i].want)
            fail_msg("%s: got %g, want %g", cases[i].name, got, cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_gives_each_metric_that_it_has_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
