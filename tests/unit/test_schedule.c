/* Cron lines across daylight saving, times that users type, timetables, and due slots. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/random.h"
#include "common/text.h"
#include "coordinator/schedule/cron.h"
#include "coordinator/schedule/due_slots.h"
#include "coordinator/schedule/timetable.h"
#include "coordinator/time/date.h"
#include "coordinator/time/time_input.h"
#include "tests/unit/support.h"

static const char MADRID[] = "Europe/Madrid";
static const char NEW_YORK[] = "America/New_York";
static const char LORD_HOWE[] = "Australia/Lord_Howe";

static int64_t unix_us_of(const char *text)
{
    struct date date;
    assert_true(date_parse(text, &date));
    return date.unix_us[MONTH_FIRST];
}

struct firings {
    const char *zone;
    const char *line;
    const char *after; /* in UTC */
    const char *expected;
};

/* `expected` is the next three firings, each as "month-day hour:minute zone". */
static void check_firings(const struct firings *cases, size_t count)
{
    for (const struct firings *row = cases; row < cases + count; row++) {
        struct error error;
        struct cron cron;
        struct buffer got = {0};
        struct zone *zone = zone_new(row->zone, &error);
        int64_t time_s = unix_us_of(row->after) / SECOND_US;
        assert_true(cron_parse(&cron, row->line, &error));
        for (int i = 0; i < 3; i++) {
            time_s = cron_next_s(&cron, zone, time_s);
            struct local_time shown = zone_describe(zone, time_s);
            buffer_format(&got, "%s%.11s%s", i ? ", " : "", shown.text + 5, shown.text + 19);
        }
        assert_string_equal(got.data, row->expected);
        buffer_fini(&got);
        zone_free(zone);
    }
}

TEST(a_skipped_time_runs_once_right_after_the_skip)
{
    static const struct firings cases[] = {
        {MADRID, "30 2 * * *", "2026-03-28 00:00",
         "03-28 02:30 CET, 03-29 03:00 CEST, 03-30 02:30 CEST"},
        {MADRID, "@hourly", "2026-03-28 23:30",
         "03-29 01:00 CET, 03-29 03:00 CEST, 03-29 04:00 CEST"},
        {MADRID, "*/20 2 * * *", "2026-03-29 00:00",
         "03-29 03:00 CEST, 03-30 02:00 CEST, 03-30 02:20 CEST"},
        {MADRID, "30 2 * * *", "2045-03-25 00:00",
         "03-25 02:30 CET, 03-26 03:00 CEST, 03-27 02:30 CEST"},
        {NEW_YORK, "30 2 * * *", "2026-03-07 00:00",
         "03-07 02:30 EST, 03-08 03:00 EDT, 03-09 02:30 EDT"},
        {NEW_YORK, "*/30 * * * *", "2026-03-08 06:00",
         "03-08 01:30 EST, 03-08 03:00 EDT, 03-08 03:30 EDT"},
        {LORD_HOWE, "15 2 * * *", "2026-10-02 00:00",
         "10-03 02:15 +1030, 10-04 02:30 +11, 10-05 02:15 +11"},
        {LORD_HOWE, "@hourly", "2026-10-03 14:00",
         "10-04 01:00 +1030, 10-04 02:30 +11, 10-04 03:00 +11"},
        {LORD_HOWE, "45 2 * * *", "2026-10-02 00:00",
         "10-03 02:45 +1030, 10-04 02:45 +11, 10-05 02:45 +11"},
    };
    check_firings(cases, ARRAY_LENGTH(cases));
}

TEST(a_repeated_time_runs_once)
{
    static const struct firings cases[] = {
        {MADRID, "30 2 * * *", "2026-10-24 00:00",
         "10-24 02:30 CEST, 10-25 02:30 CEST, 10-26 02:30 CET"},
        {MADRID, "@hourly", "2026-10-24 22:30",
         "10-25 01:00 CEST, 10-25 02:00 CEST, 10-25 03:00 CET"},
        {MADRID, "30 2,3 * * *", "2026-10-25 01:10",
         "10-25 03:30 CET, 10-26 02:30 CET, 10-26 03:30 CET"},
        {NEW_YORK, "30 1 * * *", "2026-10-31 00:00",
         "10-31 01:30 EDT, 11-01 01:30 EDT, 11-02 01:30 EST"},
        {NEW_YORK, "*/30 * * * *", "2026-11-01 05:00",
         "11-01 01:30 EDT, 11-01 02:00 EST, 11-01 02:30 EST"},
        {LORD_HOWE, "45 1 * * *", "2026-04-03 00:00",
         "04-04 01:45 +11, 04-05 01:45 +11, 04-06 01:45 +1030"},
        {LORD_HOWE, "*/15 * * * *", "2026-04-04 14:15",
         "04-05 01:30 +11, 04-05 01:45 +11, 04-05 02:00 +1030"},
    };
    check_firings(cases, ARRAY_LENGTH(cases));
}

TEST(a_line_takes_names_ranges_lists_and_steps)
{
    static const struct firings cases[] = {
        {"UTC", "0 9-17/4 * * MON-fri", "2026-01-02 12:00",
         "01-02 13:00 UTC, 01-02 17:00 UTC, 01-05 09:00 UTC"},
        {"UTC", "5 0 1 jan,July *", "2026-01-01 00:05",
         "07-01 00:05 UTC, 01-01 00:05 UTC, 07-01 00:05 UTC"},
        {"UTC", "0 0 * * sat-sun", "2026-01-01 00:00",
         "01-03 00:00 UTC, 01-04 00:00 UTC, 01-10 00:00 UTC"},
        {"UTC", "0 0 * * 7", "2026-01-01 00:00",
         "01-04 00:00 UTC, 01-11 00:00 UTC, 01-18 00:00 UTC"},
        {"UTC", "0 0 13 * fri", "2026-01-03 00:00",
         "01-09 00:00 UTC, 01-13 00:00 UTC, 01-16 00:00 UTC"},
        {"UTC", "10/25 0 * * *", "2026-01-01 00:00",
         "01-01 00:10 UTC, 01-01 00:35 UTC, 01-02 00:10 UTC"},
        {"UTC", "0 0 29 2 *", "2026-01-01 00:00",
         "02-29 00:00 UTC, 02-29 00:00 UTC, 02-29 00:00 UTC"},
        {NEW_YORK, "30 21 * * *", "1970-01-01 00:00",
         "12-31 21:30 EST, 01-01 21:30 EST, 01-02 21:30 EST"},
    };
    check_firings(cases, ARRAY_LENGTH(cases));
}

TEST(a_wrong_line_or_zone_says_why)
{
    static const char *const lines[][2] = {
        {"* * * *", "five fields"},
        {"0 * * * * *", "five fields"},
        {"@reboot", "@hourly"},
        {"60 * * * *", "the minute, '60': expected values from 0 to 59"},
        {"0 22-2 * * *", "upwards"},
        {"*/90 * * * *", "`every`"},
        {"*/0 * * * *", "a step is from 1"},
        {"0 0 30 feb *", "no such date"},
        {"0 0 * * mon#2", "the day of the week"},
        {"1,,2 * * * *", "the minute"},
    };
    static const char *const zones[] = {
        "UTC+3", "+02:00", "/etc/localtime", "Europe", "Mars/Olympus", "Europe/../UTC", ""};
    struct cron cron;
    struct error error;
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        assert_false(cron_parse(&cron, lines[i][0], &error));
        assert_contains(error.text, lines[i][1]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(zones); i++)
        assert_null(zone_new(zones[i], &error));
}

/* Walks minute by minute on the C library's own clock for the zone, which is set in TZ. A minute
 * fires if it takes the clock to or past a matching time that it has not shown before. */
static int64_t next_by_walking(int minute_step, int first_hour, int64_t after_s)
{
    int64_t furthest_s = 0;
    for (time_t now_s = after_s / MINUTE_S * MINUTE_S - 3 * HOUR_S;; now_s += MINUTE_S) {
        struct tm parts;
        int64_t local_s = now_s + localtime_r(&now_s, &parts)->tm_gmtoff;
        for (int64_t new_s = furthest_s + MINUTE_S; now_s > after_s && new_s <= local_s;
             new_s += MINUTE_S) {
            int64_t hour = new_s % DAY_S / HOUR_S;
            if (new_s % HOUR_S / MINUTE_S % minute_step == 0 && hour >= first_hour && hour <= 3)
                return now_s;
        }
        furthest_s = greatest(furthest_s, local_s);
    }
}

TEST(the_next_time_is_always_later_and_the_first_that_matches)
{
    static const char *const changes[][2] = {
        {MADRID, "2026-03-29 01:00"},
        {MADRID, "2026-10-25 01:00"},
        {NEW_YORK, "2026-03-08 07:00"},
        {NEW_YORK, "2026-11-01 06:00"},
        {LORD_HOWE, "2026-04-04 15:00"},
        {LORD_HOWE, "2026-10-03 15:30"},
        {"America/Santiago", "2026-09-06 04:00"},
        {"Asia/Kathmandu", "2026-06-01 19:00"},
    };
    struct random random = random_for(1, RANDOM_OTHER, 0);
    for (size_t trial = 0; trial < 800; trial++) {
        const char *const *change = changes[trial % ARRAY_LENGTH(changes)];
        int minute_step = 1 + (int)random_below(&random, 60);
        int first_hour = (int)random_below(&random, 4);
        int64_t after_s = unix_us_of(change[1]) / SECOND_US - 3 * HOUR_S +
                          (int64_t)random_below(&random, 6 * HOUR_S);
        char line[NAME_BYTES];
        struct cron cron;
        struct error error;
        snprintf(line, sizeof line, "*/%d %d-3 * * *", minute_step, first_hour);
        setenv("TZ", change[0], 1);
        tzset();
        struct zone *zone = zone_new(change[0], &error);
        assert_true(cron_parse(&cron, line, &error));
        int64_t next_s = cron_next_s(&cron, zone, after_s);
        assert_true(next_s > after_s);
        assert_int_equal(next_s, next_by_walking(minute_step, first_hour, after_s));
        zone_free(zone);
    }
}

TEST(a_typed_time_is_read_in_its_zone)
{
    static const struct {
        const char *text;
        bool looks_back;
        const char *utc;
    } cases[] = {
        {"2026-07-01 21:00", false, "2026-07-01 19:00"},
        {"2026-07-01T21:00:00Z", false, "2026-07-01 21:00"},
        {"2026-07-01 21:00 -03:00", false, "2026-07-02 00:00"},
        {"2026-07-01", false, "2026-07-01 22:00"},
        {"21:00", false, "2026-01-10 20:00"},
        {"12:30", false, "2026-01-11 11:30"},
        {"9:00 PM", true, "2026-01-09 20:00"},
        {"+2h", false, "2026-01-10 14:00"},
        {"7d", true, "2026-01-03 12:00"},
    };
    struct error error;
    struct zone *zone = zone_new(MADRID, &error);
    struct time_input_context context = {zone, unix_us_of("2026-01-10 12:00"), .is_an_end = true};
    int64_t time_us = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        context.looks_back = cases[i].looks_back;
        assert_true(time_input_parse(cases[i].text, context, &time_us, &error));
        assert_int_equal(time_us, unix_us_of(cases[i].utc));
    }
    assert_false(time_input_parse("01/02/2026 10:00", context, &time_us, &error));
    assert_false(time_input_parse("21", context, &time_us, &error));
    zone_free(zone);
}

static struct timetable *timetable_of(const char *text, int64_t added_at_us)
{
    struct document document;
    struct error error;
    document_init(&document);
    struct text_file *file = text_file_open_bytes("spec.yaml", span_of(text));
    assert_true(document_read(&document, file, &error));
    struct timetable *timetable = timetable_new(&document, added_at_us, &error);
    if (!timetable)
        fail_msg("%s", error.text);
    text_file_close(file);
    document_fini(&document);
    return timetable;
}

TEST(jitter_keeps_a_start_inside_its_slot_and_until_ends_them)
{
    const int64_t period_us = SECOND_US * 15 * MINUTE_S;
    int64_t added_us = unix_us_of("2026-01-10 12:07");
    struct timetable *timetable =
        timetable_of("schedule: {every: 15m, jitter: 1h, until: 1d}", added_us);
    int64_t slots = 0;
    double delay_us = 0;
    for (int64_t slot_us = timetable_next(timetable, added_us); slot_us != NO_SLOT;
         slot_us = timetable_next(timetable, slot_us)) {
        int64_t start_us = timetable_start_of(timetable, "probe", slot_us);
        assert_int_equal(slot_us, unix_us_of("2026-01-10 12:15") + slots++ * period_us);
        assert_in_range(start_us, slot_us, slot_us + period_us - 1);
        delay_us += (double)(start_us - slot_us);
    }
    assert_int_equal(slots, 96);
    assert_near(delay_us / 96 / (double)period_us, 0.5, 0.1);
    timetable_free(timetable);
    timetable = timetable_of("schedule: {cron: '0 9-15 * * mon-fri'}", added_us);
    assert_near(timetable_slots_per_day(timetable), 5, 1e-9);
    timetable_free(timetable);
}

/* It was added at Unix time 0. The caller frees its timetable. */
static struct schedule schedule_of(const char *text)
{
    return (struct schedule){.name = "probe", .timetable = timetable_of(text, 0)};
}

TEST(only_the_latest_due_slot_runs_and_each_skip_has_its_reason)
{
    static const struct {
        const char *name;
        int64_t now_s;
        int64_t serving_since_s;
        enum skip_reason obstacle;
        double spent_tokens;
        bool is_broken;
        int64_t paused_until_s;

        int64_t want_run_s; /* 0 for none */
        size_t want_skips;
        enum skip_reason want_last_reason;
    } cases[] = {
        {"nothing is due yet", .now_s = 59},
        {"a slot runs on time", .now_s = 60, .want_run_s = 60},
        {"a slot runs at its deadline", .now_s = 80, .want_run_s = 60},
        {"a stall passes the deadline", .now_s = 81, .want_skips = 1,
         .want_last_reason = SKIP_SERVE_STALLED},
        {"downtime is followed by one catch-up", .now_s = 185, .serving_since_s = 184,
         .want_run_s = 180, .want_skips = 2, .want_last_reason = SKIP_SERVE_NOT_RUNNING},
        {"the previous run is in the way", .now_s = 60, .obstacle = SKIP_PREVIOUS_RUN_GOING,
         .want_skips = 1, .want_last_reason = SKIP_PREVIOUS_RUN_GOING},
        {"the budget is spent", .now_s = 60, .spent_tokens = 100, .want_skips = 1,
         .want_last_reason = SKIP_BUDGET_SPENT},
        {"the schedule is broken", .now_s = 60, .is_broken = true, .want_skips = 1,
         .want_last_reason = SKIP_SCHEDULE_BROKEN},
        {"a pause skips", .now_s = 60, .paused_until_s = 61, .want_skips = 1,
         .want_last_reason = SKIP_PAUSED},
        {"a pause that ended leaves nothing to catch up", .now_s = 70, .serving_since_s = 69,
         .paused_until_s = 65, .want_skips = 1, .want_last_reason = SKIP_PAUSED},
        {"a slot at the end of a pause runs", .now_s = 120, .paused_until_s = 120,
         .want_run_s = 120, .want_skips = 1, .want_last_reason = SKIP_PAUSED},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct schedule schedule =
            schedule_of("schedule: {every: 1m, deadline: 20s, budget: {tokens: 100}}");
        schedule.progress.spent.tokens = cases[i].spent_tokens;
        schedule.progress.pause.until_us = cases[i].paused_until_s * SECOND_US;
        if (cases[i].is_broken)
            reason_set(&schedule.problem, "its key is gone");
        struct slot_conditions conditions = {
            .now_us = cases[i].now_s * SECOND_US,
            .serving_since_us = cases[i].serving_since_s * SECOND_US,
            .obstacle = cases[i].obstacle,
        };
        struct due_slots due = due_slots_take(&schedule, conditions);
        int64_t run_s = due.slot_to_run_us == NO_SLOT ? 0 : due.slot_to_run_us / SECOND_US;
        size_t skips = due.skipped->len;
        enum skip_reason last_reason =
            skips ? g_array_index(due.skipped, struct skipped_slot, skips - 1).skip.reason
                  : SKIP_NONE;
        if (run_s != cases[i].want_run_s || skips != cases[i].want_skips ||
            last_reason != cases[i].want_last_reason)
            fail_msg("%s: ran %lld, with %zu skips, the last for reason %d", cases[i].name,
                     (long long)run_s, skips, (int)last_reason);
        g_array_unref(due.skipped);
        timetable_free(schedule.timetable);
    }
}

TEST(after_a_long_downtime_one_entry_counts_the_skips_past_a_thousand)
{
    const int64_t minute_us = MINUTE_S * SECOND_US;
    struct schedule schedule = schedule_of("schedule: {every: 1m}");
    struct slot_conditions conditions = {.now_us = 1501 * minute_us};
    struct due_slots due = due_slots_take(&schedule, conditions);
    assert_int_equal(due.slot_to_run_us, 1501 * minute_us);
    assert_int_equal(due.skipped->len, 1001);
    struct skipped_slot rest = g_array_index(due.skipped, struct skipped_slot, 1000);
    assert_int_equal(rest.slot_us, 1500 * minute_us);
    assert_int_equal(rest.count, 500);
    g_array_unref(due.skipped);
    timetable_free(schedule.timetable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skipped_time_runs_once_right_after_the_skip),
        cmocka_unit_test(a_repeated_time_runs_once),
        cmocka_unit_test(a_line_takes_names_ranges_lists_and_steps),
        cmocka_unit_test(a_wrong_line_or_zone_says_why),
        cmocka_unit_test(the_next_time_is_always_later_and_the_first_that_matches),
        cmocka_unit_test(a_typed_time_is_read_in_its_zone),
        cmocka_unit_test(jitter_keeps_a_start_inside_its_slot_and_until_ends_them),
        cmocka_unit_test(only_the_latest_due_slot_runs_and_each_skip_has_its_reason),
        cmocka_unit_test(after_a_long_downtime_one_entry_counts_the_skips_past_a_thousand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
