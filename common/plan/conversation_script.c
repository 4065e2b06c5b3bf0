#include "common/plan/conversation_script.h"

#include "common/clock.h"
#include "common/plan/distribution.h"
#include "common/plan/packing.h"

static const int64_t LONGEST_US = MAX_DURATION_NS / MICROSECOND_NS;

void script_append_request(struct buffer *requests, const struct scripted_request *request)
{
    packing_append_number(requests, request->earliest_us);
    packing_append_number(requests, request->pause_us);
    packing_append_bytes(requests, request->waits_for);
    packing_append_number(requests, request->subagent);
    packing_append_number(requests, request->continues - CONTINUES_NONE);
    packing_append_number(requests, request->input_tokens);
    packing_append_number(requests, request->output_tokens);
    packing_append_bytes(requests, request->blocks);
    packing_append_bytes(requests, request->content);
}

void script_append(struct buffer *scripts, const struct conversation_script *script)
{
    packing_append_bytes(scripts, script->name);
    packing_append_number(scripts, script->gap_us);
    packing_append_number(scripts, script->request_count);
    packing_append_bytes(scripts, script->requests);
}

bool script_take(struct span *scripts, struct conversation_script *script)
{
    return packing_take_bytes(scripts, &script->name) &&
           packing_take_number(scripts, LONGEST_US, &script->gap_us) &&
           packing_take_number(scripts, MAX_SCRIPT_REQUESTS, &script->request_count) &&
           packing_take_bytes(scripts, &script->requests) && script->request_count > 0;
}

static bool are_all_before(struct span places, int64_t place)
{
    int64_t earlier = 0;
    while (places.length > 0) {
        if (!packing_take_number(&places, place, &earlier) || earlier == place)
            return false;
    }
    return true;
}

bool script_take_request(struct span *requests, int64_t place, struct scripted_request *request)
{
    int64_t continues_from_one = 0;
    bool is_whole = packing_take_number(requests, LONGEST_US, &request->earliest_us) &&
                    packing_take_number(requests, LONGEST_US, &request->pause_us) &&
                    packing_take_bytes(requests, &request->waits_for) &&
                    packing_take_number(requests, MAX_SCRIPT_REQUESTS, &request->subagent) &&
                    packing_take_number(requests, place, &continues_from_one) &&
                    packing_take_number(requests, MAX_TOKENS, &request->input_tokens) &&
                    packing_take_number(requests, MAX_TOKENS, &request->output_tokens) &&
                    packing_take_bytes(requests, &request->blocks) &&
                    packing_take_bytes(requests, &request->content);
    request->continues = continues_from_one + CONTINUES_NONE;
    return is_whole && are_all_before(request->waits_for, place);
}
