#include "coordinator/serve/session.h"

#include <glib.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct session sign(const char *token, long long expires_s)
{
    struct session session;
    char *message = g_strdup_printf("ttfleet session until %lld", expires_s);
    char *signature = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)token,
                                                strlen(token), message, -1);
    snprintf(session.text, sizeof session.text, "%lld.%s", expires_s, signature);
    g_free(signature);
    g_free(message);
    return session;
}

struct session session_begin(const char *token, int64_t now_s)
{
    return sign(token, now_s + SESSION_LIFETIME_S);
}

bool session_is_valid(const char *text, const char *token, int64_t now_s)
{
    if (!text)
        return false;
    long long expires_s = strtoll(text, NULL, 10);
    struct session wanted = sign(token, expires_s);
    return now_s < expires_s && strlen(text) == strlen(wanted.text) &&
           CRYPTO_memcmp(text, wanted.text, strlen(text)) == 0;
}
