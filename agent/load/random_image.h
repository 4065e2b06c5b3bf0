/* agent/load/random_image.h: made-up JPEG images, about as large as photographs of their size.
 *
 * Every pixel depends on the generator, so no two are alike, and none can hit a server's cache of
 * images. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "common/random.h"

/* Appends one image's file. */
void random_image_append(struct buffer *jpeg, const struct image_plan *plan, struct random *random);

/* Adds the plan's images to the last user message, in the chat API's form. Their base64 goes into
 * `encoded`, as common/json_writer.h describes. */
void random_images_add(json_t *messages, struct buffer *encoded, const struct image_plan *plan,
                       struct random *random);

/* Roughly how much that adds to a request's body. */
int64_t random_images_likely_bytes(const struct image_plan *plan);
