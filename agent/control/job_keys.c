#include "agent/control/job_keys.h"

#include "common/json_fields.h"
#include "common/plan/target_keys.h"
#include "common/text.h"

void job_keys_take(struct job_keys *keys, const json_t *message)
{
    for (size_t i = 0; keys->plan && i < keys->plan->target_count; i++) {
        const struct target *target = &keys->plan->targets[i];
        const json_t *sent = json_object_get(json_object_get(message, "keys"), target->name);
        struct error ignored;
        if (target->key_history && target_keys_check(sent, &ignored))
            key_history_add(target->key_history, sent);
    }
    text_clean(keys->version, sizeof keys->version, field_text(message, "keys_version"));
}

bool job_keys_init(struct job_keys *keys, struct plan *plan, const json_t *prepare,
                   struct error *error)
{
    keys->plan = plan;
    for (size_t i = 0; i < plan->target_count; i++) {
        if (plan->targets[i].has_changing_key)
            plan->targets[i].key_history = key_history_new(&plan->targets[i]);
    }
    job_keys_take(keys, prepare);
    for (size_t i = 0; i < plan->target_count; i++) {
        struct target *target = &plan->targets[i];
        struct current_keys first = target_current_keys(target);
        target->key = first.key;
        if (target->has_changing_key && (target->aws ? !first.aws : !first.key[0]))
            return FAIL(error, "the run came without the key of target %s", target->name);
    }
    return true;
}

void job_keys_fini(struct job_keys *keys)
{
    for (size_t i = 0; keys->plan && i < keys->plan->target_count; i++)
        key_history_free(keys->plan->targets[i].key_history);
}
