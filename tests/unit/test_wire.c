/* Frames, batches, and the text that they carry. */
#include "common/wire/batch.h"
#include "common/wire/message.h"
#include "common/wire/msgpack_packing.h"
#include "tests/unit/support.h"

TEST(a_frame_is_incomplete_until_its_last_byte)
{
    json_t *sent = json_pack("{ss s[ifbn] s{sI}}", "type", "x", "list", -3, 0.5, true, "inner",
                             "big", (json_int_t)1 << 40);
    struct buffer bytes = {0};
    struct message message;
    struct error error;
    message_encode(&bytes, sent, span_of("payload"));
    for (size_t length = 0; length < bytes.length; length++)
        assert_int_equal(message_take(&(struct span){bytes.data, length}, 100, &message, &error),
                         FRAME_INCOMPLETE);
    struct span whole = buffer_span(&bytes);
    assert_int_equal(message_take(&whole, 100, &message, &error), FRAME_TAKEN);
    assert_true(json_equal(message.fields, sent));
    assert_true(span_equals(message.payload, "payload"));
    json_decref(message.fields);
    json_decref(sent);
    buffer_fini(&bytes);
}

TEST(a_frame_that_claims_too_much_is_refused_before_anything_is_allocated)
{
    struct span frames[] = {
        {"\x7f\xff\xff\xff", 4},
        {"\0\0\0\x05\xdf\xff\xff\xff\xff", 9},
        {"\0\0\0\x08\x81\xa1k\xdd\x7f\xff\xff\xff", 12},
        {"\0\0\0\0", 4},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        struct message message;
        struct error error;
        assert_int_equal(message_take(&frames[i], MAX_FRAME_BYTES, &message, &error), FRAME_BAD);
    }
}

TEST(every_field_of_a_record_survives_a_batch)
{
    struct record sent;
    record_init(&sent);
    buffer_append_text(&sent.gaps, "\x05\x02");
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        if (RECORD_FIELDS[i].kind == FIELD_TEXT)
            record_set_text(&sent, &RECORD_FIELDS[i], RECORD_FIELDS[i].column);
        else if (RECORD_FIELDS[i].kind != FIELD_HISTOGRAM)
            record_set_number(&sent, &RECORD_FIELDS[i], (int64_t)i * 1000003);
    }
    json_t *notes = json_pack("{si}", "started", 4);
    struct buffer body = {0};
    struct batch batch;
    batch_encode(&body, notes, &sent, 1);
    assert_true(batch_decode(&batch, buffer_span(&body)));
    assert_true(json_equal(batch.notes, notes));
    assert_memory_equal(&batch.records.items[0], &sent, offsetof(struct record, gaps));
    assert_string_equal(batch.records.items[0].gaps.data, "\x05\x02");
    batch_fini(&batch);
    buffer_fini(&body);
    json_decref(notes);
    record_fini(&sent);
}

TEST(a_batch_from_another_version_is_read_by_column_name)
{
    json_t *values =
        json_pack("[{} [sss] [sis]]", "from_the_future", "ttft_us", "error", "x", 42, "a\033[2Jb");
    struct buffer body = {0};
    struct batch batch;
    msgpack_packer packer;
    packing_begin(&packer, &body);
    for (size_t i = 0; i < json_array_size(values); i++)
        packing_put_json(&packer, json_array_get(values, i));
    assert_true(batch_decode(&batch, buffer_span(&body)));
    assert_int_equal(batch.records.items[0].ttft_us, 42);
    assert_int_equal(batch.records.items[0].e2e_us, UNKNOWN);
    assert_string_equal(batch.records.items[0].error, "a [2Jb");
    batch_fini(&batch);
    buffer_fini(&body);
    json_decref(values);
}

TEST(cleaned_text_is_one_valid_line_cut_between_characters)
{
    char clean[8];
    text_clean(clean, sizeof clean,
               "a\r\n\xc2\x9b"
               "b\xff");
    assert_string_equal(clean, "a b?");
    text_clean(clean, sizeof clean, "ññññ");
    assert_string_equal(clean, "ñññ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_incomplete_until_its_last_byte),
        cmocka_unit_test(a_frame_that_claims_too_much_is_refused_before_anything_is_allocated),
        cmocka_unit_test(every_field_of_a_record_survives_a_batch),
        cmocka_unit_test(a_batch_from_another_version_is_read_by_column_name),
        cmocka_unit_test(cleaned_text_is_one_valid_line_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
