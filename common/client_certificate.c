#include "common/client_certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/credentials.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

static bool read_chain(STACK_OF(X509) * chain, const char *pem, struct error *error)
{
    BIO *source = memory_checked(BIO_new_mem_buf(pem, -1));
    ERR_clear_error();
    for (X509 *next = PEM_read_bio_X509(source, NULL, NULL, ""); next;
         next = PEM_read_bio_X509(source, NULL, NULL, ""))
        sk_X509_push(chain, next);
    BIO_free(source);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return FAIL(error, "certificate %d of the file is damaged", sk_X509_num(chain) + 1);
    return sk_X509_num(chain) > 0 ||
           FAIL(error, "the file holds no PEM certificate; " HOW_TO_MAKE_PEM);
}

static bool read_key(EVP_PKEY **key, const json_t *fields, struct error *error)
{
    bool has_own_file = field_is_set(fields, "key");
    const char *pem = field_text(fields, has_own_file ? "key" : "chain");
    if (strstr(pem, "BEGIN ENCRYPTED PRIVATE KEY") || strstr(pem, "Proc-Type: 4,ENCRYPTED"))
        return FAIL(error, "its private key is encrypted; `openssl pkey` makes a copy without the "
                           "passphrase");
    if (!strstr(pem, "PRIVATE KEY-----"))
        return FAIL(error, has_own_file ? "`client_key` holds no PEM private key"
                                        : "the file holds no private key; name the file that does "
                                          "with `client_key`");
    *key = credentials_parse_key(pem);
    return *key || FAIL(error, "its private key is damaged, or of a kind that TLS does not use");
}

static bool find_own(struct client_certificate *certificate, struct error *error)
{
    for (int i = 0; i < sk_X509_num(certificate->issuers); i++) {
        if (X509_check_private_key(sk_X509_value(certificate->issuers, i), certificate->key) == 1) {
            certificate->own = sk_X509_delete(certificate->issuers, i);
            return true;
        }
    }
    return FAIL(error, "the private key does not match the certificate");
}

struct client_certificate *client_certificate_parse(const json_t *fields, struct error *error)
{
    struct client_certificate *certificate = memory_new(1, sizeof *certificate);
    certificate->issuers = memory_checked(sk_X509_new_null());
    bool is_valid = read_chain(certificate->issuers, field_text(fields, "chain"), error) &&
                    read_key(&certificate->key, fields, error) && find_own(certificate, error);
    ERR_clear_error();
    if (is_valid)
        return certificate;
    client_certificate_free(certificate);
    return NULL;
}

void client_certificate_free(struct client_certificate *certificate)
{
    if (!certificate)
        return;
    X509_free(certificate->own);
    sk_X509_pop_free(certificate->issuers, X509_free);
    EVP_PKEY_free(certificate->key);
    free(certificate);
}

static bool refuse_date(const char *problem, const ASN1_TIME *date, struct error *error)
{
    struct tm parts = {0};
    char text[NAME_BYTES];
    ASN1_TIME_to_tm(date, &parts);
    strftime(text, sizeof text, "%Y-%m-%d %H:%M UTC", &parts);
    return FAIL(error, "the certificate %s %s", problem, text);
}

bool client_certificate_check_dates(const struct client_certificate *certificate,
                                    struct error *error)
{
    const ASN1_TIME *start = X509_get0_notBefore(certificate->own);
    const ASN1_TIME *end = X509_get0_notAfter(certificate->own);
    if (X509_cmp_current_time(end) < 0)
        return refuse_date("expired at", end, error);
    if (X509_cmp_current_time(start) > 0)
        return refuse_date("is not valid before", start, error);
    return true;
}
