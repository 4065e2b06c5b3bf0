/* Numbers and durations, as people type and read them. */
#include "common/input/quantity.h"
#include "common/label.h"
#include "tests/unit/support.h"

TEST(a_scaled_number_is_the_one_that_was_typed)
{
    struct error error;
    double number = 0;
    assert_true(quantity_number("16.1k", &number, &error));
    assert_true(number == 16100);
    assert_true(quantity_number("4.1M", &number, &error));
    assert_true(number == 4100000);
    assert_true(quantity_share("0.7%", &number, &error));
    assert_true(number == 0.007);
}

TEST(a_suffix_cannot_make_a_number_infinite)
{
    struct error error;
    double number = 0;
    assert_false(quantity_number("1e308k", &number, &error));
}

TEST(a_duration_is_rounded_before_it_is_split_into_units)
{
    static const struct {
        int64_t duration_ns;
        const char *label;
    } cases[] = {
        {0, "0s"},
        {800 * MILLISECOND_NS, "800ms"},
        {1234 * MILLISECOND_NS, "1.234s"},
        {12346 * MILLISECOND_NS, "12.35s"},
        {5400 * SECOND_NS, "1h30m"},
        {120 * SECOND_NS - MILLISECOND_NS, "2m"},
        {3600 * SECOND_NS - 1, "1h"},
        {60 * SECOND_NS + 50 * MICROSECOND_NS, "1m"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(label_duration(cases[i].duration_ns).text, cases[i].label);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scaled_number_is_the_one_that_was_typed),
        cmocka_unit_test(a_suffix_cannot_make_a_number_infinite),
        cmocka_unit_test(a_duration_is_rounded_before_it_is_split_into_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
