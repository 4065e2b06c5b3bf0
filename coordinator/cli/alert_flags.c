#include "coordinator/cli/alert_flags.h"

#include <string.h>

#include "common/url_origin.h"
#include "coordinator/spec/secrets.h"

const struct option_rule ALERT_FLAGS[] = {
    {"--webhook", "URL", "post alerts here, as Slack takes them; may be '${VAR}'", NULL, false},
    {"--alertmanager", "URL", "hand alerts to this Prometheus Alertmanager; may be '${VAR}'", NULL,
     false},
    {"--public-url", "URL", "where people reach the web app, for the links in alerts", NULL, false},
    {0},
};

/* Leaves `url` empty if the flag is not given. */
static bool read_url(struct buffer *url, const struct options *options, const char *flag,
                     struct error *error)
{
    const char *given = options_text(options, flag);
    struct secret_place place = {.document = &(struct document){0}};
    struct url_origin origin;
    if (!given)
        return true;
    if (!secrets_expand(place, given, url, error))
        return FAIL(error, "%s: %s", flag, error->text);
    return url_origin_parse(&origin, buffer_text(url), error) ||
           FAIL(error, "%s: expected an http or https URL", flag);
}

/* For a URL that paths are added to. */
static bool read_base_url(struct buffer *url, const struct options *options, const char *flag,
                          struct error *error)
{
    if (!read_url(url, options, flag, error))
        return false;
    if (strpbrk(buffer_text(url), "?#"))
        return FAIL(error, "%s: expected a URL with no '?' or '#'", flag);
    while (text_ends_with(buffer_text(url), "/"))
        url->data[--url->length] = '\0';
    return true;
}

static const char *text_or_null(const struct buffer *url)
{
    return url->length > 0 ? buffer_text(url) : NULL;
}

bool alert_flags_read(struct alert_settings *settings, struct alert_urls *urls,
                      const struct options *options, struct error *error)
{
    if (!read_url(&urls->webhook, options, "--webhook", error) ||
        !read_base_url(&urls->alertmanager, options, "--alertmanager", error) ||
        !read_base_url(&urls->public, options, "--public-url", error))
        return false;
    if (strchr(buffer_text(&urls->public), '@'))
        return FAIL(error,
                    "--public-url: every alert shows it, so leave out the user and password");
    *settings = (struct alert_settings){
        .webhook_url = text_or_null(&urls->webhook),
        .alertmanager_url = text_or_null(&urls->alertmanager),
        .public_url = text_or_null(&urls->public),
    };
    return true;
}

void alert_urls_fini(struct alert_urls *urls)
{
    buffer_fini(&urls->webhook);
    buffer_fini(&urls->alertmanager);
    buffer_fini(&urls->public);
}
