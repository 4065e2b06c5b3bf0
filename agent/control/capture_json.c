#include "agent/control/capture_json.h"

#include <string.h>

#include "agent/control/secret_masking.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/plan/target_keys.h"

enum {
    SHORTEST_BASE64_BYTES = 256
};

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static void append_both_ends(struct buffer *out, const struct excerpt *excerpt,
                             const json_t *secrets)
{
    struct buffer tail = {0};
    size_t cut_bytes = excerpt_cut_bytes(excerpt);
    cut_bytes += secrets_append_masked(out, buffer_span(&excerpt->head), secrets, CUT_AT_END);
    cut_bytes += secrets_append_masked(&tail, excerpt_tail(excerpt), secrets, CUT_AT_START);
    buffer_format(out, "[... %s bytes left out ...]", label_count((double)cut_bytes).text);
    buffer_append(out, tail.data, tail.length);
    buffer_fini(&tail);
}

static void append_all(struct buffer *out, const struct excerpt *excerpt, const json_t *secrets)
{
    struct buffer text = {0};
    struct span tail = excerpt_tail(excerpt);
    buffer_append(&text, excerpt->head.data, excerpt->head.length);
    buffer_append(&text, tail.data, tail.length);
    secrets_append_masked(out, buffer_span(&text), secrets,
                          excerpt->has_unread_rest ? CUT_AT_END : CUT_NOWHERE);
    if (excerpt->has_unread_rest)
        buffer_append_text(out, "[... the rest left out ...]");
    buffer_fini(&text);
}

/* A long run of one letter is more likely a test of the server than a file. */
static bool looks_like_base64(const char *run, size_t length)
{
    return length >= SHORTEST_BASE64_BYTES && strcspn(run, CAPITALS) < length &&
           strcspn(run, SMALL_LETTERS) < length && strcspn(run, DIGITS) < length;
}

/* For text without a NUL. False if there was none to leave out. */
static bool leave_out_base64(struct buffer *text)
{
    struct buffer kept = {0};
    for (const char *rest = buffer_text(text); *rest;) {
        size_t length = strspn(rest, CAPITALS SMALL_LETTERS DIGITS "+/=");
        if (length == 0)
            length = 1;
        if (looks_like_base64(rest, length))
            buffer_format(&kept, "[%s bytes of base64]", label_count((double)length).text);
        else
            buffer_append(&kept, rest, length);
        rest += length;
    }
    bool is_shorter = kept.length < text->length;
    buffer_fini(text);
    *text = kept;
    return is_shorter;
}

/* A NUL would end the text for every reader, so it is treated as any byte that is not UTF-8. */
static json_t *valid_string(struct buffer *text)
{
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i] == '\0')
            text->data[i] = '\xff';
    }
    struct buffer valid = {0};
    text_append_valid(&valid, buffer_span(text));
    json_t *string = json_string(buffer_text(&valid));
    buffer_fini(&valid);
    return string;
}

static json_t *parts_to_json(const struct capture *capture)
{
    json_t *parts = json_object();
    json_t *cut = json_array();
    for (enum capture_part part = PART_PROMPT; part < CAPTURE_PART_COUNT; part++) {
        const struct excerpt *excerpt = &capture->parts[part];
        if (excerpt->total_bytes == 0)
            continue;
        struct buffer text = {0};
        if (excerpt_cut_bytes(excerpt) > 0)
            append_both_ends(&text, excerpt, target_all_secrets(capture->target));
        else
            append_all(&text, excerpt, target_all_secrets(capture->target));
        bool had_base64 = part == PART_PROMPT && leave_out_base64(&text);
        if (had_base64 || excerpt_cut_bytes(excerpt) > 0 || excerpt->has_unread_rest)
            json_array_append_new(cut, json_string(CAPTURE_PARTS[part].key));
        json_object_set_new(parts, CAPTURE_PARTS[part].key, valid_string(&text));
        buffer_fini(&text);
    }
    json_object_set_new(parts, CAPTURE_KEY_CUT, cut);
    return parts;
}

json_t *capture_to_json(const struct capture *capture)
{
    json_t *entry = json_object();
    field_set_text(entry, "request_id", capture->request_id);
    field_set_text(entry, "target", capture->target->name);
    json_object_set_new(entry, "capture",
                        capture->is_withdrawal ? json_null() : parts_to_json(capture));
    return entry;
}
