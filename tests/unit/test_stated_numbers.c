/* The number that a spec or a rule states is the one that is planned and judged by. */
#include "common/json_fields.h"
#include "coordinator/analysis/slo_tracker.h"
#include "coordinator/spec/flags.h"
#include "tests/unit/support.h"

static int64_t planned_output_tokens(const struct spec *spec)
{
    return field_integer(json_object_get(json_object_get(spec->plan, "output"), "tokens"), "mean");
}

TEST(a_flag_replaces_the_numbers_inside_the_mapping_that_it_replaces)
{
    static const struct usage usage = {.tables = {SPEC_FLAGS}};
    char *words[] = {"--extra-body", "{\"max_tokens\": 50}", NULL};
    struct text_file *file = text_file_open_bytes(
        "spec.yaml", span_of("target: {url: localhost, extra_body: {max_tokens: 100}}"));
    struct options options;
    struct document document;
    struct spec spec;
    struct error error;
    spec_flags_init();
    document_init(&document);
    assert_true(options_parse(&options, &usage, words, &error));
    assert_true(document_read(&document, file, &error));
    assert_true(spec_flags_apply(&document, &options, &error));
    assert_true(spec_compile(&spec, &document, &error));
    assert_int_equal(planned_output_tokens(&spec), 50);
    assert_string_equal(document_where(&document, "target.extra_body.max_tokens"), "--extra-body");
    spec_fini(&spec);
    document_fini(&document);
    options_fini(&options);
    text_file_close(file);
}

#define TARGETS_LIMITED_TO(first, second)                                                          \
    "targets:\n"                                                                                   \
    "- {name: a, url: localhost, extra_body: {max_tokens: " #first "}}\n"                          \
    "- {name: b, url: localhost, extra_body: {max_completion_tokens: " #second "}}\n"

TEST(targets_must_agree_on_the_output_limit_that_the_plan_states)
{
    struct spec spec;
    struct error error = {"it was accepted"};
    assert_true(compile_text(&spec, TARGETS_LIMITED_TO(900, 900), &error));
    assert_int_equal(planned_output_tokens(&spec), 900);
    spec_fini(&spec);

    assert_false(compile_text(&spec, TARGETS_LIMITED_TO(900, 10), &error));
    assert_contains(error.text, "spec.yaml:3: targets[1].extra_body.max_completion_tokens");
    assert_contains(error.text, "differs from the 900");
    spec_fini(&spec);
}

TEST(a_share_of_errors_is_judged_alike_however_it_is_written)
{
    static const struct {
        const char *rule;
        int64_t ok;
        bool met;
    } cases[] = {
        {"errors < 7%", 930, false},   {"errors < 0.07", 930, false},
        {"errors <= 29%", 710, true},  {"errors <= 0.29", 710, true},
        {"errors <= 0.1%", 999, true}, {"errors < 0.001", 999, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct slo_rule rule;
        struct error error;
        struct group group = {.requests = {.sent = 1000, .ok = cases[i].ok}};
        assert_true(slo_parse(&rule, cases[i].rule, &error));
        if (slo_judge(&rule, NULL, &group, NULL).met != cases[i].met)
            fail_msg("%s: the wrong verdict", cases[i].rule);
    }
}

TEST(unsent_requests_count_however_many_periods_came_before)
{
    const int64_t two_days_us = 48 * 3600 * SECOND_US;
    struct slo_rule rule;
    struct error error;
    struct arena arena = {0};
    struct slo_tracker tracker = {.rule = &rule};
    assert_true(slo_parse(&rule, "errors < 1% every 1s", &error));
    struct unsent_span unsent = {500, {two_days_us, two_days_us + 5 * SECOND_US}};
    slo_tracker_add_unsent(&tracker, unsent, 0);
    assert_near(slo_tracker_result(&tracker, NULL, NULL, &arena).value, 100, 0);
    slo_tracker_fini(&tracker);
    arena_fini(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_replaces_the_numbers_inside_the_mapping_that_it_replaces),
        cmocka_unit_test(targets_must_agree_on_the_output_limit_that_the_plan_states),
        cmocka_unit_test(a_share_of_errors_is_judged_alike_however_it_is_written),
        cmocka_unit_test(unsent_requests_count_however_many_periods_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
