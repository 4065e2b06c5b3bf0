#include "coordinator/spec/cloud_paths.h"

#include <string.h>

#include "agent/agent.h"

static const char ANTHROPIC_BASE[] = "/anthropic";
static const char VERTEX_GOOGLE[] = "/publishers/google";
static const char VERTEX_ANTHROPIC[] = "/publishers/anthropic";

const struct api *cloud_api_at(enum cloud cloud, const char *base)
{
    if (cloud == CLOUD_UNKNOWN || cloud == CLOUD_AZURE)
        return NULL;
    if (cloud == CLOUD_VERTEX && text_ends_with(base, VERTEX_GOOGLE))
        return agent_api_named("gemini");
    if (cloud == CLOUD_VERTEX && text_ends_with(base, VERTEX_ANTHROPIC))
        return agent_api_named("anthropic_vertex");
    if (text_starts_with(base, ANTHROPIC_BASE))
        return agent_api_named("anthropic");
    if (cloud == CLOUD_BEDROCK && !base[0])
        return agent_api_named("bedrock");
    return NULL;
}

static bool ends_with_location(const char *base)
{
    static const char locations[] = "/locations/";
    const char *found = strstr(base, locations);
    return found && !strchr(found + strlen(locations), '/');
}

static bool complete_vertex_base(const struct api *api, struct buffer *base, struct error *error)
{
    bool is_for_claude = api == agent_api_named("anthropic_vertex");
    if (base->length == 0)
        return FAIL(error, "Vertex AI's URL goes on with /v1/projects/PROJECT/locations/LOCATION"
                           "/publishers/google, or /publishers/anthropic for Claude");
    if (api == agent_api_named("anthropic"))
        return FAIL(error, "on Vertex AI, Anthropic's API is `api: anthropic_vertex`");
    if (is_for_claude && text_ends_with(base->data, VERTEX_ANTHROPIC))
        text_replace(base, VERTEX_ANTHROPIC, ""); /* the call has it */
    if (is_for_claude || !ends_with_location(base->data))
        return true;
    if (api != agent_api_named("gemini"))
        return FAIL(error, "add /publishers/google for Gemini, /publishers/anthropic for Claude, "
                           "or /endpoints/openapi for Vertex AI's chat API");
    buffer_append_text(base, VERTEX_GOOGLE);
    return true;
}

bool cloud_complete_base(enum cloud cloud, const struct api *api, struct buffer *base,
                         struct error *error)
{
    if (cloud == CLOUD_VERTEX)
        return complete_vertex_base(api, base, error);
    if (cloud == CLOUD_BEDROCK && text_starts_with(base->data, "/model/"))
        return FAIL(error, "of Bedrock's own calls, ttfleet makes /converse-stream and /converse; "
                           "give the host alone, and the model in `model`");
    bool has_several_apis = cloud == CLOUD_BEDROCK || cloud == CLOUD_AZURE_MODELS;
    if (!has_several_apis || base->length > 0 || api == agent_api_named("bedrock"))
        return true;
    buffer_append_text(base, api == agent_api_named("anthropic") ? ANTHROPIC_BASE : "/openai/v1");
    return true;
}
