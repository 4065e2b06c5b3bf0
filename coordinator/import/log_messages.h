/* coordinator/import/log_messages.h: keeps a log's prompts in the form of OpenAI's chat API, for a
 * replay that sends them.
 *
 * Each row of a log repeats its conversation's history. So the messages make a tree, which holds
 * each of them once, and a prompt is the number of its last message. Numbers start at 1. */
#pragma once

#include "common/error.h"
#include "coordinator/import/hash_index.h"
#include "coordinator/import/log_prompt.h"
#include "coordinator/import/reading.h"

/* A zeroed struct is empty. */
struct log_messages {
    struct message_node *nodes;
    size_t count;
    size_t capacity;
    struct hash_index by_hash;
    struct buffer texts;
};

/* A zeroed struct stands for no prompt. */
struct kept_prompt {
    uint32_t last_message;
    uint32_t system; /* these two may be 0 */
    uint32_t fields;
};

/* Fails for what the chat API has no form for. It removes the prompt's own cache marks. */
bool log_messages_keep(struct log_messages *tree, const struct log_prompt *prompt,
                       struct reading *reading, struct kept_prompt *kept, struct error *error);

/* The message before it, or 0. */
uint32_t log_messages_parent(const struct log_messages *tree, uint32_t message);

/* How many leading messages two prompts have in common. */
int64_t log_messages_shared(const struct log_messages *tree, const struct kept_prompt *first,
                            const struct kept_prompt *second);

/* Appends a scripted request's `content`. `continued` is zeroed if it continues none. */
void log_messages_write(const struct log_messages *tree, const struct kept_prompt *prompt,
                        const struct kept_prompt *continued, struct buffer *content);

void log_messages_fini(struct log_messages *tree);
