/* Compiles a target's `price`.
 *
 * Only prices for tokens go under the plan's "price", which agents spend their budgets by. An older
 * agent would take an hourly price there for tokens that are free. */
#include <string.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/plan/plan.h"
#include "coordinator/spec/call_kind.h"
#include "coordinator/spec/compile_target.h"

static const enum spec_key TOKEN_PRICE_KEYS[] = {KEY_PRICE_INPUT, KEY_PRICE_OUTPUT,
                                                 KEY_PRICE_CACHED, KEY_PRICE_CACHE_WRITE, KEY_NONE};

static bool compile_token_prices(const struct section *section, json_t *target)
{
    struct price price = {0};
    if (!key_read_number(section, KEY_PRICE_INPUT, &price.input) ||
        !key_read_number(section, KEY_PRICE_OUTPUT, &price.output) ||
        !key_read_number(section, KEY_PRICE_CACHED, &price.cached) ||
        !key_read_number(section, KEY_PRICE_CACHE_WRITE, &price.cache_write))
        return false;
    bool has_output = spec_call_kind(section->document) == CALL_GENERATION;
    if (!has_output && !key_is_set(section, KEY_PRICE_INPUT))
        return REFUSE(section, NULL, "a price needs `input`, per million tokens, or else `hour`");
    if (has_output &&
        (!key_is_set(section, KEY_PRICE_INPUT) || !key_is_set(section, KEY_PRICE_OUTPUT)))
        return REFUSE(section, NULL,
                      "a price needs `input` and `output`, per million tokens, or else `hour`");
    if (!key_is_set(section, KEY_PRICE_CACHED))
        price.cached = price.input;
    json_t *fields = field_object(target, "price");
    field_set_number(fields, "input", price.input);
    field_set_number(fields, "cached", price.cached);
    if (key_is_set(section, KEY_PRICE_CACHE_WRITE))
        field_set_number(fields, "cache_write", price.cache_write);
    field_set_number(fields, "output", price.output);
    return true;
}

static bool compile_hourly_price(const struct section *section, json_t *target)
{
    double price = 0;
    enum spec_key token_key = key_first_set(section, TOKEN_PRICE_KEYS);
    if (token_key != KEY_NONE)
        return REFUSE_KEY(section, token_key,
                          "a price is for tokens or by the `hour`, and cannot be both");
    if (!key_read_number(section, KEY_PRICE_HOUR, &price))
        return false;
    field_set_number(target, "price_per_hour", price);
    return true;
}

static bool compile_amounts(const struct section *section, json_t *target)
{
    if (key_is_set(section, KEY_PRICE_HOUR))
        return compile_hourly_price(section, target);
    bool has_only_gpus =
        key_is_set(section, KEY_PRICE_GPUS) && json_object_size(section->value) == 1;
    return has_only_gpus || compile_token_prices(section, target);
}

static bool compile_gpus(const struct section *section, json_t *target)
{
    int64_t gpus = 0;
    if (!key_read_count(section, KEY_PRICE_GPUS, &gpus))
        return false;
    if (gpus > 0)
        field_set_integer(target, "gpus", gpus);
    return true;
}

static bool compile_currency(const struct section *section, json_t *target)
{
    const char *currency = NULL;
    if (!key_read_text(section, KEY_PRICE_CURRENCY, &currency))
        return false;
    if (currency && strlen(currency) >= CURRENCY_BYTES)
        return REFUSE_KEY(section, KEY_PRICE_CURRENCY,
                          "it may have at most %d characters, such as USD", CURRENCY_BYTES - 1);
    if (currency)
        field_set_text(target, "currency", currency);
    return true;
}

bool target_compile_price(const struct target_draft *draft)
{
    struct section section = key_section(draft->section, KEY_TARGET_PRICE);
    if (!section.value)
        return true;
    return key_check_mapping(&section, KEY_TARGET_PRICE) &&
           compile_amounts(&section, draft->target) && compile_gpus(&section, draft->target) &&
           compile_currency(&section, draft->target);
}
