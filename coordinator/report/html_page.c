#include "coordinator/report/html_page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* The build makes this from coordinator/web/page.html. */
extern const char PAGE_HTML[];

enum {
    MAX_PAGE_BYTES = 2000 * 1000
};

static void allow_by_hash(struct buffer *policy, const char *source)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char base64[2 * SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)source, strlen(source), digest);
    EVP_EncodeBlock(base64, digest, sizeof digest);
    buffer_format(policy, " 'sha256-%s'", (const char *)base64);
}

static void write_policy(struct buffer *policy, const struct html_page *page)
{
    buffer_append_text(policy, "default-src 'none'; base-uri 'none'; form-action 'none'; ");
    if (page->calls_api)
        buffer_append_text(policy, "connect-src 'self'; ");
    buffer_append_text(policy, "img-src data:; style-src");
    allow_by_hash(policy, page->style);
    buffer_append_text(policy, "; script-src");
    allow_by_hash(policy, page->script);
}

/* Every '<' is escaped, so that no text in the data can end its script element. */
static void write_data(struct buffer *text, const json_t *data)
{
    size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    char *encoded = memory_checked(json_dumps(data, flags));
    buffer_append_text(text, encoded);
    text_replace(text, "<", "\\u003c");
    free(encoded);
}

/* Copies the template up to the placeholder, and returns what follows that. */
static const char *copy_up_to(struct buffer *html, const char *template, const char *placeholder)
{
    const char *place = memory_checked(strstr(template, placeholder));
    buffer_format(html, "%.*s", (int)(place - template), template);
    return place + strlen(placeholder);
}

static struct buffer render(const struct html_page *page, const json_t *data)
{
    struct buffer html = {0};
    struct buffer encoded = {0};
    write_data(&encoded, data);

    const char *rest = copy_up_to(&html, PAGE_HTML, "/* policy */");
    write_policy(&html, page);
    rest = copy_up_to(&html, rest, "/* style */");
    buffer_append_text(&html, page->style);
    rest = copy_up_to(&html, rest, "{\"data\": null}");
    buffer_append_text(&html, buffer_text(&encoded));
    rest = copy_up_to(&html, rest, "<!-- script -->");
    buffer_format(&html, "<script>%s</script>", page->script);
    buffer_append_text(&html, rest);

    buffer_fini(&encoded);
    return html;
}

void html_page_print(FILE *out, const struct html_page *page, const json_t *data)
{
    struct buffer html = render(page, data);
    fputs(buffer_text(&html), out);
    buffer_fini(&html);
}

bool html_page_fits(const struct html_page *page, const json_t *data)
{
    struct buffer html = render(page, data);
    bool fits = html.length < MAX_PAGE_BYTES;
    buffer_fini(&html);
    return fits;
}
