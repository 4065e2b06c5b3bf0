#include "common/plan/unpacked_script.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static bool has_whole_requests(struct conversation_script script)
{
    struct scripted_request request;
    for (int64_t place = 0; place < script.request_count; place++) {
        if (!script_take_request(&script.requests, place, &request))
            return false;
    }
    return script.requests.length == 0;
}

bool scripts_are_whole(struct span trace, int64_t count)
{
    struct conversation_script script;
    for (int64_t i = 0; i < count; i++) {
        if (!script_take(&trace, &script) || !has_whole_requests(script))
            return false;
    }
    return trace.length == 0;
}

struct unpacked_script *script_unpack(const struct conversation_script *script)
{
    size_t request_bytes = (size_t)script->request_count * sizeof(struct scripted_request);
    struct unpacked_script *unpacked = memory_new(1, sizeof *unpacked + request_bytes);
    struct span requests = script->requests;
    unpacked->user_count = 1;
    unpacked->request_count = script->request_count;
    for (int64_t place = 0; place < script->request_count; place++)
        script_take_request(&requests, place, &unpacked->requests[place]);
    return unpacked;
}

struct unpacked_script *script_share(struct unpacked_script *script)
{
    script->user_count++;
    return script;
}

void script_release(struct unpacked_script *script)
{
    if (script && --script->user_count == 0)
        free(script);
}

/* The place of each subagent's last request, by its number. The caller frees it. */
static int64_t *find_last_places(const struct unpacked_script *script)
{
    int64_t highest = 0;
    for (int64_t place = 0; place < script->request_count; place++)
        highest = greatest(highest, script->requests[place].subagent);
    int64_t *last_places = memory_new((size_t)highest + 1, sizeof *last_places);
    for (int64_t place = 0; place < script->request_count; place++)
        last_places[script->requests[place].subagent] = place;
    return last_places;
}

int64_t script_draw_middle(const struct unpacked_script *script, struct random *random)
{
    int64_t count = script->request_count;
    int64_t *last_places = find_last_places(script);
    int64_t busy_until = -1;
    int64_t chosen = 0;
    uint64_t candidates = 0;
    for (int64_t place = 0; place < count - 1 && 4 * place <= 3 * count; place++) {
        int64_t subagent = script->requests[place].subagent;
        if (subagent > 0)
            busy_until = greatest(busy_until, last_places[subagent]);
        /* Reservoir sampling: each candidate is as likely as another to be left chosen. */
        if (place > busy_until && 4 * place >= count && random_below(random, ++candidates) == 0)
            chosen = place;
    }
    free(last_places);
    return chosen;
}
