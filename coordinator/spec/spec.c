#include "coordinator/spec/spec.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/compile_documents.h"
#include "coordinator/spec/input_files.h"
#include "coordinator/spec/prices.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MAX_WEIGHT = 1000 * 1000,
    WEIGHT_SCALE = 1000 /* weights are kept as whole thousandths */
};

static bool add_region(struct spec *spec, const struct section *place, const char *name,
                       double weight)
{
    if (!text_is_name(name))
        return REFUSE(place, NULL, "'%.80s' is not a name of " NAME_RULE, name);
    if (json_object_get(spec->regions, name))
        return REFUSE(place, NULL, "%s is given twice", name);
    if (weight * WEIGHT_SCALE < 1)
        return REFUSE(place, NULL, "a share of zero; leave the region out instead");
    field_set_integer(spec->regions, name, llround(weight * WEIGHT_SCALE));
    return true;
}

/* `regions` is a list or a mapping, so only one of the two loops runs. */
static bool read_regions(struct spec *spec, const struct section *regions)
{
    const char *name = NULL;
    json_t *value = NULL;
    for (size_t i = 0; i < json_array_size(regions->value); i++) {
        struct section item = section_item(regions, i);
        name = "";
        if (!section_text(&item, NULL, &name) || !add_region(spec, &item, name, 1))
            return false;
    }
    json_object_foreach (regions->value, name, value) {
        struct section item = section_at(regions, name);
        double weight = 1;
        if (!section_number(&item, NULL, 0, MAX_WEIGHT, &weight) ||
            !add_region(spec, &item, name, weight))
            return false;
    }
    if (json_object_size(spec->regions) == 0 || json_object_size(spec->regions) > MAX_REGIONS)
        return REFUSE(regions, NULL, "expected a list of 1 to %d regions, or a weight for each",
                      MAX_REGIONS);
    return true;
}

static bool compile_regions(struct spec *spec, const struct section *root)
{
    struct section regions = key_section(root, KEY_REGIONS);
    if (!regions.value)
        return true;
    spec->regions = json_object();
    if (!read_regions(spec, &regions))
        return false;
    const json_t *first = json_object_iter_value(json_object_iter(spec->regions));
    const char *name = NULL;
    json_t *weight = NULL;
    json_object_foreach (spec->regions, name, weight) {
        if (spec->per_region && key_is_set(root, KEY_LOAD) && !json_equal(weight, first))
            return REFUSE(&regions, NULL,
                          "with `per: region` each region gets the whole load, "
                          "so weights mean nothing; give a list");
    }
    return true;
}

static bool add_rule(json_t *rules, const struct section *place)
{
    const char *text = "";
    struct slo_rule rule;
    struct error problem;
    if (!section_text(place, NULL, &text))
        return false;
    if (!slo_parse(&rule, text, &problem))
        return REFUSE(place, NULL, "%s", problem.text);
    json_array_append_new(rules, json_string(rule.text));
    return true;
}

static bool compile_slo(struct spec *spec, const struct section *root)
{
    struct section slo = key_section(root, KEY_SLO);
    json_t *rules = json_array();
    json_object_set_new(spec->plan, "slo", rules);
    if (!json_is_array(slo.value))
        return !slo.value || add_rule(rules, &slo);
    if (json_array_size(slo.value) > MAX_SLO_RULES)
        return REFUSE(&slo, NULL, "more than the limit of %d rules", MAX_SLO_RULES);
    for (size_t i = 0; i < json_array_size(slo.value); i++) {
        struct section item = section_item(&slo, i);
        if (!add_rule(rules, &item))
            return false;
    }
    return true;
}

static bool compile_limits(struct spec *spec, const struct section *root)
{
    struct section section = key_section(root, KEY_LIMITS);
    struct limits *limits = &spec->limits;
    if (!key_check_mapping(&section, KEY_LIMITS) ||
        !key_read_number(&section, KEY_LIMITS_TOKENS, &limits->tokens) ||
        !key_read_number(&section, KEY_LIMITS_COST, &limits->cost) ||
        !key_read_share(&section, KEY_LIMITS_ERRORS, &limits->error_share) ||
        !key_read_duration(&section, KEY_LIMITS_ERRORS_FOR, &limits->errors_for_ns))
        return false;
    limits->watches_errors = key_is_set(&section, KEY_LIMITS_ERRORS);
    if (limits->errors_for_ns && !limits->watches_errors)
        return REFUSE_KEY(&section, KEY_LIMITS_ERRORS_FOR,
                          "it needs `errors`, the share that may fail");
    const char *lack = prices_lack_for_a_sum(spec->plan);
    if (limits->cost > 0 && lack)
        return REFUSE_KEY(&section, KEY_LIMITS_COST, "a cost limit needs %s", lack);
    return true;
}

static bool compile_alerts(struct spec *spec, const struct section *root)
{
    struct section section = key_section(root, KEY_ALERTS);
    struct alert_rules *rules = &spec->alerts;
    if (!key_check_mapping(&section, KEY_ALERTS) ||
        !key_read_count(&section, KEY_ALERTS_AFTER, &rules->after) ||
        !key_read_count(&section, KEY_ALERTS_CLEAR_AFTER, &rules->clear_after) ||
        !key_read_count(&section, KEY_ALERTS_REGIONS, &rules->regions))
        return false;
    if (spec->regions && (size_t)rules->regions > json_object_size(spec->regions))
        return REFUSE_KEY(&section, KEY_ALERTS_REGIONS,
                          "it would never alert, since the spec's `regions` names only %zu",
                          json_object_size(spec->regions));
    return field_is(section.value, key_name(KEY_ALERTS_REMIND), "never") ||
           key_read_duration(&section, KEY_ALERTS_REMIND, &rules->remind_ns);
}

/* The top-level keys that hold a single value. */
static bool compile_settings(struct spec *spec, const struct section *root)
{
    const char *name = "";
    const char *capture = "";
    int64_t seed = 0;
    int64_t lease_ns = 0;
    bool has_preflight = true;
    if (!key_read_text(root, KEY_NAME, &name) || !key_read_count(root, KEY_SEED, &seed) ||
        !key_read_duration(root, KEY_LEASE, &lease_ns) ||
        !key_read_text(root, KEY_CAPTURE, &capture) ||
        !key_read_boolean(root, KEY_PREFLIGHT, &has_preflight) ||
        !key_read_boolean(root, KEY_SHARED, &spec->is_shared))
        return false;
    char clean_name[NAME_BYTES];
    text_clean(clean_name, sizeof clean_name, name);
    if (!name[0] || !text_equals(clean_name, name))
        return REFUSE_KEY(root, KEY_NAME, "a run's name is one line of 1 to 63 bytes");
    field_set_text(spec->plan, "name", name);
    field_set_integer(spec->plan, "seed", seed);
    field_set_integer(spec->plan, "lease_ns", lease_ns);
    field_set_flag(spec->plan, "preflight", has_preflight);
    if (!text_equals(capture, CAPTURE_MODE_NAMES[CAPTURE_NONE]))
        field_set_text(spec->plan, "capture", capture);
    return true;
}

static bool compile_workload(struct spec *spec, const struct section *root)
{
    return compile_preset(spec, root) && compile_load(spec, root) && compile_prompt(spec, root) &&
           compile_preset_output(spec, root) && compile_output(spec, root);
}

bool spec_compile(struct spec *spec, struct document *document, struct error *error)
{
    struct section root = section_root(document, error);
    *spec = (struct spec){.shown = json_incref(document->root), .plan = json_object()};
    input_files_note_spec(spec, document);
    return key_check_mapping(&root, KEY_ROOT) && compile_settings(spec, &root) &&
           compile_labels(spec, &root) && compile_check_keys_for_kind(&root) &&
           compile_workload(spec, &root) && compile_regions(spec, &root) &&
           compile_slo(spec, &root) && compile_targets(spec, &root) &&
           compile_checks(spec, &root) && compile_documents(spec, &root) &&
           compile_limits(spec, &root) && compile_alerts(spec, &root);
}

void spec_init_copy(struct spec *spec, const struct spec *original)
{
    *spec = *original;
    spec->shown = json_deep_copy(original->shown);
    spec->plan = json_deep_copy(original->plan);
    spec->regions = json_deep_copy(original->regions);
    spec->key_sources = json_deep_copy(original->key_sources);
    spec->attachment = attachment_share(original->attachment);
}

void spec_fini(struct spec *spec)
{
    json_decref(spec->shown);
    json_decref(spec->plan);
    json_decref(spec->regions);
    json_decref(spec->key_sources);
    attachment_release(spec->attachment);
    *spec = (struct spec){0};
}

static void set_concurrency(json_t *stage, size_t concurrency)
{
    field_set_integer(stage, "first_concurrency", (int64_t)concurrency);
    field_set_integer(stage, "concurrency", (int64_t)concurrency);
}

json_t *spec_plan_for(const struct spec *spec, size_t region_count)
{
    json_t *plan = json_deep_copy(spec->plan);
    json_t *load = json_object_get(plan, "load");
    field_set_integer(load, "regions", (int64_t)region_count);
    if (spec->limits.cost > 0)
        field_set_flag(plan, "has_cost_limit", true);
    if (spec->per_region) {
        field_set_integer(load, "copies", (int64_t)region_count);
    } else if (spec->one_user_a_region) {
        set_concurrency(json_array_get(json_object_get(load, "stages"), 0), region_count);
        set_concurrency(json_object_get(load, "warmup"), region_count);
    }
    return plan;
}
