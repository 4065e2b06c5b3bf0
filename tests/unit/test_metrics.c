/* The table of metrics: each row names all the columns that its value needs. */
#include <math.h>

#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/token_gaps.h"
#include "tests/unit/support.h"

/* The record as an analysis reads it from the store when it asks for just these columns. */
static struct record with_only(const struct record *whole, const char *const *columns)
{
    struct record part;
    record_init(&part);
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (text_index(columns, field->column) < 0)
            continue;
        if (field->kind == FIELD_HISTOGRAM)
            buffer_append(&part.gaps, whole->gaps.data, whole->gaps.length);
        else if (field->kind == FIELD_TEXT)
            record_set_text(&part, field, record_text(whole, field));
        else
            record_set_number(&part, field, record_number(whole, field));
    }
    return part;
}

static double value_of(const struct metric *metric, const struct record *record)
{
    if (metric->value)
        return metric->value(record);
    struct token_gaps gaps = {0};
    token_gaps_add(&gaps, record);
    double mean_and_longest = token_gaps_mean_us(&gaps) + token_gaps_percentile_ms(&gaps, 100);
    token_gaps_fini(&gaps);
    return mean_and_longest;
}

TEST(a_metric_has_the_same_value_from_its_own_columns_as_from_all)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        struct record whole = fully_measured_record();
        if (METRICS[i].scope == SCOPE_DOCUMENTS)
            whole.ttft_us = UNKNOWN;
        struct record part = with_only(&whole, METRICS[i].columns);
        double expected = value_of(&METRICS[i], &whole);
        double value = value_of(&METRICS[i], &part);
        if (isnan(expected) || value != expected)
            fail_msg("%s is %g from the columns that its row names, and %g from all",
                     METRICS[i].name, value, expected);
        record_fini(&part);
        record_fini(&whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_has_the_same_value_from_its_own_columns_as_from_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
