#include "coordinator/serve/request_body.h"

enum {
    /* Base64 makes an image a third larger. */
    MAX_UNESCAPED_BYTES = MAX_BUNDLE_BYTES / 3 * 4 + BODY_ALLOWANCE_BYTES,
    ESCAPE_DIGITS = 4,
};

static void count_byte(struct request_body *body, char byte)
{
    if (body->is_after_backslash) {
        body->is_after_backslash = false;
        body->digits_to_come = byte == 'u' ? ESCAPE_DIGITS : 0;
    } else if (body->digits_to_come > 0) {
        body->digits_to_come--;
    } else {
        body->is_after_backslash = byte == '\\';
        body->unescaped_bytes++;
    }
}

static bool is_too_large(const struct request_body *body)
{
    return body->unescaped_bytes > MAX_UNESCAPED_BYTES;
}

bool request_body_add(struct request_body *body, struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        count_byte(body, bytes.data[i]);
    if (is_too_large(body))
        buffer_fini(&body->text);
    else
        buffer_append(&body->text, bytes.data, bytes.length);
    body->received_bytes += bytes.length;
    return body->received_bytes <= MAX_BODY_BYTES;
}

enum http_status request_body_parse(struct request_body *body, struct exchange *exchange)
{
    if (is_too_large(body))
        return request_body_refuse_size(exchange);
    json_error_t problem;
    exchange->body =
        json_loadb(buffer_text(&body->text), body->text.length, JSON_REJECT_DUPLICATES, &problem);
    buffer_fini(&body->text);
    if (!json_is_object(exchange->body))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "the body is not a JSON object; see character %d", problem.position);
    if (!bundle_check_size(json_object_get(exchange->body, "files"), &exchange->error))
        return HTTP_CONTENT_TOO_LARGE;
    return HTTP_OK;
}

enum http_status request_body_refuse_size(struct exchange *exchange)
{
    return DECLINE(exchange, HTTP_CONTENT_TOO_LARGE,
                   "the spec and its files are larger than the limit of %d MiB",
                   MAX_BUNDLE_BYTES >> 20);
}

void request_body_fini(struct request_body *body)
{
    buffer_fini(&body->text);
}
