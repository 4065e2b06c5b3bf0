#include "agent/stream/framing.h"

#include <string.h>

#include "common/text.h"

static bool emit_data(struct framing *framing, struct event *event)
{
    if (!framing->has_data && !framing->is_error)
        return false;
    *event = (struct event){.kind = framing->is_error ? EVENT_ERROR : EVENT_DATA,
                            .data = buffer_span(&framing->data)};
    framing->has_data = false;
    framing->is_error = false;
    framing->data_was_emitted = true;
    return true;
}

static void add_data(struct framing *framing, struct span value)
{
    if (framing->has_data)
        buffer_append_byte(&framing->data, '\n');
    buffer_append(&framing->data, value.data, value.length);
    framing->has_data = true;
}

static bool read_field(struct framing *framing, struct span line, struct event *event)
{
    const char *colon = memchr(line.data, ':', line.length);
    struct span name = {line.data, colon ? (size_t)(colon - line.data) : line.length};
    struct span value = span_after(line, name.length + (colon != NULL));
    if (value.length > 0 && value.data[0] == ' ')
        value = span_after(value, 1);

    if (span_equals(name, "data")) {
        add_data(framing, value);
    } else if (span_equals(name, "event")) {
        framing->is_error = span_equals(span_trimmed(value), "error");
    } else if (span_equals(name, "error") || (name.length == 0 && framing->is_error)) {
        /* Some servers put the message of an error event in a comment. */
        framing->is_error = true;
        add_data(framing, value);
    } else if (name.length > 0 && !span_equals(name, "id") && !span_equals(name, "retry")) {
        *event = (struct event){.kind = EVENT_UNFRAMED, .data = line};
        return true;
    }
    return false;
}

static bool continue_line(struct framing *framing, struct span *bytes, struct event *event)
{
    const char *feed = memchr(bytes->data, '\n', bytes->length);
    size_t length = feed ? (size_t)(feed - bytes->data) : bytes->length;
    const char *carriage_return = memchr(bytes->data, '\r', length);
    if (carriage_return)
        length = (size_t)(carriage_return - bytes->data);
    bool ends = length < bytes->length;
    struct span line = {bytes->data, length};
    *bytes = span_after(*bytes, length + ends);
    if (!ends || framing->line.length > 0) {
        buffer_append(&framing->line, line.data, line.length);
        line = buffer_span(&framing->line);
    }
    if (!ends)
        return false;
    framing->after_carriage_return = carriage_return != NULL;
    framing->state = FRAMING_LINE_START;
    return read_field(framing, line, event);
}

static void follow_nesting(struct framing *framing, char byte)
{
    if (framing->after_backslash)
        framing->after_backslash = false;
    else if (byte == '"')
        framing->in_string = !framing->in_string;
    else if (framing->in_string)
        framing->after_backslash = byte == '\\';
    else
        framing->depth += (byte == '{') - (byte == '}');
}

static bool continue_object(struct framing *framing, struct span *bytes, struct event *event)
{
    size_t length = 0;
    do {
        follow_nesting(framing, bytes->data[length++]);
    } while (framing->depth > 0 && length < bytes->length);
    buffer_append(&framing->line, bytes->data, length);
    *bytes = span_after(*bytes, length);
    if (framing->depth > 0)
        return false;
    framing->state = FRAMING_LINE_START;
    *event = (struct event){.kind = EVENT_DATA, .data = buffer_span(&framing->line)};
    return true;
}

/* Indentation, and the punctuation of a JSON array of events. */
static bool is_filler(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '[' || byte == ',' || byte == ']';
}

static bool begin_line(struct framing *framing, struct span *bytes, struct event *event)
{
    char byte = bytes->data[0];
    bool completes_line_end = byte == '\n' && framing->after_carriage_return;
    framing->after_carriage_return = byte == '\r';
    if (byte == '\n' || byte == '\r' || is_filler(byte)) {
        *bytes = span_after(*bytes, 1);
        return !is_filler(byte) && !completes_line_end && emit_data(framing, event);
    }
    buffer_clear(&framing->line);
    framing->state = byte == '{' ? FRAMING_IN_OBJECT : FRAMING_IN_LINE;
    return false;
}

static bool begin_body(struct framing *framing, struct span *bytes, struct event *event)
{
    static const char skipped[] = BYTE_ORDER_MARK " \t\r\n";
    if (memchr(skipped, bytes->data[0], sizeof skipped - 1)) {
        *bytes = span_after(*bytes, 1);
        return false;
    }
    if (bytes->data[0] != '<') {
        /* An AWS message opens with its length, whose first byte is zero below 16 MiB. */
        framing->state = bytes->data[0] == '\0' ? FRAMING_AWS_MESSAGES : FRAMING_LINE_START;
        return false;
    }
    /* A web page may hold lines that look like events. */
    framing->state = FRAMING_DISCARDING;
    *event = (struct event){.kind = EVENT_UNFRAMED, .data = span_of("a web page")};
    return true;
}

static bool step(struct framing *framing, struct span *bytes, struct event *event)
{
    switch (framing->state) {
    case FRAMING_BODY_START:
        return begin_body(framing, bytes, event);
    case FRAMING_LINE_START:
        return begin_line(framing, bytes, event);
    case FRAMING_IN_LINE:
        return continue_line(framing, bytes, event);
    case FRAMING_IN_OBJECT:
        return continue_object(framing, bytes, event);
    case FRAMING_AWS_MESSAGES:
        return aws_event_stream_take(&framing->aws, bytes, event);
    case FRAMING_DISCARDING:
        break;
    }
    *bytes = span_after(*bytes, bytes->length);
    return false;
}

static void clear_emitted_data(struct framing *framing)
{
    if (framing->data_was_emitted)
        buffer_clear(&framing->data);
    framing->data_was_emitted = false;
}

bool framing_take(struct framing *framing, struct span *bytes, struct event *event)
{
    clear_emitted_data(framing);
    while (bytes->length > 0) {
        if (step(framing, bytes, event))
            return true;
        if (framing->line.length > MAX_EVENT_BYTES || framing->data.length > MAX_EVENT_BYTES) {
            framing_fini(framing);
            *framing = (struct framing){.state = FRAMING_DISCARDING};
            *event = (struct event){.kind = EVENT_UNREADABLE, .data = span_of(OVERSIZED_EVENT)};
            return true;
        }
    }
    return false;
}

bool framing_take_last(struct framing *framing, struct event *event)
{
    clear_emitted_data(framing);
    if (framing->state == FRAMING_IN_LINE) {
        framing->state = FRAMING_LINE_START;
        if (read_field(framing, buffer_span(&framing->line), event))
            return true;
    }
    return emit_data(framing, event);
}

void framing_fini(struct framing *framing)
{
    buffer_fini(&framing->line);
    buffer_fini(&framing->data);
    aws_event_stream_fini(&framing->aws);
}
