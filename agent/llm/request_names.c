#include "agent/llm/request_names.h"

#include "common/plan/plan.h"

struct request_names request_names_alone(const char *request_id)
{
    struct request_names names;
    text_clean(names.request_id, sizeof names.request_id, request_id);
    text_clean(names.conversation, sizeof names.conversation, request_id);
    return names;
}

void request_names_fill(const struct request_names *names, struct buffer *text)
{
    text_replace(text, REQUEST_ID_PLACEHOLDER, names->request_id);
    text_replace(text, CONVERSATION_PLACEHOLDER, names->conversation);
}
