#include "coordinator/run/request.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"

static struct brief *brief_new(void)
{
    struct brief *brief = memory_new(1, sizeof *brief);
    random_id(brief->key);
    return brief;
}

struct brief *brief_compile(struct submission *submission, struct error *error)
{
    struct brief *brief = brief_new();
    brief->submission = submission;
    brief->wait_ns = submission->wait_ns;
    brief->agents = (size_t)submission->agents;
    if (series_init(&brief->series, submission, &brief->spec, error))
        return brief;
    brief_free(brief);
    return NULL;
}

struct brief *brief_for_slot(const char *schedule, const struct spec *spec, int64_t wait_ns)
{
    struct brief *brief = brief_new();
    spec_init_copy(&brief->spec, spec);
    text_clean(brief->schedule, sizeof brief->schedule, schedule);
    brief->wait_ns = wait_ns;
    brief->is_served = true;
    return brief;
}

struct brief *brief_for_stored(json_t *run)
{
    const json_t *kept = json_object_get(run, "served");
    struct brief *brief = brief_new();
    text_clean(brief->key, sizeof brief->key, field_text(run, "key"));
    text_clean(brief->schedule, sizeof brief->schedule, field_text(kept, "schedule"));
    brief->is_served = true;
    brief->stored = json_incref(run);
    brief->spec = (struct spec){
        .plan = json_incref(json_object_get(run, "plan")),
        .regions = json_incref(json_object_get(kept, "regions")),
        .limits = {.watches_errors = field_is_set(kept, "error_share"),
                   .error_share = field_number(kept, "error_share"),
                   .errors_for_ns = field_integer(kept, "errors_for_ns")},
    };
    return brief;
}

json_t *brief_keepsake(const struct brief *brief)
{
    const struct limits *limits = &brief->spec.limits;
    if (!brief->is_served)
        return NULL;
    return json_pack("{ss sO* so* sI}", "schedule", brief->schedule, "regions", brief->spec.regions,
                     "error_share", limits->watches_errors ? json_real(limits->error_share) : NULL,
                     "errors_for_ns", (json_int_t)limits->errors_for_ns);
}

void brief_free(struct brief *brief)
{
    if (!brief)
        return;
    series_fini(&brief->series);
    submission_free(brief->submission);
    spec_fini(&brief->spec);
    json_decref(brief->stored);
    free(brief);
}
