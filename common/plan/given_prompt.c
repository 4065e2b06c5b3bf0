#include "common/plan/given_prompt.h"

#include "common/json_fields.h"
#include "common/json_writer.h"

static bool is_media_part(const json_t *value)
{
    return field_is_set(value, "image_url") || field_is_set(value, "input_audio") ||
           field_is_set(value, "file") || field_is_set(value, "audio_url") ||
           field_is_set(value, "video_url");
}

static bool has_media(const json_t *message)
{
    const json_t *parts = json_object_get(message, "content");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (is_media_part(json_array_get(parts, i)))
            return true;
    }
    return false;
}

static double dumped_bytes(const json_t *value)
{
    return (double)json_writer_length(value);
}

static double message_tokens(const json_t *message, double bytes_per_token)
{
    if (!has_media(message))
        return dumped_bytes(message) / bytes_per_token;
    double tokens = 0;
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (json_object_get(message, "content"), i, part)
        tokens += is_media_part(part) ? MEDIA_TOKENS : dumped_bytes(part) / bytes_per_token;
    return tokens;
}

double given_prompt_estimate_tokens(const json_t *value, double bytes_per_token)
{
    if (!json_is_array(value))
        return value ? dumped_bytes(value) / bytes_per_token : 0;
    double commas_and_brackets = (double)json_array_size(value) + 1;
    double tokens = commas_and_brackets / bytes_per_token;
    for (size_t i = 0; i < json_array_size(value); i++)
        tokens += message_tokens(json_array_get(value, i), bytes_per_token);
    return tokens;
}
