#include "agent/load/random_image.h"

#include <limits.h>
#include <stdio.h> /* jpeglib.h needs it first */
#include <stdlib.h>

#include <jpeglib.h>
#include <openssl/evp.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/json_writer.h"
#include "common/memory.h"

/* An image is tiles of one colour each, with grain that keeps it from compressing to nothing. */
enum {
    TILE_PIXELS = 16,
    GRAIN_BITS = 4, /* for each pixel, so that one draw covers a tile's width */
    GRAIN_LEVELS = 1 << GRAIN_BITS,
    CHANNELS = 3,
    JPEG_QUALITY = 85,
    PIXELS_PER_BASE64_BYTE = 3,
};

static void draw_tile_row(JSAMPLE *pixels, int64_t width, uint64_t colour, uint64_t grain)
{
    JSAMPLE channels[CHANNELS];
    for (int i = 0; i < CHANNELS; i++, colour >>= CHAR_BIT)
        channels[i] = (JSAMPLE)(colour % (MAXJSAMPLE + 1 - GRAIN_LEVELS));
    for (int64_t x = 0; x < width; x++, grain >>= GRAIN_BITS) {
        for (int i = 0; i < CHANNELS; i++)
            *pixels++ = (JSAMPLE)(channels[i] + grain % GRAIN_LEVELS);
    }
}

/* Rows that get equal `colours` have the same tiles. */
static void draw_row(JSAMPLE *row, int64_t width, struct random colours, struct random *grain)
{
    for (int64_t x = 0; x < width; x += TILE_PIXELS)
        draw_tile_row(row + x * CHANNELS, least(TILE_PIXELS, width - x), random_bits(&colours),
                      random_bits(grain));
}

static void draw_rows(struct jpeg_compress_struct *compressor, struct random *random)
{
    JSAMPLE *row = memory_new(compressor->image_width, CHANNELS);
    struct random colours = {0};
    for (JDIMENSION y = 0; y < compressor->image_height; y++) {
        if (y % TILE_PIXELS == 0)
            colours.state = random_bits(random);
        draw_row(row, compressor->image_width, colours, random);
        jpeg_write_scanlines(compressor, &row, 1);
    }
    free(row);
}

/* With a size that the plan allows, libjpeg fails only for lack of memory, and then exits. */
void random_image_append(struct buffer *jpeg, const struct image_plan *plan, struct random *random)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct compressor = {.err = jpeg_std_error(&errors)};
    unsigned char *bytes = NULL;
    unsigned long length = 0;
    jpeg_create_compress(&compressor);
    jpeg_mem_dest(&compressor, &bytes, &length);
    compressor.image_width = (JDIMENSION)greatest(1, plan->width);
    compressor.image_height = (JDIMENSION)greatest(1, plan->height);
    compressor.input_components = CHANNELS;
    compressor.in_color_space = JCS_RGB;
    jpeg_set_defaults(&compressor);
    jpeg_set_quality(&compressor, JPEG_QUALITY, TRUE);
    jpeg_start_compress(&compressor, TRUE);
    draw_rows(&compressor, random);
    jpeg_finish_compress(&compressor);
    jpeg_destroy_compress(&compressor);
    buffer_append(jpeg, bytes, length);
    free(bytes);
}

static void append_base64(struct buffer *out, struct span bytes)
{
    buffer_reserve(out, (bytes.length + 2) / 3 * 4);
    out->length += (size_t)EVP_EncodeBlock((unsigned char *)out->data + out->length,
                                           (const unsigned char *)bytes.data, (int)bytes.length);
}

static json_t *new_image_part(struct buffer *encoded, const struct image_plan *plan,
                              struct random *random)
{
    struct buffer jpeg = {0};
    struct buffer url = {0};
    size_t start = encoded->length;
    random_image_append(&jpeg, plan, random);
    append_base64(encoded, buffer_span(&jpeg));
    buffer_append_text(&url, "data:image/jpeg;base64,");
    json_writer_refer(&url, encoded, start);
    json_t *part = json_pack("{ss s{so}}", "type", "image_url", "image_url", "url",
                             json_string_nocheck(url.data));
    buffer_fini(&jpeg);
    buffer_fini(&url);
    return part;
}

/* Every prompt has one. */
static json_t *last_user_message(const json_t *messages)
{
    size_t index = json_array_size(messages) - 1;
    while (index > 0 && !field_is(json_array_get(messages, index), "role", "user"))
        index--;
    return json_array_get(messages, index);
}

/* Borrowed. A content that is one text becomes a list. */
static json_t *parts_of(json_t *message)
{
    json_t *content = json_object_get(message, "content");
    if (json_is_array(content))
        return content;
    json_t *parts = json_array();
    if (json_is_string(content))
        json_array_append_new(parts, json_pack("{ss sO}", "type", "text", "text", content));
    json_object_set_new(message, "content", parts);
    return json_object_get(message, "content");
}

void random_images_add(json_t *messages, struct buffer *encoded, const struct image_plan *plan,
                       struct random *random)
{
    json_t *message = last_user_message(messages);
    for (int64_t i = 0; i < plan->count; i++)
        json_array_append_new(parts_of(message), new_image_part(encoded, plan, random));
}

int64_t random_images_likely_bytes(const struct image_plan *plan)
{
    return plan->count * plan->width * plan->height / PIXELS_PER_BASE64_BYTE;
}
