#include "coordinator/import/history_links.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/text_prefixes.h"

enum {
    SHA1_BYTES = 20
};

/* The messages of a prompt that is one request; NULL for a conversation of several turns. */
static const json_t *messages_of(const json_t *prompt)
{
    const json_t *turns = json_object_get(prompt, "turns");
    return json_array_size(turns) == 1 ? json_array_get(turns, 0) : NULL;
}

static int hash_bytes(const char *bytes, size_t length, void *checksum)
{
    g_checksum_update(checksum, (const unsigned char *)bytes, (gssize)length);
    return 0;
}

static void hash_value(GChecksum *checksum, const json_t *value)
{
    if (value && !json_is_null(value))
        json_dump_callback(value, hash_bytes, checksum, JSON_ENCODE_ANY | JSON_SORT_KEYS);
}

/* A client moves its cache mark from row to row, and makes text into a part to carry it. So text
 * counts the same in either form. */
static void hash_message(GChecksum *checksum, const json_t *message)
{
    const json_t *content = json_object_get(message, "content");
    hash_value(checksum, json_object_get(message, "role"));
    hash_value(checksum, json_object_get(message, "tool_calls"));
    if (!json_is_array(content))
        hash_value(checksum, content);
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (content, i, part)
        hash_value(checksum, field_is(part, "type", "text") ? json_object_get(part, "text") : part);
}

/* The first 64 bits. A collision would only let two prompts share their mark against the cache. */
static uint64_t digest_so_far(const GChecksum *checksum)
{
    uint8_t bytes[SHA1_BYTES];
    size_t length = sizeof bytes;
    GChecksum *copy = g_checksum_copy(checksum);
    g_checksum_get_digest(copy, bytes, &length);
    g_checksum_free(copy);
    uint64_t digest = 0;
    memcpy(&digest, bytes, sizeof digest);
    return digest;
}

/* A forest of the rows, in which each tree is a history. A file may have millions of rows, so it
 * holds only a few numbers for each. */
struct forest {
    const struct attachment *prompts;
    uint32_t count;
    bool may_have_history;

    /* A root is its own parent. Until link_rows, a row that is one text has its text prefix. */
    uint32_t *parents;

    GArray *digests;          /* for each message of each row, a uint64_t of all up to its end */
    uint32_t *first_digests;  /* where each row's are among them, and where the last one's end */
    uint32_t *first_exchange; /* each row's messages up to its first answer, or 0 */
    uint32_t *by_digest;      /* the rows, in the order of their whole digests and then their own */
};

static const char *only_text_of(const json_t *messages)
{
    return json_array_size(messages) == 1 ? field_text(json_array_get(messages, 0), "content") : "";
}

static void find_text_prefixes(struct forest *forest)
{
    struct text_list texts;
    text_list_init(&texts);
    for (uint32_t row = 0; row < forest->count; row++) {
        json_t *prompt = attachment_prompt(forest->prompts, row);
        forest->may_have_history |= json_array_size(messages_of(prompt)) > 1;
        text_list_add(&texts, only_text_of(messages_of(prompt)));
        json_decref(prompt);
    }
    forest->parents = text_prefixes_find(&texts);
    text_list_fini(&texts);
    for (uint32_t row = 0; row < forest->count; row++)
        forest->may_have_history |= forest->parents[row] != row;
}

static void add_digests(struct forest *forest, uint32_t row)
{
    json_t *prompt = attachment_prompt(forest->prompts, row);
    GChecksum *checksum = g_checksum_new(G_CHECKSUM_SHA1);
    hash_value(checksum, json_object_get(prompt, "system"));
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (messages_of(prompt), i, message) {
        hash_message(checksum, message);
        uint64_t digest = digest_so_far(checksum);
        g_array_append_val(forest->digests, digest);
        if (i > 0 && forest->first_exchange[row] == 0 && field_is(message, "role", "assistant"))
            forest->first_exchange[row] = (uint32_t)i + 1;
    }
    forest->first_digests[row + 1] = forest->digests->len;
    g_checksum_free(checksum);
    json_decref(prompt);
}

static uint32_t count_messages(const struct forest *forest, uint32_t row)
{
    return forest->first_digests[row + 1] - forest->first_digests[row];
}

/* Of the row's first `length` messages. */
static uint64_t *digest_of(const struct forest *forest, uint32_t row, uint32_t length)
{
    return &g_array_index(forest->digests, uint64_t, forest->first_digests[row] + length - 1);
}

static uint64_t whole_digest_of(const struct forest *forest, uint32_t row)
{
    uint32_t length = count_messages(forest, row);
    return length > 0 ? *digest_of(forest, row, length) : 0;
}

/* Where a row stands in `by_digest`, beside one with that digest and index. */
static int compare_row(const struct forest *forest, uint32_t row, uint64_t digest, uint32_t other)
{
    uint64_t own = whole_digest_of(forest, row);
    if (own != digest)
        return own < digest ? -1 : 1;
    return (row > other) - (row < other);
}

static int compare_rows(const void *left, const void *right, void *forest)
{
    uint32_t other = *(const uint32_t *)right;
    return compare_row(forest, *(const uint32_t *)left, whole_digest_of(forest, other), other);
}

static void index_rows(struct forest *forest)
{
    forest->digests = g_array_new(false, false, sizeof(uint64_t));
    forest->first_digests = memory_new(forest->count + 1, sizeof(uint32_t));
    forest->first_exchange = memory_new(forest->count, sizeof(uint32_t));
    forest->by_digest = memory_new(forest->count, sizeof(uint32_t));
    for (uint32_t row = 0; row < forest->count; row++) {
        add_digests(forest, row);
        forest->by_digest[row] = row;
    }
    qsort_r(forest->by_digest, forest->count, sizeof(uint32_t), compare_rows, forest);
}

static void free_index(struct forest *forest)
{
    g_array_unref(forest->digests);
    free(forest->first_digests);
    free(forest->first_exchange);
    free(forest->by_digest);
}

/* A row with that whole digest, or else `row`. Two conversations may open with the same words. So
 * of equal rows it is the nearest one above `row`, and one below only if there is none. */
static uint32_t find_nearest(const struct forest *forest, uint64_t digest, uint32_t row)
{
    const uint32_t *rows = forest->by_digest;
    uint32_t low = 0;
    for (uint32_t high = forest->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_row(forest, rows[middle], digest, row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && whole_digest_of(forest, rows[low - 1]) == digest)
        return rows[low - 1];
    return low < forest->count && whole_digest_of(forest, rows[low]) == digest ? rows[low] : row;
}

static bool have_same_system(const struct forest *forest, uint32_t row, uint32_t other_row)
{
    json_t *prompt = attachment_prompt(forest->prompts, row);
    json_t *other = attachment_prompt(forest->prompts, other_row);
    bool same = field_is(other, "system", field_text(prompt, "system"));
    json_decref(prompt);
    json_decref(other);
    return same;
}

/* The longest row that this one extends, or else itself. */
static uint32_t find_parent(const struct forest *forest, uint32_t row, uint32_t text_prefix)
{
    if (text_prefix != row && have_same_system(forest, row, text_prefix))
        return find_nearest(forest, whole_digest_of(forest, text_prefix), row);
    uint32_t parent = row;
    for (uint32_t length = count_messages(forest, row); parent == row && length > 1; length--)
        parent = find_nearest(forest, *digest_of(forest, row, length - 1), row);
    return parent;
}

static uint32_t find_root(const struct forest *forest, uint32_t row)
{
    while (forest->parents[row] != row)
        row = forest->parents[row];
    return row;
}

/* The digest of the row up to its first answer, or NULL if it has none. */
static uint64_t *digest_of_first_exchange(const struct forest *forest, uint32_t row)
{
    uint32_t length = forest->first_exchange[row];
    return length > 0 ? digest_of(forest, row, length) : NULL;
}

/* A row with an edited question extends no other, but has the first exchange of its history. Rows
 * that only share worked examples have that too, so some row must have extended another. */
static void link_branches(const struct forest *forest)
{
    /* The digest of a first exchange -> where the parent of a row that has it is kept. */
    GHashTable *histories = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (uint32_t row = 0; row < forest->count; row++) {
        uint64_t *digest = digest_of_first_exchange(forest, row);
        if (digest && forest->parents[row] != row && !g_hash_table_contains(histories, digest))
            g_hash_table_insert(histories, digest, &forest->parents[row]);
    }
    for (uint32_t row = 0; row < forest->count; row++) {
        const uint64_t *digest = digest_of_first_exchange(forest, row);
        const uint32_t *relative = digest ? g_hash_table_lookup(histories, digest) : NULL;
        if (relative && forest->parents[row] == row)
            forest->parents[row] = find_root(forest, *relative);
    }
    g_hash_table_unref(histories);
}

static void link_rows(struct forest *forest)
{
    index_rows(forest);
    for (uint32_t row = 0; row < forest->count; row++)
        forest->parents[row] = find_parent(forest, row, forest->parents[row]);
    link_branches(forest);
    free_index(forest);
}

/* Sets `is_linked` for each row that is in a history, and counts them. */
static int64_t find_linked_rows(const struct forest *forest, bool *is_linked)
{
    for (uint32_t row = 0; row < forest->count; row++) {
        if (forest->parents[row] == row)
            continue;
        is_linked[row] = true;
        is_linked[forest->parents[row]] = true;
    }
    int64_t count = 0;
    for (uint32_t row = 0; row < forest->count; row++)
        count += is_linked[row];
    return count;
}

static struct attachment *mark_linked_rows(const struct forest *forest, const bool *is_linked)
{
    struct attachment *marked = attachment_new(ATTACHMENT_PROMPTS);
    for (uint32_t row = 0; row < forest->count; row++) {
        if (!is_linked[row]) {
            attachment_copy_prompt(marked, forest->prompts, row);
            continue;
        }
        json_t *prompt = attachment_prompt(forest->prompts, row);
        field_set_integer(prompt, "history", find_root(forest, row));
        attachment_add_prompt(marked, prompt);
        json_decref(prompt);
    }
    return marked;
}

int64_t history_links_add(struct attachment **prompts)
{
    struct forest forest = {.prompts = *prompts,
                            .count = (uint32_t)attachment_prompt_count(*prompts)};
    find_text_prefixes(&forest);
    if (forest.may_have_history)
        link_rows(&forest);
    bool *is_linked = memory_new(forest.count, sizeof *is_linked);
    int64_t linked = find_linked_rows(&forest, is_linked);
    if (linked > 0) {
        struct attachment *marked = mark_linked_rows(&forest, is_linked);
        attachment_release(*prompts);
        *prompts = marked;
    }
    free(is_linked);
    free(forest.parents);
    return linked;
}
