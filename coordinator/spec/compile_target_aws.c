#include "coordinator/spec/compile_target_aws.h"

#include <strings.h>

#include "agent/agent.h"
#include "common/json_fields.h"
#include "coordinator/spec/aws_profile.h"

static bool read_usual_region(const struct section *aws, struct buffer *region)
{
    const char *name = "";
    buffer_append_text(region, aws_variable("AWS_REGION", "AWS_DEFAULT_REGION"));
    if (region->length > 0)
        return true;
    if (!key_read_text(aws, KEY_AWS_PROFILE, &name))
        return false;
    struct aws_profile profile;
    struct error problem;
    bool is_read = aws_profile_read(&profile, name, &problem);
    buffer_append_text(region, aws_profile_setting(&profile, "region"));
    aws_profile_fini(&profile);
    return is_read || REFUSE(aws, NULL, "%s", problem.text);
}

/* A spec that came through the API learns nothing of serve's variables and files. */
static bool find_region(const struct section *aws, const char *of_host, struct buffer *region)
{
    const char *given = of_host;
    if (!key_check_mapping(aws, KEY_TARGET_AWS) || !key_read_text(aws, KEY_AWS_REGION, &given))
        return false;
    if (of_host[0] && !text_equals(given, of_host))
        return REFUSE_KEY(aws, KEY_AWS_REGION, "the URL's host is in %s", of_host);
    buffer_append_text(region, given);
    if (!given[0] && aws->document->files)
        return REFUSE(aws, NULL, "which region? A spec that is sent to serve needs `aws.region`");
    if (!given[0] && !read_usual_region(aws, region))
        return false;
    if (region->length == 0)
        return REFUSE(aws, NULL, "which region? Give `aws.region`, or set AWS_REGION");
    return text_is_name(region->data) ||
           REFUSE(aws, NULL, "'%.40s' is not a region's name, such as us-east-1", region->data);
}

bool target_default_to_bedrock(const struct target_draft *draft)
{
    struct section aws = key_section(draft->section, KEY_TARGET_AWS);
    if (!aws.value || key_is_set(draft->section, KEY_TARGET_URL))
        return true;
    struct buffer region = {0};
    struct buffer url = {0};
    bool is_found = find_region(&aws, "", &region);
    if (is_found) {
        cloud_host_append_bedrock_url(&url, region.data);
        field_set_text(draft->section->value, key_name(KEY_TARGET_URL), url.data);
    }
    buffer_fini(&region);
    buffer_fini(&url);
    return is_found;
}

static bool check_headers(const struct target_draft *draft)
{
    static const char *const signers_own[] = {"Authorization", "X-Amz-Date", "X-Amz-Security-Token",
                                              NULL};
    struct section headers = key_section(draft->section, KEY_TARGET_HEADERS);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers.value, name, value) {
        for (const char *const *own = signers_own; *own; own++) {
            if (strcasecmp(name, *own) == 0)
                return REFUSE(&headers, name, "`aws` sets this header for each request");
        }
    }
    return true;
}

static bool find_service(const struct target_draft *draft, const struct section *aws,
                         const char **service)
{
    if (!(*service)[0] && draft->api == agent_api_named("bedrock"))
        *service = "bedrock";
    if (!key_read_text(aws, KEY_AWS_SERVICE, service))
        return false;
    return (*service)[0] || REFUSE(aws, NULL,
                                   "the URL's host does not say which service to sign for; "
                                   "give `aws.service`, such as bedrock or sagemaker");
}

bool target_compile_aws(const struct target_draft *draft, const struct cloud_host *host)
{
    struct section aws = key_section(draft->section, KEY_TARGET_AWS);
    if (!aws.value)
        return !json_object_get(draft->section->value, key_name(KEY_TARGET_AWS)) ||
               REFUSE(&aws, NULL, "it has no value; write `aws: {}` to sign with the defaults");
    struct buffer region = {0};
    const char *service = host->aws_service;
    bool is_valid = find_region(&aws, host->aws_region, &region) &&
                    find_service(draft, &aws, &service) && check_headers(draft);
    if (is_valid) {
        field_set_text(field_object(draft->access, "aws"), "region", region.data);
        field_set_text(field_object(draft->access, "aws"), "service", service);
    }
    buffer_fini(&region);
    return is_valid;
}
