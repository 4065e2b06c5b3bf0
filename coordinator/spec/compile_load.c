/* Compiles `load` into stages. Rates and counts are as the spec states them; `per: region` is
 * applied later, when the regions are known. */
#include <ctype.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/import/trace_file.h"
#include "coordinator/spec/compile.h"

enum {
    DEFAULT_REQUESTS = 20
};

static const int64_t DEFAULT_DURATION_NS = 60 * SECOND_NS;
static const double LOWEST_RATE = 1e-6;
static const double DEFAULT_BURSTINESS = 0.5;

static json_t *stage_to_json(const struct stage *stage)
{
    json_t *fields = json_object();
    field_set_integer(fields, "duration_ns", stage->duration_ns);
    field_set_integer(fields, "requests", stage->requests);
    field_set_number(fields, "first_rate", stage->first_rate);
    field_set_number(fields, "rate", stage->rate);
    field_set_integer(fields, "first_concurrency", stage->first_concurrency);
    field_set_integer(fields, "concurrency", stage->concurrency);
    return fields;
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

/* `stage` comes in as the one before, and a ramp starts from its levels. */
static bool read_listed_stage(const struct section *section, bool open_loop, int64_t cap,
                              struct stage *stage)
{
    static const char *const keys[] = {"duration", "rate", "concurrency", "ramp", NULL};
    const char *level = open_loop ? "rate" : "concurrency";
    struct stage before = *stage;
    bool ramps = false;
    *stage = (struct stage){.concurrency = cap};
    if (!section_expect_keys(section, keys) || !section_flag(section, "ramp", &ramps) ||
        !section_duration(section, "duration", MILLISECOND_NS, &stage->duration_ns) ||
        !section_number(section, "rate", 0, MAX_RATE, &stage->rate) ||
        !section_count(section, "concurrency", open_loop, MAX_CONCURRENCY, &stage->concurrency))
        return false;
    if (!section_has(section, "duration") || !section_has(section, level))
        return REFUSE(section, NULL, "each of these stages needs a `duration` and a `%s`", level);
    stage->first_rate = ramps ? before.rate : stage->rate;
    stage->first_concurrency = ramps && !open_loop ? before.concurrency : stage->concurrency;
    return true;
}

static bool any_stage_has(const struct section *list, const char *key)
{
    for (size_t i = 0; i < json_array_size(list->value); i++) {
        if (field_is_set(json_array_get(list->value, i), key))
            return true;
    }
    return false;
}

static bool read_listed_stages(const struct section *list, bool open_loop, struct stage *first,
                               json_t *stages)
{
    int64_t cap = first->concurrency;
    struct stage stage = {0};
    int64_t total_ns = 0;
    bool has_load = false;
    for (size_t i = 0; i < json_array_size(list->value); i++) {
        struct section item = section_item(list, i);
        if (!read_listed_stage(&item, open_loop, cap, &stage))
            return false;
        /* The first with any load, which the warm-up follows. */
        if (!has_load)
            *first = stage;
        has_load |= open_loop ? stage.rate > 0 : stage.concurrency > 0;
        total_ns += stage.duration_ns;
        if (total_ns > MAX_DURATION_NS)
            return REFUSE(list, NULL, "together they last longer than the limit of 366 days");
        json_array_append_new(stages, stage_to_json(&stage));
    }
    return has_load || REFUSE(list, NULL, "no stage has any load");
}

static bool compile_stages(const struct section *section, struct stage *first, json_t *load)
{
    struct section list = section_at(section, "stages");
    bool open_loop = any_stage_has(&list, "rate");
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_STAGES)
        return REFUSE(&list, NULL, "expected a list of 1 to %d stages", MAX_STAGES);
    if (first->rate > 0 || (first->concurrency > 0 && !open_loop))
        return REFUSE(section, first->rate > 0 ? "rate" : "concurrency",
                      "with `stages`, each stage states its own");
    json_object_set_new(load, "stages", json_array());
    if (!read_listed_stages(&list, open_loop, first, json_object_get(load, "stages")) ||
        !compile_arrival(section, open_loop, load) || !compile_warmup(section, first, load))
        return false;
    if (!open_loop && field_integer(json_object_get(load, "warmup"), "requests") > 0)
        return REFUSE(section, "warmup",
                      "before stages of concurrency it must be a time, such as 30s, so that "
                      "all agents change stage together");
    return true;
}

static bool compile_trace(struct spec *spec, const struct section *section, json_t *load)
{
    static const char *const rivals[] = {"rate", "arrival", "burstiness", "stages", NULL};
    for (const char *const *key = rivals; *key; key++) {
        if (section_has(section, *key))
            return REFUSE(section, *key, "a trace gives the arrivals; `speed` changes its rate");
    }
    struct trace_facts facts;
    double speed = 1;
    if (!section_number(section, "speed", 0.001, 1e6, &speed))
        return false;
    struct text_file *file = section_open_file(section, "trace", MAX_TRACE_FILE_BYTES);
    bool valid = file && trace_file_read(file, speed, &spec->attachment, &facts, section->error);
    if (valid) {
        field_set_text(load, "arrival", "trace");
        field_set_text(load, "trace", basename(text_file_name(file)));
        field_set_number(load, "speed", speed);
        field_set_integer(load, "trace_rows", facts.rows);
        field_set_integer(load, "trace_span_ns", facts.span_ns);
    }
    text_file_close(file);
    return valid;
}

static bool compile_one_stage(struct spec *spec, const struct section *section, struct stage *stage,
                              json_t *load)
{
    if (section_has(section, "trace")) {
        if (!compile_trace(spec, section, load))
            return false;
        /* A window past the trace's end would dilute the throughput. */
        if (stage->duration_ns > field_integer(load, "trace_span_ns"))
            stage->duration_ns = 0;
    } else {
        fill_in_defaults(spec, section, stage);
        if (!compile_arrival(section, stage->rate > 0, load))
            return false;
    }
    json_object_set_new(load, "stages", json_pack("[o]", stage_to_json(stage)));
    return compile_warmup(section, stage, load);
}

bool compile_load(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"concurrency", "rate",     "arrival", "burstiness",
                                       "duration",    "requests", "stages",  "trace",
                                       "speed",       "warmup",   "per",     NULL};
    static const char *const scopes[] = {"fleet", "region", NULL};
    struct section section = section_at(root, "load");
    json_t *load = field_object(spec->plan, "load");
    struct stage stage = {0};
    const char *scope = "fleet";
    if (!section_expect_keys(&section, keys) || !section_choice(&section, "per", scopes, &scope) ||
        !read_steady_stage(&section, &stage))
        return false;
    spec->per_region = text_equals(scope, "region");
    if (section_has(&section, "speed") && !section_has(&section, "trace"))
        return REFUSE(&section, "speed", "it goes with a `trace`");
    if (section_has(&section, "stages") && !section_has(&section, "trace"))
        return compile_stages(&section, &stage, load);
    return compile_one_stage(spec, &section, &stage, load);
}
