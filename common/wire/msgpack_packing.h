/* common/wire/msgpack_packing.h: writes msgpack into buffers, and reads it safely from untrusted
 * bytes. */
#pragma once

#include <jansson.h>
#include <msgpack.h>

#include "common/buffer.h"

void packing_begin(msgpack_packer *packer, struct buffer *out);
void packing_put_text(msgpack_packer *packer, const char *text);
void packing_put_bytes(msgpack_packer *packer, struct span bytes);
void packing_put_json(msgpack_packer *packer, json_t *value);

/* Takes one value off the front; its strings point into the bytes. Memory stays in proportion to
 * the input, whatever sizes the input claims. */
bool packing_take(struct span *bytes, msgpack_unpacked *value);

/* What JSON cannot hold becomes null. */
json_t *packing_to_json(const msgpack_object *value);
