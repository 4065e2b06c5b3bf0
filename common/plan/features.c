#include "common/plan/features.h"

#include "common/system.h"
#include "common/text.h"

/* Add a row with each field of the plan that an agent must not ignore. `is_used` must be false for
 * a plan that does without the feature, so that older agents can still run that plan. */
const struct plan_feature PLAN_FEATURES[] = {
    {0},
};

void plan_write_needs(struct plan *plan, const struct plan_feature *features)
{
    json_t *needs = json_array();
    for (const struct plan_feature *feature = features; feature->name; feature++) {
        if (feature->is_used(plan))
            json_array_append_new(needs, json_string(feature->name));
    }
    if (json_array_size(needs) > 0)
        json_object_set(plan->document, "needs", needs);
    else
        json_object_del(plan->document, "needs");
    json_decref(needs);
}

static bool has_feature(const struct plan_feature *features, const char *name)
{
    for (const struct plan_feature *feature = features; feature->name; feature++) {
        if (text_equals(feature->name, name))
            return true;
    }
    return false;
}

bool plan_check_needs(const json_t *document, const struct plan_feature *features,
                      struct error *error)
{
    size_t i = 0;
    const json_t *need = NULL;
    json_array_foreach (json_object_get(document, "needs"), i, need) {
        const char *name = json_string_value(need);
        if (name && !has_feature(features, name))
            return FAIL(error, "the run needs '%s', which ttfleet-agent %s lacks; upgrade it", name,
                        TTFLEET_VERSION);
    }
    return true;
}
