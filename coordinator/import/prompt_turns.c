#include "coordinator/import/prompt_turns.h"

#include "common/json_fields.h"
#include "coordinator/import/chat_messages.h"
#include "coordinator/import/prompt_expect.h"
#include "coordinator/import/prompt_text.h"

static bool is_system_message(const json_t *message)
{
    return field_is(message, "role", "system") || field_is(message, "role", "developer");
}

static void note_unused_answers(const struct prompt_draft *draft)
{
    reading_note_field(draft->converter.reading, ROLE_UNUSED, "the file's own answers");
}

/* Only the last message is answered, and no message's `expect` is for the server to see. */
static bool take_expected_texts(const struct prompt_draft *draft, const json_t *turn)
{
    size_t count = json_array_size(turn);
    bool valid = prompt_expect_take_from_message(draft, json_array_get(turn, count - 1));
    for (size_t i = 0; i < count; i++) {
        if (json_object_del(json_array_get(turn, i), "expect") == 0 && i + 1 < count)
            reading_note_field(draft->converter.reading, ROLE_UNUSED,
                               "an earlier message's expect");
    }
    return valid;
}

/* Makes one request that holds all the messages. Answers at the end, as training data has them, are
 * dropped, since the server is to give that answer. */
static bool read_messages(const struct prompt_draft *draft, const json_t *messages)
{
    struct error *error = draft->converter.error;
    json_t *turn = prompt_draft_add_turn(draft);
    for (size_t i = 0; i < json_array_size(messages); i++) {
        if (!chat_append_message(&draft->converter, turn, json_array_get(messages, i)))
            return FAIL(error, "message %zu: %s", i + 1, error->text);
        const json_t *first = json_array_get(turn, 0);
        if (is_system_message(first) &&
            prompt_draft_add_system(draft, json_object_get(first, "content")))
            json_array_remove(turn, 0);
    }
    while (field_is(json_array_get(turn, json_array_size(turn) - 1), "role", "assistant")) {
        json_array_remove(turn, json_array_size(turn) - 1);
        note_unused_answers(draft);
    }
    if (json_array_size(turn) == 0)
        return FAIL(error, "the messages hold no question");
    return take_expected_texts(draft, turn);
}

/* A turn of one user's message, with text or a list of parts as its content. */
static bool add_user_turn(const struct prompt_draft *draft, json_t *content)
{
    if (!row_is_value(content))
        return FAIL(draft->converter.error, "the prompt is empty");
    json_t *message = json_pack("{ss sO}", "role", "user", "content", content);
    bool valid = chat_append_message(&draft->converter, prompt_draft_add_turn(draft), message);
    json_decref(message);
    return valid;
}

/* Keeps only the user's turns, since the server will give the answers. */
static bool read_conversation(const struct prompt_draft *draft, const json_t *conversation)
{
    static const char *const users[] = {"human", "user", NULL};
    static const char *const others[] = {"system",   "gpt",          "assistant",   "chatgpt",
                                         "bard",     "bing",         "model",       "tool",
                                         "function", "functioncall", "observation", NULL};
    struct error *error = draft->converter.error;
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach (conversation, i, entry) {
        const char *written = field_text(entry, field_is_set(entry, "from") ? "from" : "role");
        json_t *text = json_object_get(entry, field_is_set(entry, "from") ? "value" : "content");
        struct normalized_name speaker = row_normalize_name(written);
        bool is_user = text_index(users, speaker.text) >= 0;
        if (!is_user && text_index(others, speaker.text) < 0)
            return FAIL(
                error,
                "entry %zu of the conversation is from '%.40s'; expected human, gpt or system",
                i + 1, written);
        if (is_user && !json_is_string(text) && !json_is_array(text))
            return FAIL(error, "entry %zu of the conversation has no text", i + 1);
        if (is_user && row_is_value(text) && !add_user_turn(draft, text))
            return false;
        if (!prompt_expect_take_from_message(draft, entry))
            return false;
        if (text_equals(speaker.text, "system"))
            prompt_draft_add_system(draft, text);
        else if (!is_user)
            note_unused_answers(draft);
    }
    return true;
}

bool prompt_turns_take_one(const struct prompt_draft *draft, const struct row *row, bool *was_found)
{
    struct buffer text = {0};
    *was_found = prompt_text_take(row, &text) || prompt_draft_has_only_media(draft, row);
    if (*was_found)
        prompt_draft_add_text_turn(draft, buffer_span(&text));
    buffer_fini(&text);
    return !*was_found ||
           prompt_draft_take_turn_details(draft, row, prompt_draft_turn_count(draft) - 1);
}

static bool read_turn_fields(const struct prompt_draft *draft, const struct row *turn)
{
    const json_t *role = row_take(turn, row_find(turn, "role"), ROLE_STRUCTURE);
    const char *speaker = json_is_string(role) ? json_string_value(role) : "user";
    bool was_found = false;
    if (text_equals(speaker, "assistant")) {
        note_unused_answers(draft);
        return true;
    }
    if (text_equals(speaker, "system")) {
        struct row_field *text = row_find_any(turn, PROMPT_TEXT_COLUMNS);
        return prompt_draft_add_system(draft, row_take(turn, text, ROLE_SYSTEM)) ||
               FAIL(draft->converter.error, "a system turn has no text");
    }
    if (!prompt_turns_take_one(draft, turn, &was_found))
        return false;
    return was_found || FAIL(draft->converter.error, "a turn has no `text`; its fields are: %s",
                             row_list_columns(turn).text);
}

static bool read_turns(const struct prompt_draft *draft, const struct row *row,
                       const struct row_field *field, const json_t *turns)
{
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(turns); i++) {
        json_t *entry = json_array_get(turns, i);
        struct row turn;
        row_init_within(&turn, entry, row, field);
        if (json_is_object(entry))
            valid = read_turn_fields(draft, &turn);
        else if (json_is_string(entry))
            valid = add_user_turn(draft, entry);
        else
            valid = FAIL(draft->converter.error, "a prompt must be text");
        row_fini(&turn);
    }
    return valid;
}

static bool is_message(const json_t *entry)
{
    return field_is_set(entry, "parts") ||
           (field_is_set(entry, "role") && json_object_get(entry, "content"));
}

bool prompt_turns_read(const struct prompt_draft *draft, const struct row *row,
                       const struct row_field *field, json_t *list)
{
    const json_t *first = json_array_get(list, 0);
    const char *name = field->name.text;
    if (field_is_set(first, "from") ||
        (text_starts_with(name, "conversation") && !json_is_string(first)))
        return read_conversation(draft, list);
    if (is_message(first) || (text_equals(name, "messages") && !json_is_string(first)))
        return read_messages(draft, list);
    if (text_equals(name, "content") ||
        (field_is_set(first, "type") && !text_equals(name, "turns")))
        return add_user_turn(draft, list);
    return read_turns(draft, row, field, list);
}
