#include "coordinator/spec/cloud_host.h"

#include <glib.h>
#include <string.h>

#include "common/memory.h"

/* In a host's name, the region follows the label. */
static const struct aws_service {
    const char *label;
    const char *signing_name;
    enum cloud cloud;
} AWS_SERVICES[] = {
    {"bedrock-runtime", "bedrock", CLOUD_BEDROCK},
    {"bedrock-runtime-fips", "bedrock", CLOUD_BEDROCK},
    {"bedrock-mantle", "bedrock-mantle", CLOUD_AWS},
    {"sagemaker", "sagemaker", CLOUD_AWS},
    {"execute-api", "execute-api", CLOUD_AWS},
    {"lambda-url", "lambda", CLOUD_AWS},
};

static bool ends_with_any(const char *host, const char *const *endings)
{
    for (; *endings; endings++) {
        if (text_ends_with(host, *endings))
            return true;
    }
    return false;
}

static const struct aws_service *aws_service_labelled(const char *label)
{
    for (size_t i = 0; i < ARRAY_LENGTH(AWS_SERVICES); i++) {
        if (text_equals(AWS_SERVICES[i].label, label))
            return &AWS_SERVICES[i];
    }
    return NULL;
}

static struct cloud_host read_aws_host(const char *host)
{
    struct cloud_host found = {.aws_service = ""};
    char **labels = g_strsplit(host, ".", 0);
    for (char **label = labels; label[0] && label[1]; label++) {
        const struct aws_service *service = aws_service_labelled(label[0]);
        if (!service)
            continue;
        found.cloud = service->cloud;
        found.aws_service = service->signing_name;
        text_clean(found.aws_region, sizeof found.aws_region, label[1]);
    }
    g_strfreev(labels);
    return found;
}

static enum cloud find_other_cloud(const char *host)
{
    static const char *const azure[] = {".azure.com", ".azure.us", ".azure.cn", NULL};
    if (text_ends_with(host, ".googleapis.com") && strstr(host, "aiplatform."))
        return CLOUD_VERTEX;
    if (text_ends_with(host, ".api.cognitive.microsoft.com"))
        return CLOUD_AZURE_MODELS;
    if (!ends_with_any(host, azure))
        return CLOUD_UNKNOWN;
    bool has_models = strstr(host, ".openai.") || strstr(host, ".cognitiveservices.azure.") ||
                      strstr(host, ".services.ai.azure.");
    return has_models ? CLOUD_AZURE_MODELS : CLOUD_AZURE;
}

struct cloud_host cloud_host_of(const char *host)
{
    static const char *const aws[] = {".amazonaws.com", ".amazonaws.com.cn", ".api.aws", ".on.aws",
                                      NULL};
    char *name = g_ascii_strdown(host, -1);
    struct cloud_host found = {.cloud = find_other_cloud(name), .aws_service = ""};
    if (ends_with_any(name, aws))
        found = read_aws_host(name);
    g_free(name);
    return found;
}

void cloud_host_append_bedrock_url(struct buffer *url, const char *region)
{
    buffer_format(url, "https://bedrock-runtime.%s.amazonaws.com", region);
}
