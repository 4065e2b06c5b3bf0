#include "coordinator/cli/http_flags.h"

#include "common/input/text_file.h"
#include "coordinator/spec/document.h"

const struct option_rule HTTP_ACCESS_FLAGS[] = {
    {"--token-file", "FILE", "holds the bearer token (default: $TTFLEET_TOKEN)", NULL, false},
    {"--read-token-file", "FILE", "holds a second token, which can only read", NULL, false},
    {"--tls-cert", "FILE", "serve HTTPS with this PEM certificate chain", NULL, false},
    {"--tls-key", "FILE", "and its key", NULL, false},
    {0},
};

bool http_flags_read_address(struct http_flags *flags, const struct options *options,
                             const char *default_address, struct error *error)
{
    const char *address = options_text(options, "--http");
    flags->settings.may_use_other_port = !address;
    return address_parse(&flags->settings.address, address ? address : default_address, error) ||
           FAIL(error, "--http: %s", error->text);
}

static bool read_tls(struct http_flags *flags, const struct options *options, struct error *error)
{
    const char *certificate = options_text(options, "--tls-cert");
    const char *key = options_text(options, "--tls-key");
    if (!certificate || !key)
        return certificate == key || FAIL(error, "--tls-cert and --tls-key go together");
    if (!text_file_read(certificate, MAX_SPEC_BYTES, &flags->certificate, error) ||
        !text_file_read(key, MAX_SPEC_BYTES, &flags->key, error))
        return false;
    flags->settings.certificate = buffer_text(&flags->certificate);
    flags->settings.key = buffer_text(&flags->key);
    return true;
}

bool http_flags_read_access(struct http_flags *flags, const struct options *options,
                            const char *token, struct error *error)
{
    struct http_server_settings *settings = &flags->settings;
    struct token_sources sources = {
        .path = options_text(options, "--token-file"),
        .variable = token,
        .read_only_path = options_text(options, "--read-token-file"),
    };
    settings->tokens = tokens_new(sources, error);
    if (!settings->tokens || !read_tls(flags, options, error))
        return false;
    return tokens_are_required(settings->tokens) || address_is_local(&settings->address) ||
           FAIL(error,
                "anyone who reaches %s could start runs; set TTFLEET_TOKEN, or give --token-file",
                options_text(options, "--http"));
}

void http_flags_fini(struct http_flags *flags)
{
    tokens_free(flags->settings.tokens);
    buffer_fini(&flags->certificate);
    buffer_fini(&flags->key);
}
