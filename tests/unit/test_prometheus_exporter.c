/* Which series /metrics keeps when there is no room for all, and what it makes of odd names. */
#include <stdlib.h>
#include <string.h>

#include "coordinator/serve/prometheus_exporter.h"
#include "tests/unit/support.h"

enum {
    MAX_LABEL_SETS = 2000
};

/* The caller frees it. */
static char *page_of(const struct exporter *exporter)
{
    char *page = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&page, &length);
    exporter_print(exporter, out);
    assert_int_equal(fclose(out), 0);
    return page;
}

/* -1 if the run has no series. */
static long unsent_of(const char *page, const char *run_name)
{
    char *series = g_strdup_printf(
        "ttfleet_requests_unsent_total{test=\"%s\",target=\"t\",region=\"r\"} ", run_name);
    const char *line = strstr(page, series);
    long count = line ? strtol(line + strlen(series), NULL, 10) : -1;
    g_free(series);
    return count;
}

static void add_unsent(struct exporter *exporter, const char *run_name, int64_t count)
{
    exporter_add_unsent(exporter, (struct label_set){run_name, "t", "r"}, count);
}

TEST(at_the_limit_the_idlest_series_that_no_schedule_has_gives_way_to_a_schedule)
{
    struct exporter *exporter = exporter_new();
    for (int i = 0; i < MAX_LABEL_SETS; i++) {
        char name[16];
        snprintf(name, sizeof name, "run %d", i);
        add_unsent(exporter, name, 1);
    }
    add_unsent(exporter, "run 1", 1);
    add_unsent(exporter, "one too many", 7);
    static const struct label_set scheduled[] = {{"new", "t", "r"}, {"run 0", "t", "r"}};
    GArray *label_sets = g_array_new(false, false, sizeof(struct label_set));
    g_array_append_vals(label_sets, scheduled, ARRAY_LENGTH(scheduled));
    exporter_declare_scheduled(exporter, label_sets);

    char *page = page_of(exporter);
    assert_int_equal(unsent_of(page, "new"), 0);
    assert_int_equal(unsent_of(page, "run 0"), 1);
    assert_int_equal(unsent_of(page, "run 1"), 2);
    assert_int_equal(unsent_of(page, "run 2"), -1);
    assert_int_equal(unsent_of(page, "run 3"), 1);
    assert_int_equal(unsent_of(page, "one too many"), -1);
    assert_non_null(strstr(page, "\nttfleet_requests_left_out_total 7\n"));
    free(page);
    g_array_unref(label_sets);
    exporter_free(exporter);
}

TEST(a_name_stays_inside_its_label)
{
    struct exporter *exporter = exporter_new();
    add_unsent(exporter, "a\"} 1\nb\\", 2);
    add_unsent(exporter, "a\"} 1\rb\\", 3);
    char *page = page_of(exporter);
    assert_int_equal(unsent_of(page, "a\\\"} 1 b\\\\"), 5);
    free(page);
    exporter_free(exporter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            at_the_limit_the_idlest_series_that_no_schedule_has_gives_way_to_a_schedule),
        cmocka_unit_test(a_name_stays_inside_its_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
