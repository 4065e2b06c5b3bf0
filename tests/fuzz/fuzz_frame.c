/* Bytes from a link: frames, and the batch or the share inside them. */
#include <stdlib.h>

#include "common/histogram.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "common/wire/batch.h"
#include "common/wire/message.h"
#include "tests/fuzz/target.h"

static void read_batch(struct span body)
{
    struct batch batch;
    struct histogram gaps = {0};
    batch_decode(&batch, body);
    for (size_t i = 0; i < batch.records.count; i++)
        histogram_merge_encoded(&gaps, buffer_span(&batch.records.items[i].gaps));
    histogram_value_at(&gaps, gaps.total);
    histogram_fini(&gaps);
    batch_fini(&batch);
}

static void read_share(const struct message *message)
{
    struct plan plan;
    struct share share;
    struct error error;
    struct attachment *prompts = attachment_new(ATTACHMENT_PROMPTS);
    if (attachment_receive(prompts, message->payload, &error)) {
        for (size_t i = 0; i < attachment_prompt_count(prompts); i++)
            json_decref(memory_checked(attachment_prompt(prompts, i)));
    }
    if (plan_init(&plan, json_object_get(message->fields, "plan"), &error))
        plan_attach(&plan, prompts, &error);
    plan_fini(&plan);
    attachment_release(prompts);
    if (share_from_json(&share, json_object_get(message->fields, "share"), &error) &&
        share_fraction(&share) > 1)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {(const char *)data, size};
    struct message message;
    struct error error;
    read_batch(bytes);
    while (message_take(&bytes, MAX_FRAME_BYTES, &message, &error) == FRAME_TAKEN) {
        read_batch(message.payload);
        read_share(&message);
        json_decref(message.fields);
    }
    return 0;
}
