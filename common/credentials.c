#include "common/credentials.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    SIGNED_TEXT_BYTES = 160,
    SIGNATURE_BYTES = 512
};

void credentials_fini(struct credentials *credentials)
{
    free(credentials->authority);
    free(credentials->certificate);
    free(credentials->key);
    *credentials = (struct credentials){0};
}

X509 *credentials_parse_certificate(const char *pem)
{
    BIO *source = memory_checked(BIO_new_mem_buf(pem, -1));
    X509 *certificate = PEM_read_bio_X509(source, NULL, NULL, "");
    BIO_free(source);
    return certificate;
}

EVP_PKEY *credentials_parse_key(const char *pem)
{
    BIO *source = memory_checked(BIO_new_mem_buf(pem, -1));
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    BIO_free(source);
    return key;
}

static bool check_issuer(X509 *authority, X509 *certificate, struct error *error)
{
    X509_STORE *store = memory_checked(X509_STORE_new());
    X509_STORE_CTX *context = memory_checked(X509_STORE_CTX_new());
    bool issued = X509_STORE_add_cert(store, authority) == 1 &&
                  X509_STORE_CTX_init(context, store, certificate, NULL) == 1 &&
                  X509_STORE_CTX_set_purpose(context, X509_PURPOSE_SSL_CLIENT) == 1 &&
                  X509_verify_cert(context) == 1;
    if (!issued)
        error_set(error, "the certificate is not that of an agent of this fleet (%s)",
                  X509_verify_cert_error_string(X509_STORE_CTX_get_error(context)));
    X509_STORE_CTX_free(context);
    X509_STORE_free(store);
    return issued;
}

static bool read_identity(X509 *certificate, struct identity *identity, struct error *error)
{
    *identity = (struct identity){0};
    X509_NAME *subject = X509_get_subject_name(certificate);
    X509_NAME_get_text_by_NID(subject, NID_commonName, identity->name, NAME_BYTES);
    X509_NAME_get_text_by_NID(subject, NID_organizationalUnitName, identity->region, NAME_BYTES);
    BIGNUM *serial = memory_checked(ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), NULL));
    char *digits = memory_checked(BN_bn2hex(serial));
    text_clean(identity->serial, sizeof identity->serial, digits);
    OPENSSL_free(digits);
    BN_free(serial);
    if (!text_is_name(identity->name) || !text_is_name(identity->region))
        return FAIL(error, "the certificate names no agent and region");
    return true;
}

bool credentials_identify(const char *authority, const char *certificate, struct identity *identity,
                          struct error *error)
{
    X509 *issuer = credentials_parse_certificate(authority);
    X509 *own = credentials_parse_certificate(certificate);
    bool known = false;
    if (issuer && own)
        known = check_issuer(issuer, own, error) && read_identity(own, identity, error);
    else
        error_set(error, "a certificate is damaged or missing");
    X509_free(issuer);
    X509_free(own);
    return known;
}

/* The fixed prefix keeps the signature from being valid for anything else, such as a TLS
 * handshake. */
static size_t write_signed_text(unsigned char signed_text[SIGNED_TEXT_BYTES], const char *challenge)
{
    return (size_t)snprintf((char *)signed_text, SIGNED_TEXT_BYTES, "ttfleet agent proof 1:%.128s",
                            challenge);
}

bool credentials_sign(const char *key, const char *challenge, struct buffer *signature)
{
    unsigned char signed_text[SIGNED_TEXT_BYTES];
    size_t signed_length = write_signed_text(signed_text, challenge);
    unsigned char bytes[SIGNATURE_BYTES];
    size_t length = sizeof bytes;
    EVP_PKEY *signer = credentials_parse_key(key);
    EVP_MD_CTX *context = memory_checked(EVP_MD_CTX_new());
    bool done = signer && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, signer) == 1 &&
                EVP_DigestSign(context, bytes, &length, signed_text, signed_length) == 1;
    if (done)
        buffer_append(signature, bytes, length);
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(signer);
    return done;
}

bool credentials_verify(const char *certificate, const char *challenge, struct span signature)
{
    unsigned char signed_text[SIGNED_TEXT_BYTES];
    size_t signed_length = write_signed_text(signed_text, challenge);
    X509 *signer = credentials_parse_certificate(certificate);
    EVP_MD_CTX *context = memory_checked(EVP_MD_CTX_new());
    bool genuine =
        signer &&
        EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, X509_get0_pubkey(signer)) == 1 &&
        EVP_DigestVerify(context, (const unsigned char *)signature.data, signature.length,
                         signed_text, signed_length) == 1;
    EVP_MD_CTX_free(context);
    X509_free(signer);
    return genuine;
}
