#include "common/plan/features.h"

#include "common/json_fields.h"
#include "common/plan/documents.h"
#include "common/plan/packed_trace.h"
#include "common/system.h"
#include "common/text.h"

static bool any_target(const struct plan *plan, bool (*matches)(const struct target *target))
{
    for (size_t i = 0; i < plan->target_count; i++) {
        if (matches(&plan->targets[i]))
            return true;
    }
    return false;
}

static bool has_backend_header(const struct target *target)
{
    return target->backend_header[0] != '\0';
}

static bool has_several_metrics_urls(const struct target *target)
{
    return target->metrics_url_count > 1;
}

static bool names_requests(const struct target *target)
{
    return target->names_requests;
}

static bool has_changing_key(const struct target *target)
{
    return target->has_changing_key;
}

static bool has_client_certificates(const struct target *target)
{
    return target->client_certificates != NULL;
}

static bool is_signed(const struct target *target)
{
    return target->aws != NULL;
}

static bool uses_prompts_output_lengths(const struct plan *plan)
{
    return !plan->replays_trace && !plan->output.tokens && !plan_sends_documents(plan);
}

static bool uses_other_block_size(const struct plan *plan)
{
    return plan->block_tokens != TRACE_BLOCK_TOKENS && plan->prompt.cache != CACHE_NONE;
}

static bool uses_shared_histories(const struct plan *plan)
{
    return plan->prompt.in_histories > 0 && plan->prompt.cache == CACHE_PREFIX;
}

/* Prompts are in the chat API's form, and 0.1.0 translates only their text. */
static bool uses_translated_prompts(const struct plan *plan)
{
    return field_flag(json_object_get(plan->document, "prompt"), "is_translated");
}

static bool limits_cost_of_cache_writes(const struct plan *plan)
{
    for (size_t i = 0; plan->has_cost_limit && i < plan->target_count; i++) {
        const struct price *price = &plan->targets[i].price;
        if (price->cache_write != price->input)
            return true;
    }
    return false;
}

static bool uses_backend_header(const struct plan *plan)
{
    return any_target(plan, has_backend_header);
}

static bool uses_capture(const struct plan *plan)
{
    return plan->capture != CAPTURE_NONE;
}

/* An older agent would check only the first against its owner's rules. */
static bool uses_several_metrics_urls(const struct plan *plan)
{
    return any_target(plan, has_several_metrics_urls);
}

static bool uses_scripts(const struct plan *plan)
{
    return plan->script_count > 0;
}

static bool uses_varying_think_time(const struct plan *plan)
{
    return plan->prompt.think_times || plan->prompt.think_distribution;
}

static bool uses_checks(const struct plan *plan)
{
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (plan->checks[i])
            return true;
    }
    return false;
}

static bool uses_images(const struct plan *plan)
{
    return plan->prompt.images.count > 0;
}

static bool uses_placeholders(const struct plan *plan)
{
    return any_target(plan, names_requests);
}

static bool uses_changing_keys(const struct plan *plan)
{
    return any_target(plan, has_changing_key);
}

static bool uses_client_certificates(const struct plan *plan)
{
    return any_target(plan, has_client_certificates);
}

static bool uses_aws_signatures(const struct plan *plan)
{
    return any_target(plan, is_signed);
}

/* Add a row with each field of the plan that an agent must not ignore. `is_used` must be false for
 * a plan that does without the feature, so that older agents can still run that plan. */
const struct plan_feature PLAN_FEATURES[] = {
    {"embeddings_and_rerank", plan_sends_documents},
    {"prompt_output_lengths", uses_prompts_output_lengths},
    {"trace_block_size", uses_other_block_size},
    {"shared_histories", uses_shared_histories},
    {"translated_prompts", uses_translated_prompts},
    {"cache_write_price", limits_cost_of_cache_writes},
    {"backend_header", uses_backend_header},
    {"capture", uses_capture},
    {"several_metrics_urls", uses_several_metrics_urls},
    {"conversation_traces", uses_scripts},
    {"varying_think_time", uses_varying_think_time},
    {"checks", uses_checks},
    {"made_up_images", uses_images},
    {"request_placeholders", uses_placeholders},
    {"changing_keys", uses_changing_keys},
    {"client_certificates", uses_client_certificates},
    {"aws_signatures", uses_aws_signatures},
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
