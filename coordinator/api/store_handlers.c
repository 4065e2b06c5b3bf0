#include "coordinator/api/store_handlers.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/suggestion.h"

bool run_reference_is_file(const char *reference)
{
    bool names_a_run = !reference[strspn(reference, "0123456789")] ||
                       text_equals(reference, "last") || text_ends_with(reference, "@last");
    return !names_a_run && (strpbrk(reference, "./") || access(reference, F_OK) == 0);
}

bool exchange_read_limit(struct exchange *exchange, int64_t *limit)
{
    const char *text = field_text(exchange->parameters, "limit");
    double number = 0;
    if (!field_is_set(exchange->parameters, "limit"))
        return true;
    if (!quantity_number(text, &number, &exchange->error) || number > INT32_MAX ||
        number != floor(number))
        return FAIL(&exchange->error, "limit: expected a whole number");
    *limit = (int64_t)number;
    return true;
}

bool exchange_check_text_body(struct exchange *exchange, const char *const *known)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (exchange->body, key, value) {
        if (text_index(known, key) < 0) {
            error_set_unknown(&exchange->error, "key", key, known);
            return false;
        }
        if (!json_is_string(value))
            return FAIL(&exchange->error, "%s: expected text", key);
    }
    return true;
}

enum http_status exchange_open_run(struct snapshot *snapshot, const struct store_context *store,
                                   struct exchange *exchange, const char *parameter)
{
    const char *reference = field_text(exchange->parameters, parameter);
    if (store->reads_files && run_reference_is_file(reference))
        return snapshot_open_records_file(snapshot, reference, &exchange->error) ? HTTP_OK
                                                                                 : HTTP_BAD_REQUEST;
    enum run_lookup lookup =
        snapshot_open(snapshot, store->store_path, reference, &exchange->error);
    if (lookup == RUN_FOUND)
        return HTTP_OK;
    return lookup == RUN_NOT_FOUND ? HTTP_NOT_FOUND : HTTP_INTERNAL_ERROR;
}
