#include "agent/llm/access_advice.h"

const char *access_advice(const struct llm_client *client, long http_status)
{
    const struct target *target = client->target;
    if (http_status == 400)
        return http_client_certificate_advice(client->http);
    if (target->aws)
        return "; check the AWS credentials, what they are allowed, and the region in `aws`";
    if (target->has_changing_key)
        return "; check the key that `api_key_file` or `api_key_command` gives";
    if (target->header_in_place_of_key[0])
        return "; the key was not sent, since `headers` sets the header that it goes in";
    if (target->key[0])
        return "; check the key in the variable that --api-key-env names";
    return "; if it needs a key, name the variable that holds it with --api-key-env";
}
