#include "coordinator/spec/call_kind.h"

#include "agent/agent.h"
#include "common/json_fields.h"
#include "coordinator/spec/endpoint.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/secrets.h"

static const struct api *api_of_url(const struct document *document, const json_t *target)
{
    struct secret_place place = {
        .document = document, .target = target, .key = key_name(KEY_TARGET_URL)};
    struct buffer url = {0};
    struct endpoint endpoint = {0};
    struct error ignored;
    const struct api *api = NULL;
    if (secrets_expand(place, field_text(target, place.key), &url, &ignored) &&
        endpoint_init(&endpoint, buffer_text(&url), NULL, false, &ignored))
        api = agent_api_named(endpoint.api);
    endpoint_fini(&endpoint);
    buffer_fini(&url);
    return api;
}

const struct api *spec_first_api(const struct document *document)
{
    const json_t *list = json_object_get(document->root, key_name(KEY_TARGETS));
    const json_t *target = json_is_array(list)
                               ? json_array_get(list, 0)
                               : json_object_get(document->root, key_name(KEY_TARGET));
    if (field_is_set(target, key_name(KEY_TARGET_API)))
        return agent_api_named(field_text(target, key_name(KEY_TARGET_API)));
    /* A body of the user's own is sent to the URL as it is. */
    if (field_is_set(target, key_name(KEY_TARGET_BODY)))
        return NULL;
    return api_of_url(document, target);
}

enum call_kind spec_call_kind(const struct document *document)
{
    const struct api *api = spec_first_api(document);
    return api ? api->kind : CALL_GENERATION;
}
