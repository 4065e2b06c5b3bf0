#include "common/plan/attachment.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    /* Shorter lines are parsed in some tens of microseconds. */
    LONG_LINE_BYTES = 2048
};

/* What stands around the text of most prompts. It is often longer than the text. */
static const char USUAL_START[] = "{\"turns\":[[{\"role\":\"user\",\"content\":\"";
static const char USUAL_END[] = "\"}]]}\n";

/* A prompt's line on the wire, of which only the middle is stored. */
struct line {
    struct span start; /* USUAL_START, or empty */
    struct span middle;
    struct span end; /* USUAL_END, or empty */
};

struct entry {
    uint32_t offset; /* of its line's middle, in the attachment's bytes */
    uint16_t turns;
    bool has_usual_start;
    bool has_usual_end;
};

/* A long prompt that was received. Its entry has no bytes. */
struct parsed_prompt {
    size_t index;
    json_t *value;
};

struct attachment {
    atomic_size_t users;
    enum attachment_kind kind;
    size_t wire_bytes;
    uint32_t checksum;
    struct buffer bytes;

    struct entry *entries;
    size_t count;
    size_t capacity;

    struct parsed_prompt *parsed; /* in the order of their indices */
    size_t parsed_count;
    size_t parsed_capacity;

    struct buffer partial_line; /* received, and not yet ended */
};

struct attachment *attachment_new(enum attachment_kind kind)
{
    struct attachment *attachment = memory_new(1, sizeof *attachment);
    atomic_init(&attachment->users, 1);
    attachment->kind = kind;
    return attachment;
}

static void count_wire_bytes(struct attachment *attachment, struct span bytes)
{
    attachment->wire_bytes += bytes.length;
    attachment->checksum =
        (uint32_t)crc32_z(attachment->checksum, (const unsigned char *)bytes.data, bytes.length);
}

struct attachment *attachment_of_trace(struct buffer *packed)
{
    struct attachment *attachment = attachment_new(ATTACHMENT_TRACE);
    count_wire_bytes(attachment, buffer_span(packed));
    attachment->bytes = *packed;
    *packed = (struct buffer){0};
    return attachment;
}

struct attachment *attachment_share(struct attachment *attachment)
{
    if (attachment)
        atomic_fetch_add(&attachment->users, 1);
    return attachment;
}

void attachment_release(struct attachment *attachment)
{
    if (!attachment || atomic_fetch_sub(&attachment->users, 1) > 1)
        return;
    for (size_t i = 0; i < attachment->parsed_count; i++)
        json_decref(attachment->parsed[i].value);
    free(attachment->parsed);
    free(attachment->entries);
    buffer_fini(&attachment->bytes);
    buffer_fini(&attachment->partial_line);
    free(attachment);
}

static struct line split_line(struct span text)
{
    struct span start = span_of(USUAL_START);
    struct span end = span_of(USUAL_END);
    if (text.length < start.length || memcmp(text.data, start.data, start.length) != 0)
        start.length = 0;
    text = span_after(text, start.length);
    if (text.length < end.length ||
        !span_equals(span_after(text, text.length - end.length), USUAL_END))
        end.length = 0;
    text.length -= end.length;
    return (struct line){start, text, end};
}

static struct line line_at(const struct attachment *attachment, size_t index)
{
    const struct entry *entry = &attachment->entries[index];
    size_t next_offset = index + 1 < attachment->count ? entry[1].offset : attachment->bytes.length;
    return (struct line){
        .start = span_of(entry->has_usual_start ? USUAL_START : ""),
        .middle = {buffer_text(&attachment->bytes) + entry->offset, next_offset - entry->offset},
        .end = span_of(entry->has_usual_end ? USUAL_END : ""),
    };
}

static void add_entry(struct attachment *attachment, struct line line, size_t turns)
{
    attachment->entries = memory_grow(attachment->entries, &attachment->capacity,
                                      attachment->count + 1, sizeof *attachment->entries);
    attachment->entries[attachment->count++] = (struct entry){
        .offset = (uint32_t)attachment->bytes.length,
        .turns = (uint16_t)least((int64_t)turns, UINT16_MAX),
        .has_usual_start = line.start.length > 0,
        .has_usual_end = line.end.length > 0,
    };
    buffer_append(&attachment->bytes, line.middle.data, line.middle.length);
}

static void add_line_to_send(struct attachment *attachment, struct line line, size_t turns)
{
    count_wire_bytes(attachment, line.start);
    count_wire_bytes(attachment, line.middle);
    count_wire_bytes(attachment, line.end);
    add_entry(attachment, line, turns);
}

static size_t count_turns(const json_t *prompt)
{
    return json_array_size(json_object_get(prompt, "turns"));
}

void attachment_add_prompt(struct attachment *attachment, const json_t *prompt)
{
    struct buffer text = {0};
    buffer_append_json(&text, prompt);
    buffer_append_byte(&text, '\n');
    add_line_to_send(attachment, split_line(buffer_span(&text)), count_turns(prompt));
    buffer_fini(&text);
}

void attachment_copy_prompt(struct attachment *attachment, const struct attachment *source,
                            size_t index)
{
    add_line_to_send(attachment, line_at(source, index), source->entries[index].turns);
}

size_t attachment_prompt_count(const struct attachment *attachment)
{
    return attachment ? attachment->count : 0;
}

size_t attachment_turn_count(const struct attachment *attachment, size_t index)
{
    return attachment->entries[index].turns;
}

/* Whether the line is valid JSON, and its middle is the prompt's text just as it stands. */
static bool is_plain(struct line line)
{
    if (line.start.length == 0 || line.end.length == 0)
        return false;
    for (struct span rest = line.middle; rest.length > 0;) {
        uint32_t character = 0;
        size_t length = text_decode_character(rest, &character);
        if (length == 0 || character < ' ' || character == '"' || character == '\\')
            return false;
        rest = span_after(rest, length);
    }
    return true;
}

static json_t *parse_line(struct line line)
{
    if (is_plain(line))
        return json_pack("{s[[{ss ss%}]]}", "turns", "role", "user", "content", line.middle.data,
                         line.middle.length);
    struct buffer text = {0};
    buffer_append(&text, line.start.data, line.start.length);
    buffer_append(&text, line.middle.data, line.middle.length);
    buffer_append(&text, line.end.data, line.end.length);
    json_t *prompt = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
    buffer_fini(&text);
    return prompt;
}

static int compare_indices(const void *left, const void *right)
{
    size_t first = ((const struct parsed_prompt *)left)->index;
    size_t second = ((const struct parsed_prompt *)right)->index;
    return (first > second) - (first < second);
}

static json_t *find_parsed(const struct attachment *attachment, size_t index)
{
    if (attachment->parsed_count == 0)
        return NULL;
    struct parsed_prompt wanted = {.index = index};
    const struct parsed_prompt *found = bsearch(
        &wanted, attachment->parsed, attachment->parsed_count, sizeof wanted, compare_indices);
    return found ? found->value : NULL;
}

json_t *attachment_prompt(const struct attachment *attachment, size_t index)
{
    json_t *parsed = find_parsed(attachment, index);
    return parsed ? json_incref(parsed) : parse_line(line_at(attachment, index));
}

struct span attachment_trace(const struct attachment *attachment)
{
    bool is_trace = attachment && attachment->kind == ATTACHMENT_TRACE;
    return is_trace ? buffer_span(&attachment->bytes) : span_of("");
}

size_t attachment_wire_bytes(const struct attachment *attachment)
{
    return attachment ? attachment->wire_bytes : 0;
}

uint32_t attachment_checksum(const struct attachment *attachment)
{
    return attachment ? attachment->checksum : 0;
}

/* Appends what fits of the line's bytes from `*sent` on, and gives whether that was the rest. */
static bool send_from_line(struct line line, size_t *sent, size_t full_length, struct buffer *chunk)
{
    const struct span parts[] = {line.start, line.middle, line.end};
    size_t part_end = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        part_end += parts[i].length;
        if (*sent >= part_end)
            continue;
        size_t left = part_end - *sent;
        size_t length = (size_t)least((int64_t)left, (int64_t)(full_length - chunk->length));
        buffer_append(chunk, parts[i].data + parts[i].length - left, length);
        *sent += length;
        if (length < left)
            return false;
    }
    return true;
}

void attachment_next_chunk(const struct attachment *attachment, struct attachment_cursor *cursor,
                           size_t most_bytes, struct buffer *chunk)
{
    size_t full_length = chunk->length + most_bytes;
    if (attachment_prompt_count(attachment) == 0) {
        struct line trace = {.middle = attachment_trace(attachment)};
        send_from_line(trace, &cursor->bytes, full_length, chunk);
        return;
    }
    while (cursor->prompt < attachment->count &&
           send_from_line(line_at(attachment, cursor->prompt), &cursor->bytes, full_length, chunk))
        *cursor = (struct attachment_cursor){.prompt = cursor->prompt + 1};
}

static void keep_parsed(struct attachment *attachment, json_t *prompt)
{
    attachment->parsed = memory_grow(attachment->parsed, &attachment->parsed_capacity,
                                     attachment->parsed_count + 1, sizeof *attachment->parsed);
    attachment->parsed[attachment->parsed_count++] =
        (struct parsed_prompt){attachment->count, json_incref(prompt)};
    add_entry(attachment, (struct line){0}, count_turns(prompt));
}

static bool receive_line(struct attachment *attachment, struct span text)
{
    struct line line = split_line(text);
    bool is_long = text.length >= LONG_LINE_BYTES;
    if (!is_long && is_plain(line)) {
        add_entry(attachment, line, 1);
        return true;
    }
    json_t *prompt = parse_line(line);
    if (!prompt)
        return false;
    if (is_long)
        keep_parsed(attachment, prompt);
    else
        add_entry(attachment, line, count_turns(prompt));
    json_decref(prompt);
    return true;
}

bool attachment_receive(struct attachment *attachment, struct span chunk, struct error *error)
{
    struct buffer *line = &attachment->partial_line;
    count_wire_bytes(attachment, chunk);
    if (attachment->kind == ATTACHMENT_TRACE) {
        buffer_append(&attachment->bytes, chunk.data, chunk.length);
        return true;
    }
    while (chunk.length > 0) {
        const char *end = memchr(chunk.data, '\n', chunk.length);
        size_t length = end ? (size_t)(end - chunk.data) + 1 : chunk.length;
        buffer_append(line, chunk.data, length);
        chunk = span_after(chunk, length);
        if (!end)
            break;
        if (!receive_line(attachment, buffer_span(line)))
            return FAIL(error, "the plan's prompts are damaged");
        buffer_clear(line);
    }
    return true;
}

bool attachment_is_cut_short(const struct attachment *attachment)
{
    return attachment && attachment->partial_line.length > 0;
}
