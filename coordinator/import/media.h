/* coordinator/import/media.h: a prompt's image, sound or document, as a content part of OpenAI's
 * chat API.
 *
 * A local file becomes a data URL, so that agents need no copy. It is read only if its first bytes
 * show it to be an image or a sound. */
#pragma once

#include <jansson.h>

#include "common/error.h"

#define MEDIA_PATH_PREFIX "media:"

/* Where the files that prompts name are found. */
struct media_source {
    const char *folder; /* empty, or ending with a slash; NULL to read nothing from disk */
    json_t *files;      /* "media:PATH" -> data URL; what is read from disk is added to it */
    size_t used_bytes;
};

enum media_kind {
    MEDIA_IMAGE,
    MEDIA_AUDIO,
    MEDIA_VIDEO,
    MEDIA_DOCUMENT,
};

/* By a type such as "image/png". */
enum media_kind media_kind_of_type(const char *media_type);

/* `reference` is a URL, a data URL, bare base64 or a path. `kind` holds where the data does not
 * show what it is. The caller owns the part; NULL on failure, or if chat has no part for it. */
json_t *media_part(struct media_source *source, const char *reference, enum media_kind kind,
                   struct error *error);

/* The same for base64 of a known type. */
json_t *media_part_of_data(const char *media_type, const char *base64, struct error *error);
