/* Reads Qwen-Bailian's traces: one request a line, which names the one that it continues. Each is
 * sent at its recorded time, but not before its parent has been answered. */
#include <glib.h>

#include "common/wire/message.h"
#include "coordinator/import/block_size.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/conversation_reader.h"
#include "coordinator/import/id_lists.h"
#include "coordinator/import/trace_times.h"

enum {
    USUAL_BLOCK_TOKENS = 16,
    MAX_CHATS = 50 * 1000 * 1000,
};

static const char NO_PARENT[] = "-1";

struct chat {
    const char *id; /* both are in `ids` */
    const char *parent_id;
    size_t line;
    union trace_time as_read;
    int64_t time_us;
    int64_t turn;
    int64_t input_tokens;
    int64_t output_tokens;
    size_t blocks_offset;
    size_t block_bytes;

    /* Once the chats are in order of time. */
    struct chat *root;
    struct chat *next; /* in its conversation */
    struct chat *last; /* of a root: in its conversation */
    int64_t place;
    int64_t parent_place;
};

struct bailian {
    struct conversation_reader *reader;
    const struct text_file *file;
    GArray *chats;
    GStringChunk *ids;
    GHashTable *by_id; /* the chats that are replayed */
    struct buffer id;
    struct id_lists lists;
    struct buffer blocks; /* of every chat */
    struct block_size_votes votes;
    struct trace_times times;
    int64_t orphans;
};

static bool read_id(struct bailian *trace, const struct row *row, struct wanted_field field,
                    const char **id)
{
    buffer_clear(&trace->id);
    buffer_append_text(&trace->id, NO_PARENT);
    bool valid = conversation_reader_id(trace->reader, row, field, &trace->id);
    *id = g_string_chunk_insert(trace->ids, buffer_text(&trace->id));
    return valid;
}

static bool read_time(struct bailian *trace, const struct row *row, struct chat *chat)
{
    struct conversation_reader *reader = trace->reader;
    const json_t *value = row_take_named(row, "timestamp", ROLE_TIME);
    if (!value)
        return FAIL(reader->error, "it has no `timestamp`");
    return trace_times_read(&trace->times, value, "timestamp", &reader->style, &chat->as_read,
                            reader->error);
}

static bool read_blocks(struct bailian *trace, const struct row *row, struct chat *chat)
{
    json_t *given = row_take_named(row, "hash_ids", ROLE_HASH_IDS);
    json_t *list = cell_list_in(given);
    struct id_list ids;
    bool valid = (list || !given) && id_lists_read(&trace->lists, list, &ids);
    json_decref(list);
    if (!valid)
        return FAIL(trace->reader->error, "hash_ids is not a list of whole numbers");
    chat->blocks_offset = trace->blocks.length;
    chat->block_bytes = ids.blocks.length;
    buffer_append(&trace->blocks, ids.blocks.data, ids.blocks.length);
    block_size_vote(&trace->votes, chat->input_tokens, ids.count);
    return trace->blocks.length <= MAX_ATTACHMENT_BYTES ||
           FAIL(trace->reader->error, "the hash_ids so far take more than the limit of 512 MiB");
}

static bool add_row(void *owner, const struct row *row)
{
    static const struct wanted_field id = {"chat_id", ROLE_CONVERSATION, REQUIRED};
    static const struct wanted_field parent = {"parent_chat_id", ROLE_CONVERSATION, OPTIONAL};
    static const struct wanted_field turn = {"turn", ROLE_STRUCTURE, OPTIONAL};
    static const struct wanted_field input = {"input_length", ROLE_INPUT_TOKENS, REQUIRED};
    static const struct wanted_field output = {"output_length", ROLE_OUTPUT_TOKENS, OPTIONAL};
    struct bailian *trace = owner;
    struct conversation_reader *reader = trace->reader;
    struct chat chat = {.line = reader->line, .parent_place = CONTINUES_NONE};
    if (trace->chats->len == MAX_CHATS)
        return FAIL(reader->error, "more than the limit of 50,000,000 rows");
    if (!read_id(trace, row, id, &chat.id) || !read_id(trace, row, parent, &chat.parent_id) ||
        !read_time(trace, row, &chat) ||
        !conversation_reader_count(reader, row, turn, &chat.turn) ||
        !conversation_reader_tokens(reader, row, input, &chat.input_tokens) ||
        !conversation_reader_tokens(reader, row, output, &chat.output_tokens) ||
        !read_blocks(trace, row, &chat))
        return false;
    g_array_append_val(trace->chats, chat);
    return true;
}

static struct chat *chat_at(const struct bailian *trace, guint index)
{
    return &g_array_index(trace->chats, struct chat, index);
}

static int compare_chats(const void *left, const void *right)
{
    const struct chat *first = left;
    const struct chat *second = right;
    if (first->time_us != second->time_us)
        return first->time_us < second->time_us ? -1 : 1;
    return (first->turn > second->turn) - (first->turn < second->turn);
}

/* Sorts the chats, and leaves out those before `from`. */
static bool put_in_order(struct bailian *trace)
{
    struct conversation_reader *reader = trace->reader;
    struct reading *reading = &reader->facts->reading;
    if (trace->chats->len == 0)
        return FAIL(reader->error, "it holds no request");
    if (!trace_times_resolve(&trace->times, reading, reader->error))
        return false;
    for (guint i = 0; i < trace->chats->len; i++)
        chat_at(trace, i)->time_us = trace_times_us(&trace->times, chat_at(trace, i)->as_read);
    g_array_sort(trace->chats, compare_chats);
    struct trace_span span = trace_times_span(&trace->times, chat_at(trace, 0)->time_us,
                                              chat_at(trace, trace->chats->len - 1)->time_us);
    int64_t start_us = 0;
    if (!trace_from_find(&reader->options->from, &span, reading, &start_us, reader->error))
        return false;
    guint early = 0;
    while (early < trace->chats->len && chat_at(trace, early)->time_us < start_us)
        early++;
    reading_remark_count(reading, "earlier rows left out", early);
    g_array_remove_range(trace->chats, 0, early);
    return true;
}

static bool index_chat(struct bailian *trace, struct chat *chat)
{
    const struct chat *twin = g_hash_table_lookup(trace->by_id, chat->id);
    if (twin)
        return FAIL(trace->reader->error, "line %zu has the chat_id %.40s too", twin->line,
                    chat->id);
    g_hash_table_insert(trace->by_id, (char *)chat->id, chat);
    return true;
}

/* A chat whose parent is not replayed begins a conversation. */
static bool link_chat(struct bailian *trace, struct chat *chat)
{
    bool has_parent = !text_equals(chat->parent_id, NO_PARENT);
    struct chat *parent = has_parent ? g_hash_table_lookup(trace->by_id, chat->parent_id) : NULL;
    if (parent && !parent->root)
        return FAIL(trace->reader->error, "it does not come after its parent, in line %zu",
                    parent->line);
    trace->orphans += has_parent && !parent;
    chat->root = parent ? parent->root : chat;
    if (parent) {
        chat->parent_place = parent->place;
        chat->place = chat->root->last->place + 1;
        chat->root->last->next = chat;
    }
    chat->root->last = chat;
    return true;
}

static bool write_conversation(struct bailian *trace, struct chat *root)
{
    struct conversation_reader *reader = trace->reader;
    if (root->root != root)
        return true;
    for (const struct chat *chat = root; chat; chat = chat->next) {
        struct scripted_request request = {
            .earliest_us = chat->time_us - root->time_us,
            .input_tokens = chat->input_tokens,
            .output_tokens = chat->output_tokens,
            .blocks = {buffer_text(&trace->blocks) + chat->blocks_offset, chat->block_bytes},
        };
        if (!conversation_reader_add_after(reader, chat->parent_place, request))
            return false;
    }
    return script_writer_end_conversation(&reader->writer, span_of(root->id), root->time_us,
                                          reader->error);
}

static bool for_each_chat(struct bailian *trace, bool (*step)(struct bailian *, struct chat *))
{
    for (guint i = 0; i < trace->chats->len; i++) {
        if (!step(trace, chat_at(trace, i)))
            return conversation_reader_fail_at(trace->reader, trace->file, chat_at(trace, i)->line);
    }
    return true;
}

static void note_facts(const struct bailian *trace)
{
    struct trace_facts *facts = trace->reader->facts;
    facts->scripts.has_start_times = true;
    facts->scripts.shares_blocks = true;
    facts->block_tokens = block_size_resolve(&trace->votes, trace->reader->options->block_tokens,
                                             USUAL_BLOCK_TOKENS, &facts->reading);
    reading_remark_count(&facts->reading, "conversations that begin without their parent",
                         trace->orphans);
}

bool bailian_trace_read(struct conversation_reader *reader, struct text_file *file)
{
    struct bailian trace = {
        .reader = reader,
        .file = file,
        .chats = g_array_new(false, false, sizeof(struct chat)),
        .ids = g_string_chunk_new(4096),
        .by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .times = {.stated_unit = reader->options->time_unit, .convention = TIMES_IN_SECONDS},
    };
    bool valid = conversation_reader_each_row(reader, file, add_row, &trace) &&
                 (put_in_order(&trace) ||
                  FAIL(reader->error, "%s: %s", text_file_name(file), reader->error->text)) &&
                 for_each_chat(&trace, index_chat) && for_each_chat(&trace, link_chat) &&
                 for_each_chat(&trace, write_conversation);
    note_facts(&trace);
    g_array_unref(trace.chats);
    g_string_chunk_free(trace.ids);
    g_hash_table_unref(trace.by_id);
    buffer_fini(&trace.id);
    buffer_fini(&trace.blocks);
    id_lists_fini(&trace.lists);
    return valid;
}
