/* What counts as usual, and how often a rule against it alerts rightly and wrongly. */
#include <math.h>
#include <stdio.h>

#include "common/random.h"
#include "coordinator/alert/alert_state.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/usual.h"
#include "tests/unit/support.h"

static const int64_t HOUR_US = HOUR_S * SECOND_US;
static const int64_t DAY_US = DAY_S * SECOND_US;

TEST(this_hour_follows_the_clocks_across_daylight_saving)
{
    /* Madrid's clocks went forward at 01:00 UTC on this day, and back at 01:00 UTC on that. */
    enum {
        MARCH_29_2026 = 20541,
        OCTOBER_25_2026 = 20751
    };
    static const struct {
        const char *name;
        int64_t day; /* since 1970; the run is on the day after */
        int utc_hour;
        int days_ago;
        int want_from; /* hours of UTC, since that day began */
        int want_to;
    } cases[] = {
        {"09:00 in summer is compared with 09:00 in winter", MARCH_29_2026, 7, 2, -16, -15},
        {"09:00 in winter is compared with 09:00 in summer", OCTOBER_25_2026, 8, 2, -17, -16},
        {"a skipped hour has no runs", MARCH_29_2026, 0, 1, 1, 1},
        {"a repeated hour counts both times", OCTOBER_25_2026, 1, 1, 0, 2},
    };
    struct error error;
    struct zone *zone = zone_new("Europe/Madrid", &error);
    assert_non_null(zone);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        int64_t day_us = cases[i].day * DAY_US;
        int64_t start_us = day_us + DAY_US + cases[i].utc_hour * HOUR_US + HOUR_US / 3;
        struct window hour = usual_day_before(zone, start_us, cases[i].days_ago).hour;
        if (hour.from_us != day_us + cases[i].want_from * HOUR_US ||
            hour.to_us != day_us + cases[i].want_to * HOUR_US)
            fail_msg("%s: got hours %lld to %lld", cases[i].name,
                     (long long)((hour.from_us - day_us) / HOUR_US),
                     (long long)((hour.to_us - day_us) / HOUR_US));
    }
    zone_free(zone);
}

TEST(slow_days_are_not_usual_while_they_are_the_fewer_however_many_runs_they_had)
{
    for (int slow_days = 0; slow_days <= USUAL_DAYS; slow_days++) {
        struct usual_past past = {0};
        for (int days_ago = 1; days_ago <= USUAL_DAYS; days_ago++) {
            for (int run = 0; run < (days_ago <= slow_days ? 100 : 1); run++)
                usual_past_add(&past, days_ago, days_ago <= slow_days ? 900 : 100);
        }
        double value = usual_of_past(&past).value;
        if (2 * slow_days != USUAL_DAYS)
            assert_near(value, 2 * slow_days < USUAL_DAYS ? 100 : 900, 0);
    }
}

enum {
    SEED = 14,
    PROBE_COUNT = 25 * 1000,
    REQUESTS_A_PROBE = 20,
    PROBES_TO_FIND = 5,
    PROBES_FOR_EACH_TRIAL = 13, /* a prime, so that trials fall at every time of day */
};

static const char RULE[] = "ttft p50 < 1.5x usual";
static const struct alert_rules ALERT_RULES = {.after = 3, .clear_after = 1, .regions = 1};

/* Each spread is the standard deviation of a logarithm. */
struct provider {
    const char *name;
    int probes_an_hour;
    double request_spread;
    double probe_spread; /* of what a probe's requests share; half of it carries over to the next */
    double day_spread;

    /* What the documentation says of it. */
    bool keeps_false_alarms_rare; /* under one in 1,000 probes */
    double least_found_percent;
};

struct simulation {
    const struct provider *provider;
    struct slo_rule rule;
    struct zone *zone;
    int64_t period_us;
    GArray *values; /* a double for each probe so far */
};

/* Where the provider and the alert stand. A trial works on a copy. */
struct moment {
    int64_t probe;
    double drift;
    struct alert_state alert;
    struct random random;
};

/* 400 ms at night, and three times that in the busiest hour. */
static double median_ttft_ms(const struct provider *provider, int64_t at_us, double drift)
{
    struct random of_day = random_for(SEED, RANDOM_OTHER, (uint64_t)(at_us / DAY_US));
    double rush = pow(cos(M_PI * ((double)at_us / (double)DAY_US - 0.6)), 8);
    return 400 * (1 + 2 * rush) * exp(drift + provider->day_spread * random_normal(&of_day));
}

/* Lognormal, but 3% of requests take five times as long and 0.5% fail. */
static struct record random_request(const struct provider *provider, double median_ms,
                                    struct random *random)
{
    struct record record;
    record_init(&record);
    double ttft_ms = median_ms * exp(provider->request_spread * random_normal(random));
    record.ttft_us = llround(1000 * ttft_ms * (random_unit(random) < 0.03 ? 5 : 1));
    record_set_status(&record, random_unit(random) < 0.005 ? STATUS_HTTP : STATUS_OK);
    return record;
}

static struct usual usual_at(const struct simulation *simulation, int64_t at_us)
{
    struct usual_past past = {0};
    GArray *runs = g_array_new(false, false, sizeof(struct past_run));
    for (int days_ago = 1; days_ago <= least(USUAL_DAYS, at_us / DAY_US); days_ago++) {
        struct usual_day day = usual_day_before(simulation->zone, at_us, days_ago);
        g_array_set_size(runs, 0);
        for (int64_t us = day.hour.from_us; us < day.hour.to_us; us += simulation->period_us) {
            struct past_run run = {us / simulation->period_us, us};
            g_array_append_val(runs, run);
        }
        usual_sort_runs(runs, &day);
        for (guint i = 0; i < runs->len; i++) {
            int64_t probe = g_array_index(runs, struct past_run, i).id;
            usual_past_add(&past, days_ago, g_array_index(simulation->values, double, probe));
        }
    }
    g_array_unref(runs);
    return usual_of_past(&past);
}

/* Makes the next probe and tells the alert of it. `value` gets what it measured. */
static enum alert_event run_probe(const struct simulation *simulation, struct moment *now,
                                  double slowdown, double *value)
{
    const struct provider *provider = simulation->provider;
    int64_t at_us = now->probe++ * simulation->period_us;
    now->drift = now->drift / 2 + sqrt(0.75) * provider->probe_spread * random_normal(&now->random);
    double median_ms = slowdown * median_ttft_ms(provider, at_us, now->drift);
    struct slo_rule rule = slo_with_usual(&simulation->rule, usual_at(simulation, at_us).value);
    struct samples samples = {0};
    struct group group = {0};
    for (int i = 0; i < REQUESTS_A_PROBE; i++) {
        struct record record = random_request(provider, median_ms, &now->random);
        request_counts_add(&group.requests, &record);
        slo_observe(&rule, &samples, &record, false, 0);
        record_fini(&record);
    }
    struct slo_measurement measured = slo_judge(&rule, &samples, &group, NULL);
    samples_fini(&samples);
    *value = measured.value;
    bool is_ok = measured.met || isnan(rule.bound);
    alert_state_observe(&now->alert, &ALERT_RULES, is_ok ? VERDICT_OK : VERDICT_MISSED, at_us);
    return alert_state_decide(&now->alert, &ALERT_RULES, true, at_us);
}

static bool finds_doubling(const struct simulation *simulation, struct moment trial)
{
    double unused = 0;
    trial.random = random_for(SEED + 1, RANDOM_OTHER, (uint64_t)trial.probe);
    for (int i = 0; i < PROBES_TO_FIND; i++) {
        if (run_probe(simulation, &trial, 2, &unused) == ALERT_FIRED)
            return true;
    }
    return false;
}

struct outcome {
    int64_t probes; /* that had enough past to be judged */
    int64_t false_alarms;
    int64_t doublings;
    int64_t found;
};

static struct outcome simulate(const struct provider *provider)
{
    struct error error;
    struct simulation simulation = {
        .provider = provider,
        .zone = zone_new("UTC", &error),
        .period_us = HOUR_US / provider->probes_an_hour,
        .values = g_array_new(false, false, sizeof(double)),
    };
    assert_true(slo_parse(&simulation.rule, RULE, &error));
    struct moment now = {.random = random_for(SEED + 2, RANDOM_OTHER, 0)};
    struct outcome outcome = {0};
    while (now.probe < PROBE_COUNT) {
        bool has_past = now.probe * simulation.period_us >= USUAL_FEWEST_DAYS * DAY_US;
        if (has_past && !now.alert.is_firing && now.probe % PROBES_FOR_EACH_TRIAL == 0) {
            outcome.doublings++;
            outcome.found += finds_doubling(&simulation, now);
        }
        double value = 0;
        outcome.false_alarms += run_probe(&simulation, &now, 1, &value) == ALERT_FIRED;
        outcome.probes += has_past;
        g_array_append_val(simulation.values, value);
    }
    g_array_unref(simulation.values);
    zone_free(simulation.zone);
    return outcome;
}

/* docs/metrics.md has the figures that this prints. */
TEST(false_alarms_are_rare_and_a_doubled_median_is_found_within_five_probes)
{
    static const struct provider providers[] = {
        {"steady", 12, 0.25, 0.05, 0.03, true, 99.5},
        {"typical", 12, 0.35, 0.08, 0.05, true, 95},
        {"typical, hourly", 1, 0.35, 0.08, 0.05, true, 93},
        {"noisy", 12, 0.5, 0.12, 0.08, true, 80},
        {"erratic", 12, 0.7, 0.2, 0.15, false, 60},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(providers); i++) {
        struct outcome outcome = simulate(&providers[i]);
        double found_percent = 100.0 * (double)outcome.found / (double)outcome.doublings;
        printf("seed %d, %s: %lld false alarms in %lld probes; found %.1f%% of %lld doublings\n",
               SEED, providers[i].name, (long long)outcome.false_alarms, (long long)outcome.probes,
               found_percent, (long long)outcome.doublings);
        assert_int_equal(1000 * outcome.false_alarms < outcome.probes,
                         providers[i].keeps_false_alarms_rare);
        assert_true(found_percent >= providers[i].least_found_percent);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_hour_follows_the_clocks_across_daylight_saving),
        cmocka_unit_test(
            slow_days_are_not_usual_while_they_are_the_fewer_however_many_runs_they_had),
        cmocka_unit_test(false_alarms_are_rare_and_a_doubled_median_is_found_within_five_probes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
