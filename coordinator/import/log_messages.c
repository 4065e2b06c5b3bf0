#include "coordinator/import/log_messages.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/wire/message.h"
#include "coordinator/import/cache_marks.h"
#include "coordinator/import/chat_messages.h"
#include "coordinator/import/chat_tools.h"
#include "coordinator/import/prompt_text.h"

struct message_node {
    uint64_t hash; /* of it and all before it */
    uint32_t parent;
    uint32_t depth;  /* 1 for a first message */
    uint32_t offset; /* of its JSON in `texts` */
    uint32_t length;
};

/* 0 gives the root, which has no text. */
static struct message_node node_at(const struct log_messages *tree, uint32_t number)
{
    return number ? tree->nodes[number - 1] : (struct message_node){0};
}

static uint32_t find_or_add(struct log_messages *tree, uint32_t parent, const json_t *value)
{
    char *dumped = memory_checked(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    struct span text = span_of(dumped);
    struct message_node node = {
        .hash = hash_continue(node_at(tree, parent).hash, text),
        .parent = parent,
        .depth = node_at(tree, parent).depth + 1,
        .offset = (uint32_t)tree->texts.length,
        .length = (uint32_t)text.length,
    };
    uint32_t number = hash_index_get(&tree->by_hash, node.hash);
    if (number == 0) {
        buffer_append(&tree->texts, text.data, text.length);
        tree->nodes = memory_grow(tree->nodes, &tree->capacity, tree->count + 1, sizeof node);
        tree->nodes[tree->count++] = node;
        number = (uint32_t)tree->count;
        hash_index_set(&tree->by_hash, node.hash, number);
    }
    free(dumped);
    return number;
}

/* A log never gets to name a file that is then read, so the media have no folder. */
static bool convert_messages(const json_t *logged, json_t *messages, struct reading *reading,
                             struct error *error)
{
    struct media_source media = {0};
    struct chat_converter converter = {&media, reading, error};
    for (size_t i = 0; i < json_array_size(logged); i++) {
        if (!chat_append_message(&converter, messages, json_array_get(logged, i)))
            return FAIL(error, "message %zu: %s", i + 1, error->text);
    }
    if (cache_marks_remove(messages))
        reading_note_field(reading, ROLE_UNUSED, "cache_control");
    return true;
}

static bool is_system_message(const json_t *message)
{
    return (field_is(message, "role", "system") || field_is(message, "role", "developer")) &&
           prompt_text_is_text(json_object_get(message, "content"));
}

/* It takes the leading system messages out of `messages`. */
static bool keep_system(struct log_messages *tree, const json_t *given, json_t *messages,
                        struct kept_prompt *kept, struct error *error)
{
    struct buffer text = {0};
    bool is_text = !given || prompt_text_append(&text, given);
    while (json_array_size(messages) > 1 && is_system_message(json_array_get(messages, 0))) {
        prompt_text_append(&text, json_object_get(json_array_get(messages, 0), "content"));
        json_array_remove(messages, 0);
    }
    json_t *system = json_string(buffer_text(&text));
    kept->system = text.length > 0 ? find_or_add(tree, 0, system) : 0;
    json_decref(system);
    buffer_fini(&text);
    return is_text || FAIL(error, "its system prompt is not text");
}

static uint32_t keep_fields(struct log_messages *tree, const json_t *logged)
{
    json_t *fields = json_object();
    if (field_is_set(logged, "tools"))
        chat_set_tools(fields, json_object_get(logged, "tools"));
    if (field_is_set(logged, "tools") && field_is_set(logged, "tool_choice"))
        chat_set_tool_choice(fields, json_object_get(logged, "tool_choice"));
    if (json_is_object(json_object_get(logged, "response_format")))
        json_object_set(fields, "response_format", json_object_get(logged, "response_format"));
    cache_marks_remove(fields);
    uint32_t number = json_object_size(fields) > 0 ? find_or_add(tree, 0, fields) : 0;
    json_decref(fields);
    return number;
}

bool log_messages_keep(struct log_messages *tree, const struct log_prompt *prompt,
                       struct reading *reading, struct kept_prompt *kept, struct error *error)
{
    json_t *messages = json_array();
    *kept = (struct kept_prompt){.fields = keep_fields(tree, prompt->fields)};
    bool valid = convert_messages(prompt->messages, messages, reading, error) &&
                 keep_system(tree, prompt->system, messages, kept, error);
    for (size_t i = 0; valid && i < json_array_size(messages); i++)
        kept->last_message = find_or_add(tree, kept->last_message, json_array_get(messages, i));
    json_decref(messages);
    if (tree->texts.length > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "the different messages so far take more than the limit of 512 MiB; "
                           "use a part of the log, or replay it without `content`");
    return valid;
}

uint32_t log_messages_parent(const struct log_messages *tree, uint32_t message)
{
    return node_at(tree, message).parent;
}

int64_t log_messages_shared(const struct log_messages *tree, const struct kept_prompt *first,
                            const struct kept_prompt *second)
{
    uint32_t left = first->last_message;
    uint32_t right = second->last_message;
    while (left != right) {
        if (node_at(tree, left).depth > node_at(tree, right).depth)
            left = node_at(tree, left).parent;
        else
            right = node_at(tree, right).parent;
    }
    return node_at(tree, left).depth;
}

static void write_node(const struct log_messages *tree, uint32_t number, struct buffer *content)
{
    struct message_node node = node_at(tree, number);
    buffer_append(content, buffer_text(&tree->texts) + node.offset, node.length);
}

static void write_last_messages(const struct log_messages *tree, uint32_t last, size_t count,
                                struct buffer *content)
{
    uint32_t *numbers = memory_new(count, sizeof *numbers);
    for (size_t i = count; i > 0; i--) {
        numbers[i - 1] = last;
        last = node_at(tree, last).parent;
    }
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(content, i > 0 ? "," : "");
        write_node(tree, numbers[i], content);
    }
    free(numbers);
}

void log_messages_write(const struct log_messages *tree, const struct kept_prompt *prompt,
                        const struct kept_prompt *continued, struct buffer *content)
{
    int64_t shared = log_messages_shared(tree, prompt, continued);
    buffer_format(content, "{\"kept\":%" PRId64 ",\"messages\":[", shared);
    write_last_messages(tree, prompt->last_message,
                        (size_t)(node_at(tree, prompt->last_message).depth - shared), content);
    buffer_append_byte(content, ']');
    if (prompt->system != continued->system) {
        buffer_append_text(content, prompt->system ? ",\"system\":" : ",\"system\":\"\"");
        write_node(tree, prompt->system, content);
    }
    if (prompt->fields != continued->fields) {
        buffer_append_text(content, prompt->fields ? ",\"fields\":" : ",\"fields\":{}");
        write_node(tree, prompt->fields, content);
    }
    buffer_append_byte(content, '}');
}

void log_messages_fini(struct log_messages *tree)
{
    free(tree->nodes);
    hash_index_fini(&tree->by_hash);
    buffer_fini(&tree->texts);
}
