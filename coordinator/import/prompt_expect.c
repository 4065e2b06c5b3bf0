#include "coordinator/import/prompt_expect.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/plan/checks.h"
#include "coordinator/import/cell.h"

json_t *prompt_expect_lists(json_t *prompt, size_t count)
{
    if (!field_is_set(prompt, "expect"))
        json_object_set_new(prompt, "expect", json_array());
    json_t *lists = json_object_get(prompt, "expect");
    while (json_array_size(lists) < count)
        json_array_append_new(lists, json_array());
    return lists;
}

/* A fraction is not among these, since it can be written in many ways. */
static bool is_text(const json_t *value)
{
    return json_is_integer(value) ||
           (json_is_string(value) && row_is_value(value) &&
            strlen(json_string_value(value)) == json_string_length(value));
}

/* The value as a list of texts, which the caller owns; NULL if it holds anything else. A cell such
 * as "[1, 2]" is one text, but one with a list of strings is that list. */
static json_t *texts_in(json_t *value)
{
    json_t *list = cell_list_in(value);
    if (!json_is_array(value) && !json_is_string(json_array_get(list, 0))) {
        json_decref(list);
        list = json_pack("[O]", value);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!is_text(json_array_get(list, i))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool add_texts(const struct prompt_draft *draft, const json_t *texts)
{
    size_t turns = prompt_draft_turn_count(draft);
    json_t *expected = json_array_get(prompt_expect_lists(draft->prompt, turns), turns - 1);
    for (size_t i = 0; i < json_array_size(texts); i++)
        json_array_append_new(expected, chat_text_of(json_array_get(texts, i)));
    return json_array_size(expected) <= MAX_EXPECTED_TEXTS ||
           FAIL(draft->converter.error, "it expects more than the limit of %d texts in one answer",
                MAX_EXPECTED_TEXTS);
}

static bool take_named(const struct prompt_draft *draft, const struct row *row, const char *name)
{
    json_t *value = row_take_named(row, name, ROLE_EXPECT);
    if (!value)
        return true;
    json_t *texts = texts_in(value);
    bool valid = texts ? add_texts(draft, texts)
                       : FAIL(draft->converter.error,
                              "`%s` must hold a text or a list of texts, none of them blank", name);
    json_decref(texts);
    return valid;
}

/* An `expect` that holds no text is meant for another tool, and is listed as not used. */
static bool take_usual(const struct prompt_draft *draft, const struct row *row)
{
    struct row_field *field = row_find(row, "expect");
    json_t *texts = field ? texts_in(field->value) : NULL;
    if (!texts)
        return true;
    row_take(row, field, ROLE_EXPECT);
    bool valid = add_texts(draft, texts);
    json_decref(texts);
    return valid;
}

bool prompt_expect_take(const struct prompt_draft *draft, const struct row *row)
{
    const json_t *names = draft->named->of_role[ROLE_EXPECT];
    if (prompt_draft_turn_count(draft) == 0)
        return true;
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (!take_named(draft, row, json_string_value(json_array_get(names, i))))
            return false;
    }
    return names || take_usual(draft, row);
}

bool prompt_expect_take_from_message(const struct prompt_draft *draft, json_t *message)
{
    if (!field_is_set(message, "expect"))
        return true;
    struct row row;
    row_init(&row, message, draft->converter.reading);
    bool valid = prompt_expect_take(draft, &row);
    row_discard(&row);
    return valid;
}
