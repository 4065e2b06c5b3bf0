#include "agent/llm/tool_calls.h"

#include <stdlib.h>
#include <string.h>

#include "agent/stream/json_strict.h"
#include "common/json_writer.h"
#include "common/memory.h"
#include "common/text.h"

void tool_calls_fini(struct tool_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        buffer_fini(&calls->items[i].id);
        buffer_fini(&calls->items[i].name);
        buffer_fini(&calls->items[i].arguments);
        buffer_fini(&calls->items[i].signature);
    }
    free(calls->items);
    buffer_fini(&calls->reasoning);
}

void tool_calls_add_reasoning(struct tool_calls *calls, struct span piece)
{
    if (piece.length > 0 && calls->reasoning.length < MAX_CALL_REASONING_BYTES)
        buffer_append(&calls->reasoning, piece.data, piece.length);
}

static bool holds(const struct buffer *kept, struct span text)
{
    return kept->length == text.length && memcmp(buffer_text(kept), text.data, text.length) == 0;
}

/* With no index, the last call of all. */
static struct tool_call *last_call_with(const struct tool_calls *calls, const struct node *index)
{
    for (size_t i = calls->count; i-- > 0;) {
        if (!node_is(index, NODE_NUMBER) || calls->items[i].index == (int64_t)node_amount(index))
            return &calls->items[i];
    }
    return NULL;
}

static struct tool_call *last_call_with_id(const struct tool_calls *calls, struct span id)
{
    for (size_t i = calls->count; id.length > 0 && i-- > 0;) {
        if (holds(&calls->items[i].id, id))
            return &calls->items[i];
    }
    return NULL;
}

/* Some servers give every call the same index, and some repeat the id and name in every piece. */
static bool opens_another(const struct tool_call *call, struct scanner *scanner,
                          const struct call_piece *piece)
{
    if (!node_has_text(piece->name) || call->name.length == 0)
        return false;
    if (node_has_text(piece->id) && call->id.length > 0)
        return !holds(&call->id, scanner_text(scanner, piece->id));
    struct span before = buffer_span(&call->arguments);
    if (before.length == 0)
        return false;
    if (!holds(&call->name, scanner_text(scanner, piece->name)))
        return true;
    bool opens_object = node_is(piece->arguments, NODE_OBJECT) ||
                        (node_has_text(piece->arguments) && piece->arguments->text.data[0] == '{');
    return opens_object && before.data[before.length - 1] == '}';
}

/* NULL if there is no room. */
static struct tool_call *open_call(struct tool_calls *calls, const struct node *index)
{
    if (calls->count == MAX_TOOL_CALLS) {
        calls->is_incomplete = true;
        return NULL;
    }
    calls->items =
        memory_grow(calls->items, &calls->capacity, calls->count + 1, sizeof *calls->items);
    struct tool_call *call = &calls->items[calls->count++];
    *call = (struct tool_call){.index = (int64_t)node_amount(index)};
    return call;
}

static struct tool_call *call_for(struct tool_calls *calls, struct scanner *scanner,
                                  const struct call_piece *piece)
{
    if (piece->kind == CALL_OPENS)
        return open_call(calls, piece->index);
    struct tool_call *call = NULL;
    if (!node_is(piece->index, NODE_NUMBER))
        call = last_call_with_id(calls, scanner_text(scanner, piece->id));
    if (!call)
        call = last_call_with(calls, piece->index);
    if (piece->kind == CALL_CONTINUES || (call && !opens_another(call, scanner, piece)))
        return call;
    bool is_empty = !node_has_text(piece->id) && !node_has_text(piece->name) &&
                    !node_is_truthy(piece->arguments);
    return is_empty ? NULL : open_call(calls, piece->index);
}

static void keep(struct tool_calls *calls, struct buffer *kept, struct span text)
{
    calls->is_incomplete |= calls->bytes + text.length > MAX_TOOL_CALL_BYTES;
    if (calls->is_incomplete || text.length == 0)
        return;
    calls->bytes += text.length;
    buffer_append(kept, text.data, text.length);
}

/* Anthropic opens a call with an empty object, and then streams the real one. */
static void keep_arguments(struct tool_calls *calls, struct tool_call *call,
                           struct scanner *scanner, const struct node *arguments)
{
    bool is_whole = node_is(arguments, NODE_OBJECT) || node_is(arguments, NODE_ARRAY);
    if (!is_whole && !node_has_text(arguments))
        return;
    if (is_whole || call->has_whole_arguments)
        buffer_clear(&call->arguments);
    call->has_whole_arguments = is_whole;
    keep(calls, &call->arguments, is_whole ? arguments->text : scanner_text(scanner, arguments));
}

void tool_calls_add(struct tool_calls *calls, struct scanner *scanner,
                    const struct call_piece *piece)
{
    struct tool_call *call = calls->is_incomplete ? NULL : call_for(calls, scanner, piece);
    if (!call)
        return;
    if (call->id.length == 0)
        keep(calls, &call->id, scanner_text(scanner, piece->id));
    if (call->signature.length == 0)
        keep(calls, &call->signature, scanner_text(scanner, piece->signature));
    struct span name = scanner_text(scanner, piece->name);
    if (!holds(&call->name, name))
        keep(calls, &call->name, name);
    keep_arguments(calls, call, scanner, piece->arguments);
}

bool tool_calls_are_json(const struct tool_calls *calls, struct scanner *scanner)
{
    for (size_t i = 0; i < calls->count; i++) {
        struct span arguments = buffer_span(&calls->items[i].arguments);
        if (arguments.length > 0 && !scanner_scan_strictly(scanner, arguments))
            return false;
    }
    return true;
}

static void write_string(struct buffer *out, struct span text)
{
    struct buffer valid = {0};
    text_append_valid(&valid, text);
    buffer_append_byte(out, '"');
    json_writer_encode(out, buffer_span(&valid));
    buffer_append_byte(out, '"');
    buffer_fini(&valid);
}

static void write_id(struct buffer *out, const struct tool_call *call, const char *request_id,
                     size_t position)
{
    struct buffer made_up = {0};
    if (call->id.length == 0)
        buffer_format(&made_up, "call_%s_%zu", request_id, position);
    write_string(out, buffer_span(call->id.length > 0 ? &call->id : &made_up));
    buffer_fini(&made_up);
}

/* Servers parse the arguments in a history, and refuse the request if they cannot. */
static struct span sound_arguments(const struct tool_call *call, struct scanner *scanner)
{
    struct span arguments = buffer_span(&call->arguments);
    bool is_object = node_is(scanner_scan_strictly(scanner, arguments), NODE_OBJECT);
    return is_object ? arguments : span_of("{}");
}

/* Where Gemini's own chat endpoint has it. */
static void write_signature(struct buffer *out, const struct tool_call *call)
{
    if (call->signature.length == 0)
        return;
    buffer_append_text(out, ",\"extra_content\":{\"google\":{\"thought_signature\":");
    write_string(out, buffer_span(&call->signature));
    buffer_append_text(out, "}}");
}

static void write_reasoning(struct buffer *out, const struct tool_calls *calls)
{
    if (calls->reasoning.length == 0)
        return;
    buffer_append_text(out, ",\"reasoning_content\":");
    write_string(out, buffer_span(&calls->reasoning));
}

void tool_calls_write(const struct tool_calls *calls, struct scanner *scanner,
                      const char *request_id, struct buffer *out)
{
    size_t written = 0;
    for (size_t i = 0; i < calls->count; i++) {
        const struct tool_call *call = &calls->items[i];
        if (call->name.length == 0)
            continue;
        buffer_append_byte(out, written++ == 0 ? '[' : ',');
        buffer_append_text(out, "{\"id\":");
        write_id(out, call, request_id, i);
        buffer_append_text(out, ",\"type\":\"function\",\"function\":{\"name\":");
        write_string(out, buffer_span(&call->name));
        buffer_append_text(out, ",\"arguments\":");
        write_string(out, sound_arguments(call, scanner));
        buffer_append_byte(out, '}');
        write_signature(out, call);
        if (written == 1)
            write_reasoning(out, calls);
        buffer_append_byte(out, '}');
    }
    if (written > 0)
        buffer_append_byte(out, ']');
}
