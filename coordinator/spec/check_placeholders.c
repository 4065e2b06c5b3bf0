#include "coordinator/spec/check_placeholders.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/plan.h"

/* What other tools call a conversation. Sent as it is, one would put every request on one replica.
 */
static const char *const MISTAKEN_PLACEHOLDERS[] = {
    "{{session}}", "{{session_id}}", "{{conversation_id}}", "{{ conversation }}", NULL};

static bool check_text(const struct target_draft *draft, enum spec_key key, const char *text)
{
    if (strstr(text, CONVERSATION_PLACEHOLDER) || strstr(text, REQUEST_ID_PLACEHOLDER))
        field_set_flag(draft->target, "names_requests", true);
    for (const char *const *mistaken = MISTAKEN_PLACEHOLDERS; *mistaken; mistaken++) {
        if (strstr(text, *mistaken))
            return REFUSE_KEY(draft->section, key, "%s is no placeholder; write %s", *mistaken,
                              CONVERSATION_PLACEHOLDER);
    }
    return true;
}

static bool check_key(const struct target_draft *draft, enum spec_key key)
{
    char *text = json_dumps(json_object_get(draft->unmasked_section, key_name(key)),
                            JSON_COMPACT | JSON_ENCODE_ANY);
    bool valid = !text || check_text(draft, key, text);
    free(text);
    return valid;
}

bool target_check_placeholders(const struct target_draft *draft)
{
    return check_key(draft, KEY_TARGET_HEADERS) && check_key(draft, KEY_TARGET_EXTRA_BODY) &&
           check_key(draft, KEY_TARGET_BODY);
}
