#include "coordinator/pki/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "common/memory.h"

enum {
    SERIAL_BITS = 127,
    EXTENSIONS_PER_ROLE = 4
};

struct extension {
    int kind;
    const char *value;
};

/* An agent's certificate has a DNS name because TLS would otherwise match host names against its
 * common name, and an agent with the right name could pose as the coordinator. */
static const struct extension EXTENSIONS[][EXTENSIONS_PER_ROLE] = {
    [ROLE_AUTHORITY] = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                        {NID_key_usage, "critical,keyCertSign"},
                        {NID_subject_key_identifier, "hash"}},
    [ROLE_COORDINATOR] = {{NID_basic_constraints, "critical,CA:FALSE"},
                          {NID_key_usage, "critical,digitalSignature"},
                          {NID_ext_key_usage, "serverAuth"},
                          {NID_subject_alt_name, "DNS:" COORDINATOR_DNS_NAME}},
    [ROLE_AGENT] = {{NID_basic_constraints, "critical,CA:FALSE"},
                    {NID_key_usage, "critical,digitalSignature"},
                    {NID_ext_key_usage, "clientAuth"},
                    {NID_subject_alt_name, "DNS:agent.ttfleet.invalid"}},
};

static bool add_extensions(X509 *certificate, X509 *issuer, enum certificate_role role)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool added = true;
    for (size_t i = 0; added && i < EXTENSIONS_PER_ROLE && EXTENSIONS[role][i].value; i++) {
        X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, EXTENSIONS[role][i].kind,
                                                        EXTENSIONS[role][i].value);
        added = extension && X509_add_ext(certificate, extension, -1) == 1;
        X509_EXTENSION_free(extension);
    }
    return added;
}

static bool add_to_subject(X509 *certificate, int kind, const char *text)
{
    return !text ||
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), kind, MBSTRING_UTF8,
                                      (const unsigned char *)text, -1, -1, 0) == 1;
}

static bool set_serial_and_dates(X509 *certificate)
{
    BIGNUM *serial = memory_checked(BN_new());
    bool done =
        BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
        BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
        ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1 &&
        ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1;
    BN_free(serial);
    return done;
}

/* With no issuer, the certificate signs itself. */
static bool sign(X509 *certificate, EVP_PKEY *key, enum certificate_role role,
                 const struct credentials *issuer)
{
    X509 *authority = issuer ? credentials_parse_certificate(issuer->certificate) : NULL;
    EVP_PKEY *authority_key = issuer ? credentials_parse_key(issuer->key) : NULL;
    X509 *signer = issuer ? authority : certificate;
    EVP_PKEY *signing_key = issuer ? authority_key : key;
    bool done = signer && signing_key && X509_check_private_key(signer, signing_key) == 1 &&
                X509_set_issuer_name(certificate, X509_get_subject_name(signer)) == 1 &&
                add_extensions(certificate, signer, role) &&
                X509_sign(certificate, signing_key, EVP_sha256()) > 0;
    X509_free(authority);
    EVP_PKEY_free(authority_key);
    return done;
}

static char *take_text(BIO *sink)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(sink, &bytes);
    char *text = memory_checked(strndup(length > 0 ? bytes : "", (size_t)length));
    BIO_reset(sink);
    return text;
}

static bool write_pem(X509 *certificate, EVP_PKEY *key, struct credentials *issued)
{
    BIO *sink = memory_checked(BIO_new(BIO_s_mem()));
    bool done = PEM_write_bio_X509(sink, certificate) == 1;
    issued->certificate = take_text(sink);
    done = done && PEM_write_bio_PrivateKey(sink, key, NULL, NULL, 0, NULL, NULL) == 1;
    issued->key = take_text(sink);
    BIO_free(sink);
    return done;
}

bool certificate_issue(enum certificate_role role, const char *name, const char *region,
                       const struct credentials *issuer, struct credentials *issued,
                       struct error *error)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = memory_checked(X509_new());
    bool done = key && X509_set_version(certificate, X509_VERSION_3) == 1 &&
                X509_set_pubkey(certificate, key) == 1 && set_serial_and_dates(certificate) &&
                add_to_subject(certificate, NID_organizationalUnitName, region) &&
                add_to_subject(certificate, NID_commonName, name) &&
                sign(certificate, key, role, issuer) && write_pem(certificate, key, issued);
    X509_free(certificate);
    EVP_PKEY_free(key);
    if (done)
        return true;
    const char *reason = ERR_reason_error_string(ERR_get_error());
    return FAIL(error, "cannot make a certificate: %s",
                reason ? reason : "the authority's files are damaged");
}
