#include "agent/http/certificate_demand.h"

#include <string.h>

/* OpenSSL calls it when the other end asks for a certificate. */
static int note_request(SSL *connection, void *argument)
{
    (void)connection;
    struct certificate_demand *demand = argument;
    demand->was_asked = true;
    return 1;
}

void certificate_demand_watch(struct certificate_demand *demand, SSL_CTX *connection)
{
    SSL_CTX_set_cert_cb(connection, note_request, demand);
}

static bool holds(struct span text, const char *part)
{
    return memmem(text.data, text.length, part, strlen(part)) != NULL;
}

void certificate_demand_note_answer(struct certificate_demand *demand, long status,
                                    struct span body)
{
    demand->has_had_answer = true;
    if (status == 400 && demand->was_asked)
        demand->was_refused_by_page = holds(body, "SSL certificate");
}

static bool is_alert_about_certificate(const char *failure)
{
    const char *alert = strstr(failure, " alert ");
    return alert && (strstr(alert, "certificate") || strstr(alert, "unknown ca") ||
                     strstr(alert, "handshake failure") || strstr(alert, "access denied"));
}

enum certificate_blame certificate_demand_judge(const struct certificate_demand *demand,
                                                CURLcode result, const char *failure)
{
    if (!demand->was_asked || result == CURLE_PEER_FAILED_VERIFICATION ||
        result == CURLE_OPERATION_TIMEDOUT)
        return CERTIFICATE_NOT_TO_BLAME;
    if (is_alert_about_certificate(failure))
        return CERTIFICATE_IS_TO_BLAME;
    return demand->has_had_answer ? CERTIFICATE_NOT_TO_BLAME : CERTIFICATE_MAY_BE_TO_BLAME;
}

const char *certificate_demand_advice(enum certificate_blame blame, const struct target *target)
{
    if (blame == CERTIFICATE_NOT_TO_BLAME)
        return "";
    if (!target->client_certificates)
        return "; it asks for a client certificate, so give one with `client_cert`";
    if (blame == CERTIFICATE_MAY_BE_TO_BLAME)
        return "; it may have refused the certificate in `client_cert`";
    return "; it refused the certificate in `client_cert`, so check its issuer and its chain";
}
