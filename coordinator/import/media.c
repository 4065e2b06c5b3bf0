#include "coordinator/import/media.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wire/message.h"

enum {
    MAX_MEDIA_FILE_BYTES = 32 * 1024 * 1024,
    SIGNATURE_BASE64_BYTES = 24
};

static const struct {
    const char *media_type;
    size_t offset;
    const char *bytes;
} SIGNATURES[] = {
    {"image/png", 0, "\x89PNG"},   {"image/jpeg", 0, "\xff\xd8\xff"}, {"image/gif", 0, "GIF8"},
    {"image/webp", 8, "WEBP"},     {"audio/wav", 8, "WAVE"},          {"audio/mpeg", 0, "ID3"},
    {"audio/mpeg", 0, "\xff\xfb"}, {"audio/mpeg", 0, "\xff\xf3"},
};

/* NULL if the bytes are of no known kind. */
static const char *media_type_of(struct span bytes)
{
    for (size_t i = 0; i < ARRAY_LENGTH(SIGNATURES); i++) {
        size_t length = strlen(SIGNATURES[i].bytes);
        if (bytes.length >= SIGNATURES[i].offset + length &&
            memcmp(bytes.data + SIGNATURES[i].offset, SIGNATURES[i].bytes, length) == 0)
            return SIGNATURES[i].media_type;
    }
    return NULL;
}

static const char *media_type_of_base64(const char *text)
{
    char start[SIGNATURE_BASE64_BYTES + 1];
    size_t length = 0;
    if (g_strlcpy(start, text, sizeof start) < SIGNATURE_BASE64_BYTES)
        return NULL;
    g_base64_decode_inplace(start, &length);
    return media_type_of((struct span){start, length});
}

enum media_kind media_kind_of_type(const char *media_type)
{
    if (text_starts_with(media_type, "image/"))
        return MEDIA_IMAGE;
    if (text_starts_with(media_type, "audio/"))
        return MEDIA_AUDIO;
    return text_starts_with(media_type, "video/") ? MEDIA_VIDEO : MEDIA_DOCUMENT;
}

static json_t *image_part(json_t *url)
{
    return json_pack("{ss s{so}}", "type", "image_url", "image_url", "url", url);
}

static json_t *audio_part(const char *media_type, const char *base64)
{
    const char *subtype = media_type + strlen("audio/");
    const char *format = text_equals(subtype, "mpeg") ? "mp3" : subtype;
    return json_pack("{ss s{ss ss}}", "type", "input_audio", "input_audio", "data", base64,
                     "format", text_equals(format, "x-wav") ? "wav" : format);
}

static json_t *refuse_video(struct error *error)
{
    error_set(error, "it has a video, which the chat API has no part for");
    return NULL;
}

json_t *media_part_of_data(const char *media_type, const char *base64, struct error *error)
{
    enum media_kind kind = media_kind_of_type(media_type);
    if (!base64[0] || !media_type[0]) {
        error_set(error, "an image, sound or document lacks its data or its media type");
        return NULL;
    }
    if (kind == MEDIA_VIDEO)
        return refuse_video(error);
    if (kind == MEDIA_AUDIO)
        return audio_part(media_type, base64);
    json_t *url = json_sprintf("data:%s;base64,%s", media_type, base64);
    if (kind == MEDIA_IMAGE)
        return image_part(url);
    return json_pack("{ss s{ss so}}", "type", "file", "file", "filename", "document", "file_data",
                     url);
}

static json_t *part_of_data_url(const char *url, enum media_kind kind, struct error *error)
{
    const char *type = url + strlen("data:");
    const char *marker = strstr(url, ";base64,");
    if (kind == MEDIA_IMAGE && !text_starts_with(type, "audio/"))
        return image_part(json_string(url));
    char *media_type = g_strndup(type, strcspn(type, ";,"));
    json_t *part = media_part_of_data(media_type, marker ? marker + strlen(";base64,") : "", error);
    g_free(media_type);
    return part;
}

static json_t *data_url_of_file(const char *path, struct error *error)
{
    struct stat status;
    char *bytes = NULL;
    size_t length = 0;
    json_t *url = NULL;
    if (stat(path, &status) != 0)
        error_set(error, "cannot read %.200s: %s", path, strerror(errno));
    else if (status.st_size > MAX_MEDIA_FILE_BYTES)
        error_set(error, "%.200s is larger than the limit of 32 MiB", path);
    else if (!S_ISREG(status.st_mode) || !g_file_get_contents(path, &bytes, &length, NULL))
        error_set(error, "cannot read %.200s as a file", path);
    else if (!media_type_of((struct span){bytes, length}))
        error_set(error, "%.200s is not a PNG, JPEG, GIF or WebP image, nor WAV or MP3 audio",
                  path);
    else {
        char *base64 = g_base64_encode((const unsigned char *)bytes, length);
        url =
            json_sprintf("data:%s;base64,%s", media_type_of((struct span){bytes, length}), base64);
        g_free(base64);
    }
    g_free(bytes);
    return url;
}

/* Borrowed from the source; NULL on failure. */
static const char *load_file(struct media_source *source, const char *name, struct error *error)
{
    char *key = g_strconcat(MEDIA_PATH_PREFIX, name, NULL);
    if (!source->folder) {
        error_set(error, "%.200s is not among the `files` that were sent", key);
    } else if (!field_is_set(source->files, key)) {
        char *path = g_strconcat(name[0] == '/' ? "" : source->folder, name, NULL);
        json_object_set_new(source->files, key, data_url_of_file(path, error));
        g_free(path);
    }
    const char *url = field_text(source->files, key);
    g_free(key);
    source->used_bytes += strlen(url);
    if (source->used_bytes > MAX_ATTACHMENT_BYTES) {
        error_set(error, "the images and sounds so far take more than the limit of 512 MiB");
        return NULL;
    }
    return text_starts_with(url, "data:") ? url : NULL;
}

static json_t *part_of_remote_url(const char *url, enum media_kind kind, struct error *error)
{
    if (kind == MEDIA_IMAGE)
        return image_part(json_string(url));
    error_set(error, "it has %s at a URL, which the chat API has no part for",
              kind == MEDIA_AUDIO ? "audio" : "a document");
    return NULL;
}

json_t *media_part(struct media_source *source, const char *reference, enum media_kind kind,
                   struct error *error)
{
    if (kind == MEDIA_VIDEO)
        return refuse_video(error);
    if (!reference[0])
        return media_part_of_data("", "", error);
    if (text_starts_with(reference, "data:"))
        return part_of_data_url(reference, kind, error);
    /* AIPerf writes a sound as its format, a comma, and base64. */
    if (text_starts_with(reference, "wav,") || text_starts_with(reference, "mp3,"))
        return audio_part(reference[0] == 'w' ? "audio/wav" : "audio/mpeg", reference + 4);
    if (media_type_of_base64(reference))
        return media_part_of_data(media_type_of_base64(reference), reference, error);
    if (text_starts_with(reference, "file://"))
        reference += strlen("file://");
    else if (strstr(reference, "://"))
        return part_of_remote_url(reference, kind, error);
    const char *url = load_file(source, reference, error);
    return url ? part_of_data_url(url, MEDIA_DOCUMENT, error) : NULL;
}
