#include "common/wire/message.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/wire/msgpack_packing.h"

enum {
    TLS_HANDSHAKE_START = 0x1603
};

static const char NOT_OUR_PROTOCOL[] = "it is not speaking ttfleet's protocol";

void message_encode(struct buffer *out, json_t *fields, struct span payload)
{
    uint32_t length = 0;
    size_t length_at = out->length;
    buffer_append(out, &length, sizeof length);
    msgpack_packer packer;
    packing_begin(&packer, out);
    packing_put_json(&packer, fields);
    buffer_append(out, payload.data, payload.length);
    length = htonl((uint32_t)(out->length - length_at - sizeof length));
    memcpy(out->data + length_at, &length, sizeof length);
}

static bool decode(struct span frame, struct message *message)
{
    msgpack_unpacked value;
    msgpack_unpacked_init(&value);
    bool is_map = packing_take(&frame, &value) && value.data.type == MSGPACK_OBJECT_MAP;
    if (is_map)
        *message = (struct message){.fields = packing_to_json(&value.data), .payload = frame};
    msgpack_unpacked_destroy(&value);
    return is_map;
}

enum frame_result message_take(struct span *bytes, size_t limit_bytes, struct message *message,
                               struct error *error)
{
    uint32_t length = 0;
    if (bytes->length < sizeof length)
        return FRAME_INCOMPLETE;
    memcpy(&length, bytes->data, sizeof length);
    length = ntohl(length);
    if (length >> 16 == TLS_HANDSHAKE_START) {
        error_set(error, "it speaks TLS and this end does not; "
                         "agents with an invite need a coordinator started with --fleet");
        return FRAME_BAD;
    }
    if (length > limit_bytes) {
        error_set(error, "%s: a frame of %u bytes, over the limit of %zu", NOT_OUR_PROTOCOL, length,
                  limit_bytes);
        return FRAME_BAD;
    }
    if (bytes->length - sizeof length < length)
        return FRAME_INCOMPLETE;
    if (!decode((struct span){bytes->data + sizeof length, length}, message)) {
        error_set(error, "%s: a frame that is not a msgpack map", NOT_OUR_PROTOCOL);
        return FRAME_BAD;
    }
    *bytes = span_after(*bytes, sizeof length + length);
    return FRAME_TAKEN;
}
