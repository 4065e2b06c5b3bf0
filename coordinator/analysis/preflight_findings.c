#include "coordinator/analysis/preflight_findings.h"

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/failure_counts.h"
#include "coordinator/import/reading.h"

/* With which servers turn down what a request holds. llama.cpp uses 500 for that. */
static const int64_t REJECTING_STATUSES[] = {400, 413, 415, 422, 500};

static bool were_all_rejected(const struct group_summary *group)
{
    int64_t rejected = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(REJECTING_STATUSES); i++)
        rejected +=
            group_failures_with_cause(group, cause_name_of_http_status(REJECTING_STATUSES[i]).text);
    return group->requests.ok == 0 && rejected > 0 && rejected == requests_failed(&group->requests);
}

static bool sends_media(const struct plan *plan)
{
    size_t i = 0;
    const json_t *account = NULL;
    json_array_foreach (json_object_get(plan->document, "files"), i, account) {
        if (field_is_set(account, FIELD_ROLE_NAMES[ROLE_MEDIA]))
            return true;
    }
    return plan->prompt.images.count > 0;
}

/* NULL if the plan shows no difference. */
static const char *describe_difference(const struct plan *plan)
{
    if (plan->prompt.documents > 1)
        return "has one text. It may limit the size of a batch: send fewer in each (--documents), "
               "or raise its limit";
    if (sends_media(plan))
        return "has only text. The model may take no images or audio, or not "
               "so many or so large";
    return NULL;
}

void find_unlike_preflight(const struct evidence *evidence)
{
    const char *difference = describe_difference(evidence->plan);
    bool is_explained = evidence->target->conversations.overflow.requests > 0;
    if (evidence->plan->preflight && difference && !is_explained &&
        were_all_rejected(evidence->all))
        FIND(
            evidence, "unlike_preflight",
            "The server turned down all of the run's requests, but took the preflight's, which %s.",
            difference);
}
