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

static bool read_timezone(struct applicant *applicant, const json_t *hello, struct error *refusal)
{
    if (!field_is_set(hello, "timezone"))
        return true;
    struct zone *zone = zone_new(field_text(hello, "timezone"), refusal);
    if (!zone)
        return FAIL(refusal, "--timezone: %s", refusal->text);
    text_clean(applicant->timezone, sizeof applicant->timezone, zone_name(zone));
    zone_free(zone);
    return true;
}

static bool is_random_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return digits == RANDOM_ID_BYTES - 1 && text[digits] == '\0';
}

static bool read_hello(struct applicant *applicant, const json_t *hello, struct error *refusal)
{
    const char *process = field_text(hello, "process");
    if (!field_is(hello, "type", "hello"))
        return FAIL(refusal, "its first message is not a hello");
    if (!check_protocol(hello, refusal))
        return false;
    if (!is_random_id(process) || !text_is_name(field_text(hello, "name")) ||
        !text_is_name(field_text(hello, "region")))
        return FAIL(refusal, "its hello lacks a valid process, name or region");
    text_clean(applicant->process, sizeof applicant->process, process);
    text_clean(applicant->identity.name, NAME_BYTES, field_text(hello, "name"));
    text_clean(applicant->identity.region, NAME_BYTES, field_text(hello, "region"));
    return read_timezone(applicant, hello, refusal);
}

bool admission_is_revoked(const struct gate *gate, const struct applicant *applicant,
                          struct error *refusal)
{
    if (!gate->fleet_folder ||
        !authority_is_revoked(gate->fleet_folder, applicant->identity.serial))
        return false;
    error_set(refusal, "the invite of %s was revoked", applicant->identity.name);
    return true;
}

static bool check_proof(const struct gate *gate, struct applicant *applicant,
                        const struct message *proof, struct error *refusal)
{
    const char *certificate = field_text(proof->fields, "certificate");
    if (!credentials_identify(gate->credentials->authority, certificate, &applicant->identity,
                              refusal))
        return false;
    if (!credentials_verify(certificate, applicant->challenge, proof->payload))
        return FAIL(refusal, "it does not hold the key of the certificate that it shows");
    return !admission_is_revoked(gate, applicant, refusal);
}

enum admission admission_step(const struct gate *gate, struct applicant *applicant,
                              const struct message *message, struct error *refusal)
{
    if (applicant->challenge[0])
        return check_proof(gate, applicant, message, refusal) ? ADMISSION_WELCOME
                                                              : ADMISSION_REFUSE;
    if (!read_hello(applicant, message->fields, refusal))
        return ADMISSION_REFUSE;
    if (!gate->credentials)
        return ADMISSION_WELCOME;
    random_id(applicant->challenge);
    return ADMISSION_CHALLENGE;
}
