/* The server's own timings, from its headers. */
#include "agent/http/server_timing.h"
#include "tests/unit/support.h"

TEST(only_a_metrics_own_duration_is_read)
{
    static const struct {
        const char *header;
        int64_t queue_us;
        int64_t prefill_us;
    } cases[] = {
        {"", UNKNOWN, UNKNOWN},
        {"queue;dur=12.5, prefill; desc=x; dur=3", 12500, 3000},
        {"edge;dur=1,queue;dur=2,", 2000, UNKNOWN},
        {"queue, prefill;dur=3", UNKNOWN, 3000},
        {"queue;desc=\"wait, then run\";dur=7", 7000, UNKNOWN},
        {"queue;desc=\"a \\\" and dur=99\";dur=7", 7000, UNKNOWN},
        {"queue;maxdur=99;dur=7", 7000, UNKNOWN},
        {"prompt;dur=3, prompt_cache;dur=1", UNKNOWN, 3000},
        {"queue;desc=\"never closed\\", UNKNOWN, UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct record record;
        record_init(&record);
        server_timing_read(&record, cases[i].header, "");
        if (record.server_queue_us != cases[i].queue_us ||
            record.server_prefill_us != cases[i].prefill_us)
            fail_msg("%s: queue %lld, prefill %lld", cases[i].header,
                     (long long)record.server_queue_us, (long long)record.server_prefill_us);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_metrics_own_duration_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
