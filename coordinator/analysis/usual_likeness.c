#include "coordinator/analysis/usual_likeness.h"

#include "common/json_fields.h"
#include "coordinator/spec/keys.h"

/* Either object may be NULL, and a key may be missing from both. */
static bool agree_on(const json_t *one, const json_t *other, const char *key)
{
    const json_t *value = json_object_get(one, key);
    const json_t *other_value = json_object_get(other, key);
    return value == other_value || json_equal(value, other_value);
}

static const json_t *spec_section(const struct run_summary *run, enum spec_key key)
{
    return json_object_get(run->spec, key_name(key));
}

static void forget_users(json_t *stage)
{
    json_object_del(stage, "first_concurrency");
    json_object_del(stage, "concurrency");
}

/* The plan's load, less what follows from the number of regions. A spec that gives no number of
 * users has one in each region. */
static json_t *load_in_any_fleet(const struct run_summary *run)
{
    const json_t *written = spec_section(run, KEY_LOAD);
    json_t *load = json_deep_copy(json_object_get(run->plan, "load"));
    json_object_del(load, "regions");
    if (field_is_set(load, "copies"))
        field_set_flag(load, "copies", true);
    if (!field_is_set(written, key_name(KEY_LOAD_CONCURRENCY)) &&
        !field_is_set(written, key_name(KEY_LOAD_STAGES))) {
        forget_users(json_array_get(json_object_get(load, "stages"), 0));
        forget_users(json_object_get(load, "warmup"));
    }
    return load;
}

static bool have_same_load(const struct run_summary *one, const struct run_summary *other)
{
    json_t *load = load_in_any_fleet(one);
    json_t *other_load = load_in_any_fleet(other);
    bool is_same = json_equal(load, other_load);
    json_decref(load);
    json_decref(other_load);
    return is_same;
}

bool likeness_of_workloads(const struct run_summary *one, const struct run_summary *other)
{
    return agree_on(one->plan, other->plan, "prompt") &&
           agree_on(one->plan, other->plan, "output") &&
           agree_on(spec_section(one, KEY_PROMPT), spec_section(other, KEY_PROMPT),
                    key_name(KEY_PROMPT_TEXT)) &&
           have_same_load(one, other);
}

/* A stored plan lacks the bodies, which the spec has with their secrets masked. */
struct target_settings {
    const json_t *planned; /* NULL if the run has no such target */
    const json_t *written;
};

static struct target_settings settings_of(const struct run_summary *run, const char *name)
{
    const json_t *planned = json_object_get(run->plan, "targets");
    const json_t *listed = spec_section(run, KEY_TARGETS);
    for (size_t i = 0; i < json_array_size(planned); i++) {
        if (field_is(json_array_get(planned, i), "name", name))
            return (struct target_settings){
                .planned = json_array_get(planned, i),
                .written = listed ? json_array_get(listed, i) : spec_section(run, KEY_TARGET),
            };
    }
    return (struct target_settings){0};
}

bool likeness_of_targets(const struct run_summary *one, const struct run_summary *other,
                         const char *target)
{
    static const char *const planned_keys[] = {"name",   "url",  "model",      "api", "connection",
                                               "stream", "http", "uses_proxy", NULL};
    struct target_settings own = settings_of(one, target);
    struct target_settings others = settings_of(other, target);
    for (const char *const *key = planned_keys; *key; key++) {
        if (!agree_on(own.planned, others.planned, *key))
            return false;
    }
    return agree_on(own.written, others.written, key_name(KEY_TARGET_EXTRA_BODY)) &&
           agree_on(own.written, others.written, key_name(KEY_TARGET_BODY));
}
