#include "common/wire/batch.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/wire/msgpack_packing.h"

enum {
    MAX_COLUMNS = 256
};

/* Over 35 years in microseconds; larger values are not measurements. */
static const uint64_t LARGEST_VALUE = UINT64_C(1) << 50;

static void put_value(msgpack_packer *packer, const struct record *record,
                      const struct record_field *field)
{
    if (field->kind == FIELD_HISTOGRAM)
        packing_put_bytes(packer, buffer_span(&record->gaps));
    else if (field->kind == FIELD_TEXT)
        packing_put_text(packer, record_text(record, field));
    else if (record_number(record, field) == UNKNOWN)
        msgpack_pack_nil(packer);
    else
        msgpack_pack_int64(packer, record_number(record, field));
}

void batch_encode(struct buffer *out, json_t *notes, const struct record *records, size_t count)
{
    msgpack_packer packer;
    packing_begin(&packer, out);
    packing_put_json(&packer, notes);
    size_t column_count = count ? RECORD_FIELD_COUNT : 0;
    msgpack_pack_array(&packer, column_count);
    for (size_t column = 0; column < column_count; column++)
        packing_put_text(&packer, RECORD_FIELDS[column].column);
    for (size_t i = 0; i < count; i++) {
        msgpack_pack_array(&packer, column_count);
        for (size_t column = 0; column < column_count; column++)
            put_value(&packer, &records[i], &RECORD_FIELDS[column]);
    }
}

static const struct record_field *field_named(const msgpack_object *name)
{
    if (name->type != MSGPACK_OBJECT_STR)
        return NULL;
    struct span column = {name->via.str.ptr, name->via.str.size};
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        if (span_equals(column, RECORD_FIELDS[i].column))
            return &RECORD_FIELDS[i];
    }
    return NULL;
}

static void read_value(struct record *record, const struct record_field *field,
                       const msgpack_object *value)
{
    if (field->kind == FIELD_HISTOGRAM) {
        if (value->type == MSGPACK_OBJECT_BIN)
            buffer_append(&record->gaps, value->via.bin.ptr, value->via.bin.size);
    } else if (field->kind == FIELD_TEXT) {
        char text[sizeof record->error];
        if (value->type == MSGPACK_OBJECT_STR && value->via.str.size > 0) {
            snprintf(text, sizeof text, "%.*s", (int)value->via.str.size, value->via.str.ptr);
            record_set_text(record, field, text);
        }
    } else if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 < LARGEST_VALUE) {
        record_set_number(record, field, value->via.i64);
    }
}

static bool take_array(struct span *body, msgpack_unpacked *value)
{
    return packing_take(body, value) && value->data.type == MSGPACK_OBJECT_ARRAY &&
           value->data.via.array.size <= MAX_COLUMNS;
}

static bool read_records(struct record_list *records, struct span body, msgpack_unpacked *value)
{
    const struct record_field *columns[MAX_COLUMNS] = {0};
    if (!take_array(&body, value))
        return false;
    for (size_t i = 0; i < value->data.via.array.size; i++)
        columns[i] = field_named(&value->data.via.array.ptr[i]);
    while (body.length > 0) {
        if (records->count == BATCH_MAX_RECORDS || !take_array(&body, value))
            return false;
        struct record record;
        record_init(&record);
        for (size_t i = 0; i < value->data.via.array.size; i++) {
            if (columns[i])
                read_value(&record, columns[i], &value->data.via.array.ptr[i]);
        }
        record_list_add(records, &record);
    }
    return true;
}

bool batch_decode(struct batch *batch, struct span body)
{
    *batch = (struct batch){0};
    msgpack_unpacked value;
    msgpack_unpacked_init(&value);
    if (packing_take(&body, &value))
        batch->notes = packing_to_json(&value.data);
    bool whole = json_is_object(batch->notes) && read_records(&batch->records, body, &value);
    msgpack_unpacked_destroy(&value);
    return whole;
}

void batch_fini(struct batch *batch)
{
    json_decref(batch->notes);
    record_list_fini(&batch->records);
    batch->notes = NULL;
}

json_t *batch_key_message(const char *type, const struct batch_key *key)
{
    json_t *fields = json_pack("{ss}", "type", type);
    field_set_text(fields, "run", key->run);
    field_set_text(fields, "process", key->process);
    field_set_integer(fields, "sequence", key->sequence);
    return fields;
}

struct batch_key batch_key_from(const json_t *fields)
{
    struct batch_key key = {.sequence = field_integer(fields, "sequence")};
    text_clean(key.run, sizeof key.run, field_text(fields, "run"));
    text_clean(key.process, sizeof key.process, field_text(fields, "process"));
    return key;
}

bool batch_keys_share_source(const struct batch_key *left, const struct batch_key *right)
{
    return text_equals(left->run, right->run) && text_equals(left->process, right->process);
}

enum batch_disposition batch_classify(int64_t last_stored, int64_t sequence, int64_t oldest_held)
{
    if (sequence <= last_stored)
        return BATCH_DUPLICATE;
    return sequence == greatest(last_stored + 1, oldest_held) ? BATCH_NEW : BATCH_EARLY;
}
