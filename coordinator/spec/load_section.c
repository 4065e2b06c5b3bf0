/* Compiles `load` into stages. Rates and counts are as the spec states them; `per: region` is
 * applied later, when the regions are known. */
#include <ctype.h>
#include <string.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/spec/parts.h"

enum {
    DEFAULT_REQUESTS = 20
};

static const int64_t DEFAULT_DURATION_NS = 60 * SECOND_NS;
static const double LOWEST_RATE = 1e-6;
static const double DEFAULT_BURSTINESS = 0.5;

static json_t *stage_to_json(const struct stage *stage)
{
    return json_pack("{sI sI sf sf sI sI}", "duration_ns", (json_int_t)stage->duration_ns,
                     "requests", (json_int_t)stage->requests, "first_rate", stage->first_rate,
                     "rate", stage->rate, "first_concurrency", (json_int_t)stage->first_concurrency,
                     "concurrency", (json_int_t)stage->concurrency);
}

/* The keys that stand directly under `load`. */
static bool read_steady_stage(const struct section *section, struct stage *stage)
{
    static const char *const lengths[] = {"duration", "requests", "stages", NULL};
    if (!section_expect_one_of(section, lengths) ||
        !section_count(section, "concurrency", 1, MAX_CONCURRENCY, &stage->concurrency) ||
        !section_number(section, "rate", LOWEST_RATE, MAX_RATE, &stage->rate) ||
        !section_duration(section, "duration", MILLISECOND_NS, &stage->duration_ns) ||
        !section_count(section, "requests", 1, MAX_REQUESTS, &stage->requests))
        return false;
    if (stage->rate > 0 &&
        (double)stage->requests / stage->rate > (double)MAX_DURATION_NS / SECOND_NS)
        return REFUSE(section, "requests",
                      "at this rate they take longer than the limit of 366 days");
    stage->first_rate = stage->rate;
    stage->first_concurrency = stage->concurrency;
    return true;
}

static void fill_in_defaults(struct spec *spec, const struct section *section, struct stage *stage)
{
    if (stage->rate == 0 && stage->concurrency == 0) {
        spec->one_user_a_region = true;
        stage->first_concurrency = 1;
        stage->concurrency = 1;
    }
    if (json_object_size(section->value) == 0) {
        spec->per_region = true;
        stage->requests = DEFAULT_REQUESTS;
    }
    if (stage->duration_ns == 0 && stage->requests == 0)
        stage->duration_ns = DEFAULT_DURATION_NS;
}

static bool compile_arrival(const struct section *section, bool open_loop, json_t *load)
{
    static const char *const patterns[] = {"poisson", "constant", "gamma", NULL};
    const char *pattern = section_has(section, "burstiness") ? "gamma" : "poisson";
    double shape = DEFAULT_BURSTINESS;
    if (!section_choice(section, "arrival", patterns, &pattern) ||
        !section_number(section, "burstiness", 0.01, 1000, &shape))
        return false;
    if (!open_loop && (section_has(section, "arrival") || section_has(section, "burstiness")))
        return REFUSE(section, section_has(section, "arrival") ? "arrival" : "burstiness",
                      "an arrival pattern needs a `rate`");
    if (!text_equals(pattern, "gamma") && section_has(section, "burstiness"))
        return REFUSE(section, "burstiness", "it goes with `arrival: gamma`");
    if (!text_equals(pattern, "gamma"))
        shape = text_equals(pattern, "poisson") ? 1 : 0;
    field_set_text(load, "arrival", open_loop ? pattern : "closed");
    field_set_number(load, "gap_shape", shape);
    return true;
}

static bool has_time_unit(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && islower((unsigned char)text[length - 1]) && text[length - 1] != 'k';
}

/* The warm-up holds the level at which measuring begins. */
static bool compile_warmup(const struct section *section, const struct stage *first, json_t *load)
{
    const char *text = "0";
    struct stage warmup = {
        .rate = first->first_rate > 0 ? first->first_rate : first->rate,
        .concurrency = first->first_concurrency ? first->first_concurrency : first->concurrency,
    };
    warmup.first_rate = warmup.rate;
    warmup.first_concurrency = warmup.concurrency;
    if (!section_text(section, "warmup", &text))
        return false;
    if (has_time_unit(text) ? !section_duration(section, "warmup", 0, &warmup.duration_ns)
                            : !section_count(section, "warmup", 0, MAX_REQUESTS, &warmup.requests))
        return false;
    json_object_set_new(load, "warmup", stage_to_json(&warmup));
    return true;
}

bool compile_load(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"concurrency", "rate",   "arrival", "burstiness", "duration",
                                       "requests",    "warmup", "per",     NULL};
    static const char *const scopes[] = {"fleet", "region", NULL};
    struct section section = section_at(root, "load");
    json_t *load = field_object(spec->plan, "load");
    struct stage stage = {0};
    const char *scope = "fleet";
    if (!section_expect_keys(&section, keys) || !section_choice(&section, "per", scopes, &scope) ||
        !read_steady_stage(&section, &stage))
        return false;
    spec->per_region = text_equals(scope, "region");
    fill_in_defaults(spec, &section, &stage);
    json_object_set_new(load, "stages", json_pack("[o]", stage_to_json(&stage)));
    return compile_arrival(&section, stage.rate > 0, load) &&
           compile_warmup(&section, &stage, load);
}
