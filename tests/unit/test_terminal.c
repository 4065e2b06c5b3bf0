/* Text for a terminal is measured in columns, whatever its script. */
#include <stdlib.h>

#include "coordinator/report/terminal.h"
#include "tests/unit/support.h"

TEST(a_wide_character_takes_two_columns_and_a_combining_mark_none)
{
    static const struct {
        const char *text;
        size_t columns;
    } cases[] = {{"tokyo", 5}, {"東京", 4}, {"서울-1", 6}, {"Zürich", 6}, {"Zu\u0308rich", 6}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        if (terminal_width(cases[i].text) != cases[i].columns)
            fail_msg("%s: got %zu columns", cases[i].text, terminal_width(cases[i].text));
    }
}

TEST(labels_are_padded_to_the_same_column)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    terminal_label(out, "東京", 7);
    fputc('|', out);
    terminal_label(out, "tokyo", 7);
    fclose(out);
    assert_string_equal(text, "東京   |tokyo  ");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wide_character_takes_two_columns_and_a_combining_mark_none),
        cmocka_unit_test(labels_are_padded_to_the_same_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
