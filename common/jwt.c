#include "common/jwt.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

static const double LATEST_EXPIRY_S = 1e11;

bool jwt_is_token(const char *text)
{
    static const char start_of_object[] = "eyJ"; /* {" in base64 */
    if (!text_starts_with(text, start_of_object))
        return false;
    const char *first_dot = strchr(text, '.');
    return first_dot && strchr(first_dot + 1, '.') &&
           strchr(first_dot + 1, '.') == strrchr(text, '.');
}

/* The part is base64url, with no padding. NULL unless it holds JSON. */
static json_t *decode_part(struct span part)
{
    struct buffer base64 = {0};
    buffer_append(&base64, part.data, part.length);
    text_replace(&base64, "-", "+");
    text_replace(&base64, "_", "/");
    while (base64.length % 4 != 0)
        buffer_append_byte(&base64, '=');
    unsigned char *decoded = memory_new(base64.length + 1, 1);
    int length =
        EVP_DecodeBlock(decoded, (const unsigned char *)buffer_text(&base64), (int)base64.length);
    json_t *value = length > 0 ? json_loads((const char *)decoded, 0, NULL) : NULL;
    free(decoded);
    buffer_fini(&base64);
    return value;
}

int64_t jwt_expiry_us(const char *text)
{
    if (!jwt_is_token(text))
        return 0;
    const char *payload = strchr(text, '.') + 1;
    json_t *claims = decode_part((struct span){payload, strcspn(payload, ".")});
    double expiry_s = field_number(claims, "exp");
    json_decref(claims);
    return expiry_s > 0 && expiry_s < LATEST_EXPIRY_S ? (int64_t)expiry_s * SECOND_US : 0;
}
