#include "coordinator/fleet/log_limiter.h"

#include "common/clock.h"

enum {
    MOST_IN_A_PERIOD = 20
};

static const int64_t PERIOD_NS = 60 * SECOND_NS;

bool hush_lets_through(struct hush *hush, const char *note, int64_t now_ns)
{
    if (!hush->said || now_ns - hush->since_ns > PERIOD_NS) {
        json_decref(hush->said);
        *hush = (struct hush){.said = json_object(), .since_ns = now_ns};
    }
    if (json_object_get(hush->said, note) || json_object_size(hush->said) >= MOST_IN_A_PERIOD)
        return false;
    json_object_set_new(hush->said, note, json_true());
    return true;
}

void hush_fini(struct hush *hush)
{
    json_decref(hush->said);
}
