#include "coordinator/spec/spec.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/share.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MAX_WEIGHT = 1000 * 1000,
    WEIGHT_STEPS = 1000
};

static const int64_t DEFAULT_LEASE_NS = 60 * SECOND_NS;

static bool add_region(struct spec *spec, const struct section *place, const char *name,
                       double weight)
{
    if (!text_is_name(name))
        return REFUSE(place, NULL, "'%.80s' is not a name of " NAME_RULE, name);
    if (json_object_get(spec->regions, name))
        return REFUSE(place, NULL, "%s is given twice", name);
    if (weight * WEIGHT_STEPS < 1)
        return REFUSE(place, NULL, "a share of zero; leave the region out instead");
    field_set_integer(spec->regions, name, llround(weight * WEIGHT_STEPS));
    return true;
}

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
    struct section regions = section_at(root, "regions");
    if (!regions.value)
        return true;
    spec->regions = json_object();
    if (!read_regions(spec, &regions))
        return false;
    const json_t *first = json_object_iter_value(json_object_iter(spec->regions));
    const char *name = NULL;
    json_t *weight = NULL;
    json_object_foreach (spec->regions, name, weight) {
        if (spec->per_region && section_has(root, "load") && !json_equal(weight, first))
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
    struct section slo = section_at(root, "slo");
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

bool spec_has_prices(const struct spec *spec)
{
    size_t i = 0;
    const json_t *target = NULL;
    json_array_foreach (json_object_get(spec->plan, "targets"), i, target) {
        if (!field_is_set(target, "price"))
            return false;
    }
    return true;
}

static bool compile_limits(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"tokens", "cost", "errors", "errors_for", NULL};
    struct section section = section_at(root, "limits");
    struct limits *limits = &spec->limits;
    if (!section_expect_keys(&section, keys) ||
        !section_number(&section, "tokens", 1, 1e15, &limits->tokens) ||
        !section_number(&section, "cost", 1e-9, 1e12, &limits->cost) ||
        !section_share(&section, "errors", &limits->error_share) ||
        !section_duration(&section, "errors_for", SECOND_NS, &limits->errors_for_ns))
        return false;
    limits->watches_errors = section_has(&section, "errors");
    if (limits->errors_for_ns && !limits->watches_errors)
        return REFUSE(&section, "errors_for", "it needs `errors`, the share that may fail");
    if (limits->cost > 0 && !spec_has_prices(spec))
        return REFUSE(&section, "cost", "a cost limit needs a `price` on every target");
    return true;
}

static bool compile_settings(struct spec *spec, const struct section *root)
{
    const char *name = "run";
    int64_t seed = 1;
    int64_t lease_ns = DEFAULT_LEASE_NS;
    if (!section_text(root, "name", &name) ||
        !section_count(root, "seed", 0, INT64_C(1) << 53, &seed) ||
        !section_duration(root, "lease", SECOND_NS, &lease_ns) ||
        !section_flag(root, "shared", &spec->is_shared))
        return false;
    char shown[NAME_BYTES];
    text_clean(shown, sizeof shown, name);
    if (!name[0] || !text_equals(shown, name))
        return REFUSE(root, "name", "a run's name is one line of 1 to 63 bytes");
    field_set_text(spec->plan, "name", name);
    field_set_integer(spec->plan, "seed", seed);
    field_set_integer(spec->plan, "lease_ns", lease_ns);
    field_set_flag(spec->plan, "preflight", true);
    return true;
}

bool spec_compile(struct spec *spec, struct document *document, struct error *error)
{
    static const char *const keys[] = {"target", "targets",  "name",   "prompt", "output",
                                       "load",   "regions",  "slo",    "limits", "lease",
                                       "seed",   "schedule", "shared", NULL};
    struct section root = section_root(document, error);
    *spec = (struct spec){.shown = json_incref(document->root), .plan = json_object()};
    return section_expect_keys(&root, keys) && compile_settings(spec, &root) &&
           compile_load(spec, &root) && compile_prompt(spec, &root) &&
           compile_output(spec, &root) && compile_regions(spec, &root) &&
           compile_slo(spec, &root) && compile_targets(spec, &root) && compile_limits(spec, &root);
}

void spec_init_copy(struct spec *spec, const struct spec *original)
{
    *spec = *original;
    spec->shown = json_deep_copy(original->shown);
    spec->plan = json_deep_copy(original->plan);
    spec->regions = json_deep_copy(original->regions);
    spec->attachment = (struct buffer){0};
    buffer_append(&spec->attachment, buffer_text(&original->attachment),
                  original->attachment.length);
}

void spec_fini(struct spec *spec)
{
    json_decref(spec->shown);
    json_decref(spec->plan);
    json_decref(spec->regions);
    buffer_fini(&spec->attachment);
    *spec = (struct spec){0};
}

static void set_users(json_t *stage, size_t users)
{
    field_set_integer(stage, "first_concurrency", (int64_t)users);
    field_set_integer(stage, "concurrency", (int64_t)users);
}

json_t *spec_plan_for(const struct spec *spec, size_t region_count)
{
    json_t *plan = json_deep_copy(spec->plan);
    json_t *load = json_object_get(plan, "load");
    field_set_integer(load, "regions", (int64_t)region_count);
    if (spec->per_region) {
        field_set_integer(load, "copies", (int64_t)region_count);
    } else if (spec->one_user_a_region) {
        set_users(json_array_get(json_object_get(load, "stages"), 0), region_count);
        set_users(json_object_get(load, "warmup"), region_count);
    }
    return plan;
}
