#include "common/wire/msgpack_packing.h"

#include <string.h>

static int write_to_buffer(void *buffer, const char *bytes, size_t length)
{
    buffer_append(buffer, bytes, length);
    return 0;
}

void packing_begin(msgpack_packer *packer, struct buffer *out)
{
    msgpack_packer_init(packer, out, write_to_buffer);
}

void packing_put_text(msgpack_packer *packer, const char *text)
{
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

void packing_put_bytes(msgpack_packer *packer, struct span bytes)
{
    msgpack_pack_bin_with_body(packer, bytes.data, bytes.length);
}

void packing_put_json(msgpack_packer *packer, json_t *value)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        msgpack_pack_map(packer, json_object_size(value));
        json_object_foreach (value, key, member) {
            packing_put_text(packer, key);
            packing_put_json(packer, member);
        }
        break;
    case JSON_ARRAY:
        msgpack_pack_array(packer, json_array_size(value));
        json_array_foreach (value, index, member)
            packing_put_json(packer, member);
        break;
    case JSON_STRING:
        msgpack_pack_str_with_body(packer, json_string_value(value), json_string_length(value));
        break;
    case JSON_INTEGER:
        msgpack_pack_int64(packer, json_integer_value(value));
        break;
    case JSON_REAL:
        msgpack_pack_double(packer, json_real_value(value));
        break;
    case JSON_TRUE:
        msgpack_pack_true(packer);
        break;
    case JSON_FALSE:
        msgpack_pack_false(packer);
        break;
    case JSON_NULL:
        msgpack_pack_nil(packer);
        break;
    }
}

/* What follows a type byte: a big-endian size, then bytes or further values. */
struct layout {
    unsigned size_bytes;
    unsigned fixed_bytes;
    unsigned values_per_unit; /* 0 when the size counts bytes */
    uint64_t size;            /* where the type byte itself holds it */
};

static struct layout layout_of(unsigned char type)
{
    static const struct layout from_0xc4[] = {
        {1, 0, 0, 0}, {2, 0, 0, 0}, {4, 0, 0, 0},                              /* bin */
        {1, 1, 0, 0}, {2, 1, 0, 0}, {4, 1, 0, 0},                              /* ext */
        {0, 4, 0, 0}, {0, 8, 0, 0},                                            /* float */
        {0, 1, 0, 0}, {0, 2, 0, 0}, {0, 4, 0, 0}, {0, 8, 0, 0},                /* uint */
        {0, 1, 0, 0}, {0, 2, 0, 0}, {0, 4, 0, 0}, {0, 8, 0, 0},                /* int */
        {0, 2, 0, 0}, {0, 3, 0, 0}, {0, 5, 0, 0}, {0, 9, 0, 0}, {0, 17, 0, 0}, /* fixext */
        {1, 0, 0, 0}, {2, 0, 0, 0}, {4, 0, 0, 0},                              /* str */
        {2, 0, 1, 0}, {4, 0, 1, 0},                                            /* array */
        {2, 0, 2, 0}, {4, 0, 2, 0},                                            /* map */
    };
    if (type >= 0x80 && type <= 0x9f)
        return (struct layout){.values_per_unit = type < 0x90 ? 2 : 1, .size = type & 0x0f};
    if (type >= 0xa0 && type <= 0xbf)
        return (struct layout){.size = type & 0x1f};
    if (type >= 0xc4 && type <= 0xdf)
        return from_0xc4[type - 0xc4];
    return (struct layout){0};
}

/* msgpack-c allocates the size that an array or map declares before it reads the items, so five
 * bytes could ask for 100 GB. This checks first that every declared item is really there. */
static bool holds_a_whole_value(struct span bytes)
{
    for (uint64_t values_left = 1; values_left > 0; values_left--) {
        if (values_left > bytes.length)
            return false;
        struct layout layout = layout_of((unsigned char)bytes.data[0]);
        if (layout.size_bytes >= bytes.length)
            return false;
        for (unsigned i = 1; i <= layout.size_bytes; i++)
            layout.size = layout.size << 8 | (unsigned char)bytes.data[i];
        uint64_t skipped = 1 + layout.size_bytes + layout.fixed_bytes;
        skipped += layout.values_per_unit ? 0 : layout.size;
        if (skipped > bytes.length)
            return false;
        bytes = span_after(bytes, skipped);
        values_left += layout.size * layout.values_per_unit;
    }
    return true;
}

bool packing_take(struct span *bytes, msgpack_unpacked *value)
{
    size_t used = 0;
    if (!holds_a_whole_value(*bytes) ||
        msgpack_unpack_next(value, bytes->data, bytes->length, &used) != MSGPACK_UNPACK_SUCCESS)
        return false;
    *bytes = span_after(*bytes, used);
    return true;
}

static json_t *map_to_json(const msgpack_object_map *map)
{
    json_t *object = json_object();
    for (size_t i = 0; i < map->size; i++) {
        const msgpack_object *key = &map->ptr[i].key;
        if (key->type == MSGPACK_OBJECT_STR)
            json_object_setn_new(object, key->via.str.ptr, key->via.str.size,
                                 packing_to_json(&map->ptr[i].val));
    }
    return object;
}

static json_t *array_to_json(const msgpack_object_array *items)
{
    json_t *array = json_array();
    for (size_t i = 0; i < items->size; i++)
        json_array_append_new(array, packing_to_json(&items->ptr[i]));
    return array;
}

static json_t *convert(const msgpack_object *value)
{
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        return map_to_json(&value->via.map);
    case MSGPACK_OBJECT_ARRAY:
        return array_to_json(&value->via.array);
    case MSGPACK_OBJECT_STR:
        return json_stringn(value->via.str.size ? value->via.str.ptr : "", value->via.str.size);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return json_real(value->via.f64);
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    default:
        return NULL;
    }
}

json_t *packing_to_json(const msgpack_object *value)
{
    json_t *converted = convert(value);
    return converted ? converted : json_null();
}
