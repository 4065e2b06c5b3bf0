#include "agent/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdbool.h>

#include "common/memory.h"

static bool add_certificates(X509_STORE *store, const char *certificates)
{
    BIO *source = memory_checked(BIO_new_mem_buf(certificates, -1));
    bool added = false;
    for (;;) {
        X509 *certificate = PEM_read_bio_X509(source, NULL, NULL, "");
        if (!certificate)
            break;
        added |= X509_STORE_add_cert(store, certificate) == 1;
        X509_free(certificate);
    }
    BIO_free(source);
    ERR_clear_error();
    return added;
}

X509_STORE *tls_load_trust_store(const char *certificates, struct error *error)
{
    X509_STORE *store = memory_checked(X509_STORE_new());
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_TRUSTED_FIRST);
    bool loaded = certificates[0] ? add_certificates(store, certificates)
                                  : X509_STORE_set_default_paths(store) == 1;
    if (loaded)
        return store;
    X509_STORE_free(store);
    error_set(error, "no certificate authority could be loaded for HTTPS");
    return NULL;
}

CURLSH *tls_share_sessions(void)
{
    CURLSH *share = memory_checked(curl_share_init());
    curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    return share;
}
