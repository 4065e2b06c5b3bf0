#include "coordinator/fleet/admission.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/system.h"
#include "coordinator/pki/authority.h"
#include "coordinator/time/zone.h"

static bool check_protocol(const json_t *hello, struct error *refusal)
{
    long long newest = field_integer(hello, "protocol");
    long long oldest =
        field_is_set(hello, "oldest_protocol") ? field_integer(hello, "oldest_protocol") : newest;
    if (newest >= OLDEST_PROTOCOL_VERSION && oldest <= PROTOCOL_VERSION)
        return true;
    return FAIL(refusal,
                "the agent speaks protocol %lld to %lld, and the coordinator (" TTFLEET_VERSION
                ") %d to %d; upgrade the %s",
                oldest, newest, OLDEST_PROTOCOL_VERSION, PROTOCOL_VERSION,
                oldest > PROTOCOL_VERSION ? "coordinator" : "agent");
}

static bool read_timezone(struct agent_info *agent, const json_t *hello, struct error *refusal)
{
    if (!field_is_set(hello, "timezone"))
        return true;
    struct zone *zone = zone_new(field_text(hello, "timezone"), refusal);
    if (!zone)
        return FAIL(refusal, "--timezone: %s", refusal->text);
    text_clean(agent->timezone, sizeof agent->timezone, zone_name(zone));
    zone_free(zone);
    return true;
}

static bool is_random_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return digits == RANDOM_ID_BYTES - 1 && text[digits] == '\0';
}

static bool read_hello(struct agent_info *agent, const json_t *hello, struct error *refusal)
{
    const char *process = field_text(hello, "process");
    if (!field_is(hello, "type", "hello"))
        return FAIL(refusal, "its first message is not a hello");
    if (!check_protocol(hello, refusal))
        return false;
    if (!is_random_id(process) || !text_is_name(field_text(hello, "name")) ||
        !text_is_name(field_text(hello, "region")))
        return FAIL(refusal, "its hello lacks a valid process, name or region");
    text_clean(agent->process, sizeof agent->process, process);
    text_clean(agent->identity.name, NAME_BYTES, field_text(hello, "name"));
    text_clean(agent->identity.region, NAME_BYTES, field_text(hello, "region"));
    text_clean(agent->version, sizeof agent->version, field_text(hello, "version"));
    return read_timezone(agent, hello, refusal);
}

bool admission_check_invite(const struct admission_policy *policy, const struct agent_info *agent,
                            struct error *refusal)
{
    if (policy->fleet_folder && authority_is_revoked(policy->fleet_folder, agent->identity.serial))
        return FAIL(refusal, "the invite of %s was revoked", agent->identity.name);
    return true;
}

static bool check_proof(const struct admission_policy *policy, struct agent_info *agent,
                        const struct message *proof, struct error *refusal)
{
    const char *certificate = field_text(proof->fields, "certificate");
    if (!credentials_identify(policy->credentials->authority, certificate, &agent->identity,
                              refusal))
        return false;
    if (!credentials_verify(certificate, agent->challenge, proof->payload))
        return FAIL(refusal, "it does not hold the key of the certificate that it shows");
    return admission_check_invite(policy, agent, refusal);
}

enum admission admission_step(const struct admission_policy *policy, struct agent_info *agent,
                              const struct message *message, struct error *refusal)
{
    if (agent->challenge[0])
        return check_proof(policy, agent, message, refusal) ? ADMISSION_WELCOME : ADMISSION_REFUSE;
    if (!read_hello(agent, message->fields, refusal))
        return ADMISSION_REFUSE;
    if (!policy->credentials)
        return ADMISSION_WELCOME;
    random_id(agent->challenge);
    return ADMISSION_CHALLENGE;
}
