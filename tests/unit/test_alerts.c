/* When a schedule's alerts fire, change and end, and what their messages say. */
#include <string.h>

#include "common/json_fields.h"
#include "coordinator/alert/alertmanager.h"
#include "coordinator/alert/message_text.h"
#include "coordinator/alert/saved_alerts.h"
#include "coordinator/alert/webhook.h"
#include "tests/unit/support.h"

enum {
    MAX_STEPS = 10
};

static const int64_t BEGAN_US = 1767225600 * SECOND_US; /* 2026-01-01 00:00 UTC */
static const int64_t MINUTE_US = 60 * SECOND_US;
static const struct links LINKS = {"https://fleet.example"};

/* A schedule "probe" of the target "m", with a slot each minute. */
struct probe {
    struct spec spec;
    struct schedule_alerts *alerts;
    int64_t now_us;
    int64_t run;
};

static void watch(struct probe *probe, enum watch_state watch_state)
{
    struct watched_schedule watched = {.state = watch_state, .problem = "why"};
    if (watch_state != WATCH_BROKEN && watch_state != WATCH_REMOVED)
        watched.spec = &probe->spec;
    schedule_alerts_watch(probe->alerts, &watched, probe->now_us);
}

static void replace_spec(struct probe *probe, const char *keys)
{
    struct error error;
    char *text = g_strconcat("target: {url: 'http://127.0.0.1:1', name: m}\n", keys, NULL);
    spec_fini(&probe->spec);
    if (!compile_text(&probe->spec, text, &error))
        fail_msg("%s", error.text);
    g_free(text);
    watch(probe, WATCH_ACTIVE);
}

static void probe_init(struct probe *probe, const char *keys)
{
    *probe = (struct probe){.alerts = schedule_alerts_new("probe"), .now_us = BEGAN_US};
    replace_spec(probe, keys);
}

static void probe_fini(struct probe *probe)
{
    schedule_alerts_free(probe->alerts);
    spec_fini(&probe->spec);
}

static void restart(struct probe *probe, enum watch_state watch_state)
{
    json_t *saved = saved_alerts_write(probe->alerts);
    schedule_alerts_free(probe->alerts);
    probe->alerts = saved_alerts_read("probe", saved);
    json_decref(saved);
    watch(probe, watch_state);
}

static struct cell_assessment cell_for(char region, char letter)
{
    struct cell_assessment cell = {.target = "m", .region = {region}};
    cell.lost_an_agent = letter == 'l';
    cell.lacks_past = letter == 'p';
    cell.was_restarted = letter == 'R';
    if (letter == 'D') {
        cell.status = VERDICT_DOWN;
        reason_set(&cell.evidence.cause, "http: <!channel> & co");
    } else if (letter == 'M' || letter == 'U') {
        cell.status = VERDICT_MISSED;
        cell.evidence = (struct evidence){
            {"ttft p95 < 300ms was 412 ms"}, "ttft p95 < 300ms", 412, 300, "ms", letter == 'U'};
    } else if (letter == 'N' || letter == 'R') {
        cell.status = VERDICT_NO_DATA;
        reason_set(&cell.evidence.cause, NO_AGENT_CAUSE);
    }
    return cell;
}

/* A letter for each of the regions a, b, c...: o is ok, l is ok with a lost agent, p is ok with too
 * little past, M is missed, U has missed a rule against the usual, D is down, N has no data, R has
 * none after its agent's restart, and - is not in the run. */
static bool add_run(struct probe *probe, const char *letters)
{
    GArray *cells = g_array_new(false, false, sizeof(struct cell_assessment));
    for (size_t i = 0; letters[i]; i++) {
        struct cell_assessment cell = cell_for((char)('a' + i), letters[i]);
        if (letters[i] != '-')
            g_array_append_val(cells, cell);
    }
    bool is_whole = schedule_alerts_add_run(probe->alerts, ++probe->run, cells, probe->now_us);
    g_array_unref(cells);
    return is_whole;
}

/* One of the words below, a key that replaces the spec, or the letters of a run. */
static void take_step(struct probe *probe, const char *step)
{
    static const char *const WATCH_WORDS[] = {
        [WATCH_ACTIVE] = "active",
        [WATCH_SPENT] = "spent",
        [WATCH_BROKEN] = "broken",
        [WATCH_PAUSED] = "paused",
        [WATCH_ENDED] = "ended",
        [WATCH_REMOVED] = "removed",
        NULL,
    };
    g_array_set_size(probe->alerts->notices, 0);
    probe->now_us += text_equals(step, "hour") ? 60 * MINUTE_US : MINUTE_US;
    if (text_index(WATCH_WORDS, step) >= 0)
        watch(probe, (enum watch_state)text_index(WATCH_WORDS, step));
    else if (text_equals(step, "restart"))
        restart(probe, probe->alerts->state);
    else if (text_equals(step, "skip"))
        schedule_alerts_add_skip(probe->alerts, "its last run was still going", probe->now_us);
    else if (text_equals(step, "dark"))
        schedule_alerts_add_no_data(probe->alerts, 0, NO_AGENT_CAUSE, probe->now_us);
    else if (text_equals(step, "interrupted") || text_equals(step, "slot closed"))
        probe->alerts->is_slot_interrupted = text_equals(step, "interrupted");
    else if (strchr(step, ':'))
        replace_spec(probe, step);
    else if (!text_equals(step, "hour"))
        add_run(probe, step);
    schedule_alerts_tick(probe->alerts, probe->now_us);
}

/* What a webhook would get, as "firing a, resolved b". The caller frees it. */
static char *news_of(const struct probe *probe)
{
    GString *news = g_string_new("");
    if (probe->alerts->notices->len == 0)
        return g_string_free(news, false);
    json_t *message = webhook_message(probe->alerts, &LINKS, probe->now_us);
    size_t i = 0;
    const json_t *alert = NULL;
    json_array_foreach (json_object_get(message, "alerts"), i, alert) {
        const char *place = field_text(alert, field_is(alert, "kind", "probe") ? "region" : "kind");
        g_string_append_printf(news, "%s%s %s", i > 0 ? ", " : "", field_text(alert, "event"),
                               place);
    }
    json_decref(message);
    return g_string_free(news, false);
}

struct scenario {
    const char *name;
    const char *spec;
    struct {
        const char *step;
        const char *news; /* NULL for none */
    } steps[MAX_STEPS];
};

static void play(const struct scenario *scenario)
{
    struct probe probe;
    probe_init(&probe, scenario->spec);
    for (size_t i = 0; i < MAX_STEPS && scenario->steps[i].step; i++) {
        const char *want = scenario->steps[i].news ? scenario->steps[i].news : "";
        take_step(&probe, scenario->steps[i].step);
        char *got = news_of(&probe);
        if (!text_equals(got, want))
            fail_msg("%s, step %zu: got '%s', want '%s'", scenario->name, i + 1, got, want);
        g_free(got);
    }
    probe_fini(&probe);
}

static void play_all(const struct scenario *scenarios, size_t count)
{
    for (size_t i = 0; i < count; i++)
        play(&scenarios[i]);
}

/* clang-format off */

TEST(only_ok_clears_an_alert)
{
    static const struct scenario scenarios[] = {
        {"an outage is told once, and so is its end", "",
         {{"oo", NULL}, {"Do", "firing a"}, {"Do", NULL}, {"oo", "resolved a"}, {"oo", NULL}}},
        {"a failing region that goes dark has not recovered", "",
         {{"oM", "firing b"}, {"oN", "changed b"}, {"oN", NULL}, {"oo", "resolved b"}}},
        {"nor has one that leaves a schedule that names no regions", "",
         {{"oM", "firing b"}, {"o-", "changed b"}, {"o-", NULL}, {"oo", "resolved b"}}},
        {"a healthy region that leaves has no data", "",
         {{"oo", NULL}, {"o-", "firing b"}}},
        {"an ok that lost an agent clears nothing", "",
         {{"M", "firing a"}, {"l", NULL}, {"o", "resolved a"}, {"l", NULL}}},
        {"and does not start the count of failures again", "alerts: {after: 2}",
         {{"M", NULL}, {"l", NULL}, {"M", "firing a"}}},
        {"too little past clears a miss of the usual no more than it meets it", "",
         {{"UM", "firing a, firing b"}, {"pp", "resolved b"}, {"oo", "resolved a"}}},
        {"flapping between down and missed is told once", "",
         {{"M", "firing a"}, {"D", "changed a"}, {"M", NULL}, {"D", NULL}, {"o", "resolved a"}}},
    };
    play_all(scenarios, ARRAY_LENGTH(scenarios));
}

TEST(the_spec_says_when_an_alert_fires_and_clears)
{
    static const struct scenario scenarios[] = {
        {"after counts runs in a row, of any status but ok", "alerts: {after: 3}",
         {{"D", NULL}, {"D", NULL}, {"o", NULL}, {"M", NULL}, {"N", NULL}, {"D", "firing a"}}},
        {"a new status must hold as long", "alerts: {after: 2}",
         {{"D", NULL}, {"D", "firing a"}, {"N", NULL}, {"D", NULL}, {"N", NULL}, {"N", "changed a"}}},
        {"clear_after counts ok runs in a row", "alerts: {clear_after: 2}",
         {{"D", "firing a"}, {"o", NULL}, {"D", NULL}, {"o", NULL}, {"o", "resolved a"}}},
        {"regions must agree to fire, and each clears alone", "alerts: {regions: 2}",
         {{"Doo", NULL}, {"oDo", NULL}, {"MDo", "firing a, firing b"}, {"oDo", "resolved a"},
          {"oDD", "firing c"}, {"ooo", "resolved b, resolved c"}}},
        {"a fleet with too few regions alerts when all agree", "alerts: {regions: 3}",
         {{"Do", NULL}, {"DD", "firing a, firing b"}}},
        {"one reminder covers all that fire", "alerts: {remind: 3m}",
         {{"Do", "firing a"}, {"DD", "firing b"}, {"DD", NULL}, {"DD", "reminder a, reminder b"},
          {"DD", NULL}, {"oo", "resolved a, resolved b"}, {"hour", NULL}}},
        {"by default there is no reminder", "",
         {{"D", "firing a"}, {"hour", NULL}}},
    };
    play_all(scenarios, ARRAY_LENGTH(scenarios));
}

TEST(a_schedule_that_measures_nothing_alerts)
{
    static const struct scenario scenarios[] = {
        {"no agent, in the regions that it has seen", "",
         {{"oo", NULL}, {"dark", "firing a, firing b"}, {"dark", NULL}, {"o-", "resolved a"}}},
        {"no agent, in the regions that it names", "regions: [a, b]",
         {{"dark", "firing a, firing b"}}},
        {"no agent ever", "",
         {{"dark", "firing no_regions"}, {"dark", NULL}, {"o", "resolved no_regions"}}},
        {"two skips are no alert", "",
         {{"skip", NULL}, {"skip", NULL}, {"o", NULL}, {"o", NULL}, {"skip", NULL}}},
        {"runs that each make a slot skip", "",
         {{"skip", NULL}, {"o", NULL}, {"skip", NULL}, {"o", NULL}, {"skip", "firing skipping"},
          {"o", NULL}, {"o", "resolved skipping"}}},
        {"a spent budget, whatever after says", "alerts: {after: 5}",
         {{"spent", "firing budget_spent"}, {"spent", NULL}, {"restart", NULL},
          {"active", "resolved budget_spent"}}},
        {"a spec that no longer compiles keeps its reminders", "alerts: {remind: 1h}",
         {{"broken", "firing cannot_run"}, {"restart", NULL}, {"hour", "reminder cannot_run"},
          {"active", "resolved cannot_run"}}},
    };
    play_all(scenarios, ARRAY_LENGTH(scenarios));
}

TEST(a_change_to_the_schedule_closes_alerts_and_resolves_none)
{
    static const struct scenario scenarios[] = {
        {"a replacement keeps them", "",
         {{"Do", "firing a"}, {"seed: 2", NULL}, {"Do", NULL}, {"oo", "resolved a"}}},
        {"a region that is dropped stays so, even in a run that had begun", "regions: [a, b]",
         {{"oN", "firing b"}, {"regions: [a]", "closed b"}, {"oN", NULL}, {"o", NULL}}},
        {"a pause closes them, and they fire anew after it", "",
         {{"D", "firing a"}, {"paused", "closed a"}, {"D", NULL}, {"active", NULL}, {"D", "firing a"}}},
        {"a pause is no outage", "",
         {{"o", NULL}, {"paused", NULL}, {"dark", NULL}, {"active", NULL}, {"o", NULL}}},
        {"removal closes every kind", "",
         {{"D", "firing a"}, {"spent", "firing budget_spent"},
          {"removed", "closed a, closed budget_spent"}}},
        {"those of a schedule that has ended fire for an hour", "",
         {{"D", "firing a"}, {"ended", NULL}, {"hour", "closed a"}, {"hour", NULL}}},
    };
    play_all(scenarios, ARRAY_LENGTH(scenarios));
}

TEST(a_restart_is_no_news)
{
    static const struct scenario scenarios[] = {
        {"counts carry on", "alerts: {after: 2, clear_after: 2}",
         {{"D", NULL}, {"restart", NULL}, {"D", "firing a"}, {"restart", NULL}, {"o", NULL},
          {"restart", NULL}, {"o", "resolved a"}}},
        {"the slot that it cut short lacks data, and that is all", "",
         {{"oo", NULL}, {"interrupted", NULL}, {"N-", NULL}, {"dark", NULL}, {"slot closed", NULL},
          {"No", "firing a"}}},
        {"what that slot did measure counts", "",
         {{"oD", "firing b"}, {"interrupted", NULL}, {"Do", "firing a, resolved b"}}},
        {"an agent's restart neither fires nor clears", "",
         {{"Ro", NULL}, {"Do", "firing a"}, {"RR", NULL}, {"oo", "resolved a"}}},
    };
    play_all(scenarios, ARRAY_LENGTH(scenarios));
}

/* clang-format on */

TEST(a_run_that_is_judged_twice_counts_once)
{
    struct probe probe;
    probe_init(&probe, "alerts: {after: 2}");
    take_step(&probe, "D");
    take_step(&probe, "restart");
    probe.run--;
    take_step(&probe, "D");
    assert_int_equal(schedule_alerts_count_firing(probe.alerts), 0);
    take_step(&probe, "D");
    assert_int_equal(schedule_alerts_count_firing(probe.alerts), 1);
    probe_fini(&probe);
}

TEST(a_run_that_lacks_a_known_region_is_not_whole)
{
    struct probe probe;
    probe_init(&probe, "");
    assert_true(add_run(&probe, "oo"));
    assert_false(add_run(&probe, "o-"));
    probe_fini(&probe);
}

/* Follows the notices as a receiver would, in an array of what fires in each region. */
static void check_notices(const struct probe *probe, const char *letters, bool *is_firing)
{
    for (guint i = 0; i < probe->alerts->notices->len; i++) {
        const struct notice *notice = &g_array_index(probe->alerts->notices, struct notice, i);
        size_t region = (size_t)(notice->alert.region[0] - 'a');
        assert_int_equal(is_firing[region], notice->event != ALERT_FIRED);
        if (notice->event == ALERT_RESOLVED)
            assert_int_equal(letters[region], 'o');
        if (notice->event == ALERT_FIRED) /* an l keeps its last status, which others may join */
            assert_int_not_equal(letters[region], 'o');
        is_firing[region] = notice->event != ALERT_RESOLVED;
    }
}

static void play_random_runs(guint32 seed)
{
    static const char LETTERS[] = "ooooolMDN-";
    GRand *random = g_rand_new_with_seed(seed);
    char *spec = g_strdup_printf("alerts: {after: %u, clear_after: %u, regions: %u, remind: 7m}",
                                 1 + seed % 3, 1 + seed / 3 % 3, 1 + seed / 9 % 3);
    struct probe steady;
    struct probe restarted;
    bool is_firing[3] = {0};
    probe_init(&steady, spec);
    probe_init(&restarted, spec);
    for (int run = 0; run < 200; run++) {
        char letters[4] = {0};
        for (size_t i = 0; i < 3; i++)
            letters[i] = LETTERS[g_rand_int_range(random, 0, sizeof LETTERS - 1)];
        restart(&restarted, WATCH_ACTIVE);
        take_step(&steady, letters);
        take_step(&restarted, letters);
        check_notices(&steady, letters, is_firing);
        char *want = news_of(&steady);
        char *got = news_of(&restarted);
        if (!text_equals(got, want))
            fail_msg("seed %u, run %d: got '%s' after a restart, want '%s'", seed, run, got, want);
        g_free(want);
        g_free(got);
    }
    probe_fini(&steady);
    probe_fini(&restarted);
    g_free(spec);
    g_rand_free(random);
}

TEST(in_any_history_alerts_alternate_and_restarts_change_nothing)
{
    for (guint32 seed = 0; seed < 27; seed++)
        play_random_runs(seed);
}

static const struct {
    const char *spec;
    const char *steps[4];
    const char *want;
} MESSAGES[] = {
    {"",
     {"DDDDDDDDDD"},
     "probe is down in run 1\n"
     "- m in a, b, c, d, e, f, g, h, i, j: down: http: <!channel> & co"},
    {"slo: [ttft p95 < 300ms]",
     {"D"},
     "probe is down and misses its SLO in run 1\n"
     "- m in a: down: http: <!channel> & co"},
    {"slo: [ttft p95 < 300ms]",
     {"oMN"},
     "probe misses its SLO in run 1\n"
     "- m in b: SLO missed: ttft p95 < 300ms was 412 ms\n"
     "- m in c: no data: it had no agent"},
    {"",
     {"oM", "oN"},
     "probe has no data in run 2\n"
     "- m in b: changed from SLO missed to no data: it had no agent"},
    {"",
     {"DD", "oD"},
     "probe has partly recovered in run 2\n"
     "- m in a: ok (was down)\n"
     "1 other alert is still firing."},
    {"alerts: {regions: 2}",
     {"DDo", "ooD"},
     "probe has partly recovered in run 2\n"
     "- m in a, b: ok (was down)\n"
     "Not ok, and not alerting yet: m in c"},
    {"slo: [ttft p95 < 300ms]",
     {"MM", "oo"},
     "probe meets its SLO again in run 2\n"
     "- m in a, b: ok (was SLO missed)"},
    {"alerts: {remind: 1h}",
     {"N", "hour"},
     "probe is still alerting in run 1\n"
     "- m in a: firing since 2026-01-01 00:01:00 UTC; no data: it had no agent"},
    {"",
     {"N", "paused"},
     "probe was paused, so its alerts are closed\n"
     "- m in a: last status was no data: it had no agent"},
    {"",
     {"skip", "skip", "skip"},
     "probe keeps skipping its slots\n"
     "- skipping slots: its last run was still going"},
    {"",
     {"D", "spent", "active"},
     "probe can run again\n"
     "- ok (was budget spent)\n"
     "1 other alert is still firing."},
};

TEST(a_message_says_what_happened_and_where)
{
    for (size_t i = 0; i < ARRAY_LENGTH(MESSAGES); i++) {
        struct probe probe;
        struct buffer text = {0};
        probe_init(&probe, MESSAGES[i].spec);
        for (const char *const *step = MESSAGES[i].steps; *step; step++)
            take_step(&probe, *step);
        message_text_append(&text, probe.alerts);
        assert_string_equal(buffer_text(&text), MESSAGES[i].want);
        buffer_fini(&text);
        probe_fini(&probe);
    }
}

static void assert_json(const json_t *got, const char *want_text)
{
    char *quoted = g_strdelimit(g_strdup(want_text), "'", '"');
    json_t *want = json_loads(quoted, JSON_DECODE_INT_AS_REAL, NULL);
    char *got_text = json_dumps(got, 0);
    json_t *reread = json_loads(got_text, JSON_DECODE_INT_AS_REAL, NULL);
    if (!json_equal(reread, want))
        fail_msg("got %s", got_text);
    json_decref(reread);
    free(got_text);
    json_decref(want);
    g_free(quoted);
}

TEST(a_webhook_gets_escaped_text_and_the_same_facts_as_json)
{
    struct probe probe;
    probe_init(&probe, "");
    take_step(&probe, "DM");
    json_t *message = webhook_message(probe.alerts, &LINKS, probe.now_us);
    assert_string_equal(field_text(message, "text"),
                        "probe is down in run 1\n"
                        "- m in a: down: http: &lt;!channel&gt; &amp; co\n"
                        "- m in b: SLO missed: ttft p95 &lt; 300ms was 412 ms\n"
                        "https://fleet.example/#/runs/1");
    json_object_del(message, "text");
    assert_json(message,
                "{'mrkdwn': false, 'schedule': 'probe', 'at': 1767225660, 'run': 1, 'firing': 2,"
                " 'url': 'https://fleet.example/#/runs/1', 'alerts': ["
                "{'event': 'firing', 'kind': 'probe', 'target': 'm', 'region': 'a', 'run': 1,"
                " 'status': 'down', 'since': 1767225660, 'fired_at': 1767225660, 'rule': null,"
                " 'value': null, 'bound': null, 'unit': null, 'cause': 'http: <!channel> & co'},"
                "{'event': 'firing', 'kind': 'probe', 'target': 'm', 'region': 'b', 'run': 1,"
                " 'status': 'missed', 'since': 1767225660, 'fired_at': 1767225660,"
                " 'rule': 'ttft p95 < 300ms', 'value': 412, 'bound': 300, 'unit': 'ms',"
                " 'cause': 'ttft p95 < 300ms was 412 ms'}]}");
    json_decref(message);
    probe_fini(&probe);
}

TEST(alertmanager_gets_the_same_labels_from_start_to_end)
{
    struct probe probe;
    json_t *firing = json_array();
    probe_init(&probe, "");
    take_step(&probe, "Mo");
    assert_null(alertmanager_ended(probe.alerts, &LINKS, probe.now_us));
    alertmanager_add_firing(firing, probe.alerts, &LINKS, probe.now_us);
    assert_json(firing,
                "[{'labels': {'alertname': 'TtfleetProbe', 'schedule': 'probe', 'target': 'm',"
                " 'region': 'a'}, 'annotations': {'status': 'missed', 'value': '412ms',"
                " 'summary': 'probe: m in a: SLO missed: ttft p95 < 300ms was 412 ms',"
                " 'rule': 'ttft p95 < 300ms', 'cause': 'ttft p95 < 300ms was 412 ms'},"
                " 'startsAt': '2026-01-01T00:01:00Z', 'endsAt': '2026-01-01T01:01:00Z',"
                " 'generatorURL': 'https://fleet.example/#/runs/1'}]");
    take_step(&probe, "No");
    take_step(&probe, "oo");
    json_t *ended = alertmanager_ended(probe.alerts, &LINKS, probe.now_us);
    assert_json(ended,
                "[{'labels': {'alertname': 'TtfleetProbe', 'schedule': 'probe', 'target': 'm',"
                " 'region': 'a'}, 'annotations': {'status': 'ok', 'summary': 'probe: m in a: ok'},"
                " 'startsAt': '2026-01-01T00:01:00Z', 'endsAt': '2026-01-01T00:02:55Z',"
                " 'generatorURL': 'https://fleet.example/#/runs/3'}]");
    json_decref(ended);
    json_decref(firing);
    probe_fini(&probe);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_ok_clears_an_alert),
        cmocka_unit_test(the_spec_says_when_an_alert_fires_and_clears),
        cmocka_unit_test(a_schedule_that_measures_nothing_alerts),
        cmocka_unit_test(a_change_to_the_schedule_closes_alerts_and_resolves_none),
        cmocka_unit_test(a_restart_is_no_news),
        cmocka_unit_test(a_run_that_is_judged_twice_counts_once),
        cmocka_unit_test(a_run_that_lacks_a_known_region_is_not_whole),
        cmocka_unit_test(in_any_history_alerts_alternate_and_restarts_change_nothing),
        cmocka_unit_test(a_message_says_what_happened_and_where),
        cmocka_unit_test(a_webhook_gets_escaped_text_and_the_same_facts_as_json),
        cmocka_unit_test(alertmanager_gets_the_same_labels_from_start_to_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
