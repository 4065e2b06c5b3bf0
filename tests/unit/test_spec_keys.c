/* The table of spec keys: mistakes in a row that the compiler cannot see. */
#include <string.h>

#include "coordinator/spec/flags.h"
#include "tests/unit/support.h"

TEST(no_two_keys_share_a_place_or_a_flag)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *one = key_definition(key);
        for (enum spec_key later = key + 1; later < KEY_COUNT; later++) {
            const struct key_definition *other = key_definition(later);
            if (one->parent != KEY_NONE && one->parent == other->parent)
                assert_string_not_equal(one->name, other->name);
            if (one->flag.name && other->flag.name)
                assert_string_not_equal(one->flag.name, other->flag.name);
        }
    }
}

TEST(each_row_has_what_its_type_needs)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *row = key_definition(key);
        struct buffer help = {0};
        key_append_help(&help, key);
        if (help.length == 0 || strstr(help.data, "{default}"))
            fail_msg("%s: its help is empty, or shows a default that it lacks", row->name);
        buffer_fini(&help);
        if ((row->type == TYPE_CHOICE) != (key_choices(key) != NULL))
            fail_msg("%s: choices go with TYPE_CHOICE", row->name);
        if ((row->type == TYPE_NUMBER || row->type == TYPE_COUNT) && row->highest <= row->lowest)
            fail_msg("%s: it has no range", row->name);
        if (row->flag.name && !row->flag.value_name && row->type != TYPE_BOOLEAN)
            fail_msg("%s: its flag needs a value", row->name);
        if (row->instead_of != KEY_NONE && key_definition(row->instead_of)->parent != row->parent)
            fail_msg("%s: its alternative is in another section", row->name);
    }
}

/* Reads the key as its type says, and appends the result. */
static void append_value(struct buffer *out, const struct section *parent, enum spec_key key)
{
    const char *text = "";
    bool boolean = false;
    double number = 0;
    int64_t integer = 0;
    bool valid = false;
    switch (key_definition(key)->type) {
    case TYPE_BOOLEAN:
        valid = key_read_boolean(parent, key, &boolean);
        break;
    case TYPE_NUMBER:
        valid = key_read_number(parent, key, &number);
        break;
    case TYPE_SHARE:
        valid = key_read_share(parent, key, &number);
        break;
    case TYPE_COUNT:
        valid = key_read_count(parent, key, &integer);
        break;
    case TYPE_DURATION:
        valid = key_read_duration(parent, key, &integer);
        break;
    default:
        valid = key_read_text(parent, key, &text);
    }
    if (!valid)
        fail_msg("%s", parent->error->text);
    buffer_format(out, "'%s' %d %g %lld", text, boolean, number, (long long)integer);
}

TEST(to_write_a_default_is_valid_and_the_same_as_to_leave_it_out)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const char *default_text = key_definition(key)->default_text;
        if (!default_text)
            continue;
        struct document document;
        struct error error;
        struct buffer left_out = {0};
        struct buffer written = {0};
        document_init(&document);
        struct section root = section_root(&document, &error);
        append_value(&left_out, &root, key);
        json_object_set_new(document.root, key_name(key), json_string(default_text));
        append_value(&written, &root, key);
        assert_string_equal(left_out.data, written.data);
        buffer_fini(&left_out);
        buffer_fini(&written);
        document_fini(&document);
    }
}

static struct section section_of(struct document *document, enum spec_key key, struct error *error)
{
    if (key == KEY_ROOT)
        return section_root(document, error);
    struct section parent = section_of(document, key_definition(key)->parent, error);
    return key_section(&parent, key);
}

TEST(each_flag_sets_its_key)
{
    static const struct usage usage = {.tables = {SPEC_FLAGS, ONCE_FLAGS, RECURRING_FLAGS}};
    spec_flags_init();
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_flag *flag = &key_definition(key)->flag;
        if (!flag->name)
            continue;
        /* The value passes as JSON, as a header and as text. */
        char *words[] = {(char *)flag->name, flag->value_name ? "{\"a\": 1}" : NULL, NULL};
        struct options options;
        struct document document;
        struct error error;
        document_init(&document);
        if (!options_parse(&options, &usage, words, &error) ||
            !spec_flags_apply(&document, &options, &error))
            fail_msg("%s", error.text);
        if (!section_of(&document, key, &error).value)
            fail_msg("%s did not set `%s`", flag->name, key_name(key));
        document_fini(&document);
        options_fini(&options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_two_keys_share_a_place_or_a_flag),
        cmocka_unit_test(each_row_has_what_its_type_needs),
        cmocka_unit_test(to_write_a_default_is_valid_and_the_same_as_to_leave_it_out),
        cmocka_unit_test(each_flag_sets_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
