#include "coordinator/run/simulated_targets.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/spec/keys.h"

bool simulated_targets_is_at(const char *url, const char *simulator_url)
{
    return text_starts_with(url, simulator_url) && url[strlen(simulator_url)] == '/';
}

static bool is_simulator(const char *url, const json_t *simulator_urls)
{
    for (size_t i = 0; i < json_array_size(simulator_urls); i++) {
        if (simulated_targets_is_at(url, json_string_value(json_array_get(simulator_urls, i))))
            return true;
    }
    return false;
}

static struct section section_of_target(struct document *document, size_t index,
                                        struct error *error)
{
    struct section root = section_root(document, error);
    struct section list = key_section(&root, KEY_TARGETS);
    return list.value ? section_item(&list, index) : key_section(&root, KEY_TARGET);
}

bool simulated_targets_confine(struct spec *spec, struct document *document,
                               const json_t *simulator_urls, struct error *error)
{
    const json_t *targets = json_object_get(spec->plan, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        if (is_simulator(field_text(json_array_get(targets, i), "url"), simulator_urls))
            continue;
        struct section target = section_of_target(document, i, error);
        return REFUSE_KEY(&target, KEY_TARGET_URL,
                          "the demo's regions are simulated, so it measures only its own "
                          "simulators, such as %s. For a real server, start `ttfleet serve "
                          "--local-agent`",
                          json_string_value(json_array_get(simulator_urls, 0)));
    }
    field_set_flag(spec->plan, "simulated", true);
    return true;
}
