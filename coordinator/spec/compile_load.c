/* Compiles `load` into stages. Rates and counts are as the spec states them; `per: region` is
 * applied later, when the regions are known. */
#include <ctype.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"

/* What each region sends when the spec has no `load` at all. */
enum {
    REQUESTS_WITHOUT_LOAD = 20
};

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

/* Reads the level and the length that stand directly under `load`. */
static bool read_steady_stage(const struct section *section, struct stage *stage)
{
    if (!key_check_alternatives(section, KEY_LOAD_DURATION) ||
        !key_read_count(section, KEY_LOAD_CONCURRENCY, &stage->concurrency) ||
        !key_read_number(section, KEY_LOAD_RATE, &stage->rate) ||
        !key_read_duration(section, KEY_LOAD_DURATION, &stage->duration_ns) ||
        !key_read_count(section, KEY_LOAD_REQUESTS, &stage->requests))
        return false;
    if (stage->rate > 0 &&
        (double)stage->requests / stage->rate > (double)MAX_DURATION_NS / SECOND_NS)
        return REFUSE_KEY(section, KEY_LOAD_REQUESTS,
                          "at this rate they take longer than the limit of 366 days");
    stage->first_rate = stage->rate;
    stage->first_concurrency = stage->concurrency;
    return true;
}

/* The defaults that depend on which other keys are given. */
static void fill_in_defaults(struct spec *spec, const struct section *section, struct stage *stage)
{
    if (stage->rate == 0 && stage->concurrency == 0) {
        spec->one_user_a_region = true;
        stage->first_concurrency = 1;
        stage->concurrency = 1;
    }
    if (json_object_size(section->value) == 0) {
        spec->per_region = true;
        stage->requests = REQUESTS_WITHOUT_LOAD;
    }
    /* A count of requests takes the place of the default duration. */
    if (stage->requests > 0)
        stage->duration_ns = 0;
}

/* The shape of the gamma distribution of the gaps between requests; 0 means equal gaps. */
static double gap_shape_of(const char *pattern, double burstiness)
{
    if (text_equals(pattern, "gamma"))
        return burstiness;
    return text_equals(pattern, "poisson") ? 1 : 0;
}

static bool compile_arrival(const struct section *section, bool is_open_loop, json_t *load)
{
    static const enum spec_key pattern_keys[] = {KEY_LOAD_ARRIVAL, KEY_LOAD_BURSTINESS, KEY_NONE};
    const char *pattern = "";
    double burstiness = 0;
    if (!key_read_text(section, KEY_LOAD_ARRIVAL, &pattern) ||
        !key_read_number(section, KEY_LOAD_BURSTINESS, &burstiness))
        return false;
    enum spec_key given = key_first_set(section, pattern_keys);
    if (!is_open_loop && given != KEY_NONE)
        return REFUSE_KEY(section, given, "an arrival pattern needs a `rate`");
    bool has_burstiness = key_is_set(section, KEY_LOAD_BURSTINESS);
    if (has_burstiness && !key_is_set(section, KEY_LOAD_ARRIVAL))
        pattern = "gamma";
    if (has_burstiness && !text_equals(pattern, "gamma"))
        return REFUSE_KEY(section, KEY_LOAD_BURSTINESS, "it goes with `arrival: gamma`");
    field_set_text(load, "arrival", is_open_loop ? pattern : "closed");
    field_set_number(load, "gap_shape", gap_shape_of(pattern, burstiness));
    return true;
}

/* "5k" is a count. */
static bool has_time_unit(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && islower((unsigned char)text[length - 1]) && text[length - 1] != 'k';
}

static bool read_warmup_length(const struct section *section, struct stage *warmup)
{
    const char *name = key_name(KEY_LOAD_WARMUP);
    const char *text = "";
    if (!key_read_text(section, KEY_LOAD_WARMUP, &text))
        return false;
    if (has_time_unit(text))
        return section_duration(section, name, 0, &warmup->duration_ns);
    return section_count(section, name, 0, MAX_REQUESTS, &warmup->requests);
}

/* The warm-up runs at the level at which measuring begins. */
static bool compile_warmup(const struct section *section, const struct stage *first, json_t *load)
{
    struct stage warmup = {
        .rate = first->first_rate > 0 ? first->first_rate : first->rate,
        .concurrency = first->first_concurrency ? first->first_concurrency : first->concurrency,
    };
    warmup.first_rate = warmup.rate;
    warmup.first_concurrency = warmup.concurrency;
    if (!read_warmup_length(section, &warmup))
        return false;
    json_object_set_new(load, "warmup", stage_to_json(&warmup));
    return true;
}

/* In a closed loop, 0 users make a pause. In an open loop it is a cap, which cannot be 0. */
static bool read_stage_concurrency(const struct section *section, bool is_open_loop,
                                   int64_t *concurrency)
{
    if (is_open_loop)
        return section_count(section, key_name(KEY_STAGE_CONCURRENCY), 1, MAX_CONCURRENCY,
                             concurrency);
    return key_read_count(section, KEY_STAGE_CONCURRENCY, concurrency);
}

/* On entry `stage` holds the stage before, since a ramp starts from its level. */
static bool read_listed_stage(const struct section *section, bool is_open_loop, int64_t cap,
                              struct stage *stage)
{
    enum spec_key level = is_open_loop ? KEY_STAGE_RATE : KEY_STAGE_CONCURRENCY;
    struct stage before = *stage;
    bool ramps = false;
    *stage = (struct stage){.concurrency = cap};
    if (!key_check_mapping(section, KEY_LOAD_STAGES) ||
        !key_read_boolean(section, KEY_STAGE_RAMP, &ramps) ||
        !key_read_duration(section, KEY_STAGE_DURATION, &stage->duration_ns) ||
        !key_read_number(section, KEY_STAGE_RATE, &stage->rate) ||
        !read_stage_concurrency(section, is_open_loop, &stage->concurrency))
        return false;
    if (!key_is_set(section, KEY_STAGE_DURATION) || !key_is_set(section, level))
        return REFUSE(section, NULL, "each of these stages needs a `duration` and a `%s`",
                      key_name(level));
    stage->first_rate = ramps ? before.rate : stage->rate;
    stage->first_concurrency = ramps && !is_open_loop ? before.concurrency : stage->concurrency;
    return true;
}

static bool any_stage_has_rate(const struct section *list)
{
    for (size_t i = 0; i < json_array_size(list->value); i++) {
        struct section item = section_item(list, i);
        if (key_is_set(&item, KEY_STAGE_RATE))
            return true;
    }
    return false;
}

/* `first_with_load` gets the first stage that is not a pause. */
static bool read_listed_stages(const struct section *list, bool is_open_loop, int64_t cap,
                               json_t *stages, struct stage *first_with_load)
{
    struct stage stage = {0};
    int64_t total_ns = 0;
    bool has_load = false;
    for (size_t i = 0; i < json_array_size(list->value); i++) {
        struct section item = section_item(list, i);
        if (!read_listed_stage(&item, is_open_loop, cap, &stage))
            return false;
        if (!has_load)
            *first_with_load = stage;
        has_load |= is_open_loop ? stage.rate > 0 : stage.concurrency > 0;
        total_ns += stage.duration_ns;
        if (total_ns > MAX_DURATION_NS)
            return REFUSE(list, NULL, "together they last longer than the limit of 366 days");
        json_array_append_new(stages, stage_to_json(&stage));
    }
    return has_load || REFUSE(list, NULL, "no stage has any load");
}

/* Beside `stages`, the only level that may stand under `load` is an open loop's cap. */
static bool compile_stages(const struct section *section, const struct stage *steady, json_t *load)
{
    struct section list = key_section(section, KEY_LOAD_STAGES);
    bool is_open_loop = any_stage_has_rate(&list);
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_STAGES)
        return REFUSE(&list, NULL, "expected a list of 1 to %d stages", MAX_STAGES);
    if (steady->rate > 0 || (steady->concurrency > 0 && !is_open_loop))
        return REFUSE_KEY(section, steady->rate > 0 ? KEY_LOAD_RATE : KEY_LOAD_CONCURRENCY,
                          "with `stages`, each stage states its own");
    json_t *stages = json_array();
    json_object_set_new(load, "stages", stages);
    struct stage first = {0};
    if (!read_listed_stages(&list, is_open_loop, steady->concurrency, stages, &first) ||
        !compile_arrival(section, is_open_loop, load) || !compile_warmup(section, &first, load))
        return false;
    if (!is_open_loop && field_integer(json_object_get(load, "warmup"), "requests") > 0)
        return REFUSE_KEY(section, KEY_LOAD_WARMUP,
                          "before stages of concurrency it must be a time, such as 30s, so that "
                          "all agents change stage together");
    return true;
}

static bool compile_one_stage(struct spec *spec, const struct section *section, struct stage *stage,
                              json_t *load)
{
    if (field_is(load, "arrival", "trace")) {
        /* A trace runs to its end by default. A window past its end would dilute the throughput. */
        if (!key_is_set(section, KEY_LOAD_DURATION) ||
            stage->duration_ns > field_integer(load, "trace_span_ns"))
            stage->duration_ns = 0;
    } else {
        fill_in_defaults(spec, section, stage);
        /* With no length, each of a trace's conversations is replayed once. */
        if (key_is_set(section, KEY_LOAD_TRACE) && !key_is_set(section, KEY_LOAD_DURATION))
            stage->duration_ns = 0;
        if (!compile_arrival(section, stage->rate > 0, load))
            return false;
    }
    json_object_set_new(load, "stages", json_pack("[o]", stage_to_json(stage)));
    return compile_warmup(section, stage, load);
}

static bool check_start(const struct section *section, const json_t *load)
{
    struct section trace = key_section(section, KEY_LOAD_TRACE);
    if (field_is(load, "start", "middle") && !field_is(load, "arrival", "closed"))
        return REFUSE_KEY(&trace, KEY_TRACE_START,
                          "`middle` goes with a `concurrency`, and not with a `rate`");
    return true;
}

bool compile_load(struct spec *spec, const struct section *root)
{
    struct section section = key_section(root, KEY_LOAD);
    json_t *load = field_object(spec->plan, "load");
    struct stage steady = {0};
    const char *scope = "";
    if (!key_check_mapping(&section, KEY_LOAD) || !key_read_text(&section, KEY_LOAD_PER, &scope) ||
        !read_steady_stage(&section, &steady))
        return false;
    spec->per_region = text_equals(scope, "region");
    bool has_trace = key_is_set(&section, KEY_LOAD_TRACE);
    bool has_level =
        steady.rate > 0 || steady.concurrency > 0 || key_is_set(&section, KEY_LOAD_STAGES);
    if (!has_level && !section_expect_value(&section, key_name(KEY_LOAD_TRACE)))
        return false;
    if (key_is_set(&section, KEY_LOAD_SPEED) && !has_trace)
        return REFUSE_KEY(&section, KEY_LOAD_SPEED, "it goes with a `trace`");
    if (has_trace && !compile_trace(spec, root))
        return false;
    bool valid = key_is_set(&section, KEY_LOAD_STAGES)
                     ? compile_stages(&section, &steady, load)
                     : compile_one_stage(spec, &section, &steady, load);
    return valid && check_start(&section, load);
}
