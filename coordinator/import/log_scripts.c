#include "coordinator/import/log_scripts.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/packed_trace.h"

enum {
    MOST_COMPARED = 16 /* earlier requests of its conversation, to find the one that it continues */
};

/* Conversations are numbered from 1, in the order in which they begin. */
struct grouping {
    struct trace_entries *entries;
    struct hash_index by_id;
    uint32_t *by_last_message; /* the latest conversation with a prompt that ends there */
    uint32_t count;
};

struct member {
    uint32_t conversation;
    uint32_t entry;
};

/* The requests of one conversation. */
struct conversation {
    struct trace_entries *entries;
    const struct member *members;
    int64_t count;
};

bool log_scripts_are_needed(const struct trace_entries *entries)
{
    struct hash_index seen = {0};
    bool are_needed = entries->options->sends_content;
    for (size_t i = 0; entries->has_details && !are_needed && i < entries->count; i++) {
        uint64_t id = entries->details[entries->list[i].position].conversation;
        are_needed = hash_index_get(&seen, id) != 0;
        if (id)
            hash_index_set(&seen, id, 1);
    }
    hash_index_fini(&seen);
    return are_needed;
}

/* That of the longest earlier prompt that this one repeats and extends, or 0. */
static uint32_t conversation_extended(const struct grouping *grouping, uint32_t message)
{
    do
        message = log_messages_parent(&grouping->entries->messages, message);
    while (message && !grouping->by_last_message[message]);
    return message ? grouping->by_last_message[message] : 0;
}

static uint32_t assign_conversation(struct grouping *grouping, const struct log_details *details)
{
    uint32_t number = hash_index_get(&grouping->by_id, details->conversation);
    if (!number && (!details->conversation || details->has_trace_id))
        number = conversation_extended(grouping, details->prompt.last_message);
    if (!number)
        number = ++grouping->count;
    if (details->conversation)
        hash_index_set(&grouping->by_id, details->conversation, number);
    grouping->by_last_message[details->prompt.last_message] = number;
    return number;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *first = left;
    const struct member *second = right;
    if (first->conversation != second->conversation)
        return first->conversation < second->conversation ? -1 : 1;
    return (first->entry > second->entry) - (first->entry < second->entry);
}

/* One for each entry, with those of a conversation together. The caller frees them. */
static struct member *group_entries(struct trace_entries *entries)
{
    struct grouping grouping = {
        .entries = entries,
        .by_last_message = memory_new(entries->messages.count + 1, sizeof(uint32_t)),
    };
    struct member *members = memory_new(entries->count, sizeof *members);
    for (size_t i = 0; i < entries->count; i++) {
        const struct log_details *details = &entries->details[entries->list[i].position];
        members[i] = (struct member){assign_conversation(&grouping, details), (uint32_t)i};
    }
    qsort(members, entries->count, sizeof *members, compare_members);
    hash_index_fini(&grouping.by_id);
    free(grouping.by_last_message);
    return members;
}

static struct trace_entry *entry_at(const struct conversation *conversation, int64_t place)
{
    return &conversation->entries->list[conversation->members[place].entry];
}

static const struct log_details *details_at(const struct conversation *conversation, int64_t place)
{
    return &conversation->entries->details[entry_at(conversation, place)->position];
}

static int64_t count_shared_blocks(struct span first, struct span second)
{
    struct block_cursor left = {.runs = first};
    struct block_cursor right = {.runs = second};
    uint64_t left_id = 0;
    uint64_t right_id = 0;
    int64_t count = 0;
    while (trace_take_block(&left, &left_id) && trace_take_block(&right, &right_id) &&
           left_id == right_id) {
        int64_t rest_of_run = (int64_t)MIN(left.left_in_run, right.left_in_run);
        count += 1 + rest_of_run;
        left.next_id += rest_of_run;
        left.left_in_run -= rest_of_run;
        right.next_id += rest_of_run;
        right.left_in_run -= rest_of_run;
    }
    return count;
}

/* In messages or in blocks. Negative if only one of the two has content. */
static int64_t measure_shared(const struct conversation *conversation, int64_t first,
                              int64_t second)
{
    const struct trace_entries *entries = conversation->entries;
    const struct kept_prompt *left = &details_at(conversation, first)->prompt;
    const struct kept_prompt *right = &details_at(conversation, second)->prompt;
    if (!left->last_message != !right->last_message)
        return -1;
    if (left->last_message)
        return log_messages_shared(&entries->messages, left, right);
    return count_shared_blocks(trace_entries_blocks(entries, entry_at(conversation, first)),
                               trace_entries_blocks(entries, entry_at(conversation, second)));
}

/* The latest of those that it shares the most with. */
static int64_t find_continued(const struct conversation *conversation, int64_t place)
{
    int64_t found = CONTINUES_NONE;
    int64_t most_shared = -1;
    for (int64_t earlier = place - 1; earlier >= greatest(0, place - MOST_COMPARED); earlier--) {
        int64_t shared = measure_shared(conversation, earlier, place);
        if (shared > most_shared) {
            most_shared = shared;
            found = earlier;
        }
    }
    return found;
}

static bool add_request(const struct conversation *conversation, int64_t place,
                        struct script_writer *writer, struct error *error)
{
    static const struct kept_prompt no_prompt = {0};
    const struct trace_entry *entry = entry_at(conversation, place);
    const struct kept_prompt *prompt = &details_at(conversation, place)->prompt;
    int64_t continues = find_continued(conversation, place);
    struct buffer content = {0};
    if (prompt->last_message)
        log_messages_write(
            &conversation->entries->messages, prompt,
            continues == CONTINUES_NONE ? &no_prompt : &details_at(conversation, continues)->prompt,
            &content);
    struct scripted_request request = {
        .earliest_us = entry->time.us - entry_at(conversation, 0)->time.us,
        .continues = continues,
        .input_tokens = greatest(prompt->last_message ? 0 : 1, entry->input_tokens),
        .output_tokens = entry->output_tokens,
        .blocks = trace_entries_blocks(conversation->entries, entry),
        .content = buffer_span(&content),
    };
    bool valid = script_writer_add(writer, &request, error);
    buffer_fini(&content);
    return valid;
}

/* A conversation's id may be a user's address, so it goes by where it is in the file. */
static bool add_conversation(const struct conversation *conversation, struct script_writer *writer,
                             struct error *error)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%u (from line %u)", conversation->members[0].conversation,
             details_at(conversation, 0)->line);
    for (int64_t place = 0; place < conversation->count; place++) {
        if (!add_request(conversation, place, writer, error))
            return FAIL(error, "conversation %s: %s", name, error->text);
    }
    return script_writer_end_conversation(writer, span_of(name), entry_at(conversation, 0)->time.us,
                                          error);
}

/* Whether nothing but their lengths says what the prompts of a conversation share. */
static bool has_only_lengths(const struct trace_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (entries->list[i].has_text)
            return false;
    }
    return entries->votes.rows == 0 && !entries->options->has_prompt_length;
}

static void assume_growing_history(const struct conversation *conversation)
{
    struct trace_entries *entries = conversation->entries;
    struct trace_entry before = {0};
    for (int64_t place = 0; place < conversation->count; place++) {
        struct trace_entry *entry = entry_at(conversation, place);
        bool extends = before.input_tokens <= entry->input_tokens;
        entry->blocks_offset = (uint32_t)entries->blocks.length;
        log_prefixes_extend(&entries->prefixes,
                            extends ? trace_entries_blocks(entries, &before) : span_of(""),
                            entry->input_tokens);
        entry->block_bytes = (uint32_t)entries->blocks.length - entry->blocks_offset;
        before = *entry;
    }
}

bool log_scripts_pack(struct trace_entries *entries, struct buffer *packed, struct error *error)
{
    struct trace_facts *facts = entries->facts;
    struct script_writer writer = {.speed = 1, .packed = packed, .facts = &facts->scripts};
    facts->scripts = (struct script_facts){
        .has_start_times = true,
        .shares_blocks = entries->shares_text || entries->votes.rows > 0,
        .is_log = true,
    };
    bool assumes_histories = has_only_lengths(entries);
    if (assumes_histories) {
        entries->shares_text = true;
        facts->block_tokens = entries->prefixes.block_tokens;
        reading_remark(&facts->reading, "a prompt is assumed to extend its conversation's last "
                                        "one, unless it is shorter");
    }
    struct member *members = group_entries(entries);
    bool valid = true;
    for (size_t next = 0; valid && next < entries->count;) {
        struct conversation conversation = {entries, &members[next], 0};
        for (; next < entries->count &&
               members[next].conversation == conversation.members[0].conversation;
             next++)
            conversation.count++;
        if (assumes_histories)
            assume_growing_history(&conversation);
        valid = add_conversation(&conversation, &writer, error);
    }
    valid = valid && script_writer_finish(&writer, &facts->reading, error);
    script_writer_fini(&writer);
    free(members);
    return valid;
}
