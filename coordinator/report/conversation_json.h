/* coordinator/report/conversation_json.h: the keys of a target's conversations and prefix cache. */
#pragma once

#include "coordinator/analysis/conversation_summary.h"
#include "coordinator/report/json_mapper.h"

/* They stand beside the target's groups, each only if the run has the like. */
void map_conversation_summary(struct json_mapper *mapper, struct conversation_summary *summary);
