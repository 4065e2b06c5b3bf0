/* Compiles `prompt.images`: a number of made-up images, or a mapping with their size. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "coordinator/spec/compile.h"

enum {
    MAX_MEGAPIXELS = 100 /* of one message's images together */
};

static const struct {
    const char *name;
    int64_t width;
    int64_t height;
} NAMED_SIZES[] = {
    {"360p", 640, 360},    {"480p", 854, 480}, {"720p", 1280, 720},
    {"1080p", 1920, 1080}, {"4k", 3840, 2160},
};

static bool take_side(const char **text, int64_t *pixels)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *pixels = strtoll(*text, &end, 10);
    *text = end;
    return *pixels >= 1 && *pixels <= MAX_IMAGE_SIDE;
}

static bool parse_size(const char *text, struct image_plan *images)
{
    for (size_t i = 0; i < ARRAY_LENGTH(NAMED_SIZES); i++) {
        if (strcasecmp(text, NAMED_SIZES[i].name) == 0) {
            images->width = NAMED_SIZES[i].width;
            images->height = NAMED_SIZES[i].height;
            return true;
        }
    }
    if (!take_side(&text, &images->width) || tolower((unsigned char)*text) != 'x')
        return false;
    text++;
    return take_side(&text, &images->height) && !*text;
}

static bool read_images(const struct section *section, struct image_plan *images)
{
    const char *size = key_definition(KEY_IMAGES_SIZE)->default_text;
    if (!json_is_object(section->value)) {
        if (!section_count(section, NULL, 0, MAX_IMAGES, &images->count))
            return false;
    } else if (!key_check_mapping(section, KEY_PROMPT_IMAGES) ||
               !key_read_count(section, KEY_IMAGES_COUNT, &images->count) ||
               !key_read_text(section, KEY_IMAGES_SIZE, &size)) {
        return false;
    }
    if (!parse_size(size, images))
        return REFUSE_KEY(section, KEY_IMAGES_SIZE, "expected %s, with each side from 1 to %d",
                          key_definition(KEY_IMAGES_SIZE)->help, MAX_IMAGE_SIDE);
    if (images->count * images->width * images->height > MAX_MEGAPIXELS * INT64_C(1000000))
        return REFUSE(section, NULL, "together they are over the limit of %d megapixels",
                      MAX_MEGAPIXELS);
    return true;
}

bool compile_images(struct spec *spec, const struct section *prompt)
{
    struct section section = key_section(prompt, KEY_PROMPT_IMAGES);
    struct image_plan images = {0};
    if (!read_images(&section, &images))
        return false;
    if (images.count == 0)
        return true;
    if (field_integer(json_object_get(spec->plan, "load"), "conversations") > 0)
        return REFUSE(&section, NULL, "a trace of conversations gives each request's whole prompt");
    json_t *planned = field_object(field_object(spec->plan, "prompt"), "images");
    field_set_integer(planned, "count", images.count);
    field_set_integer(planned, "width", images.width);
    field_set_integer(planned, "height", images.height);
    return true;
}
