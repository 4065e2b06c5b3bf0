#include "tests/bench/referee/answer.h"

#include <inttypes.h>

#include "common/clock.h"

#define EVENT_START                                                                                \
    "data: {\"id\":\"chatcmpl-5f1c0a9e7b2d4c68\",\"object\":\"chat.completion.chunk\","            \
    "\"created\":1700000000,\"model\":\"m\",\"choices\":["

bool answerer_open_log(struct answerer *answerer, const char *path)
{
    answerer->log = fopen(path, "we");
    return answerer->log &&
           fputs("request_id,outcome,wait_ns,arrived_ns,uploaded_ns,first_ns,last_ns,tokens,"
                 "client_port,request_offset,first_offset,last_offset\n",
                 answerer->log) >= 0;
}

bool answerer_close_log(struct answerer *answerer)
{
    bool had_failed = ferror(answerer->log);
    return fclose(answerer->log) == 0 && !had_failed;
}

static void log_answer(const struct answer *answer, const char *outcome)
{
    const struct request *request = &answer->request;
    fprintf(answer->answerer->log,
            "%s,%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64
            ",%d,%" PRId64 ",%" PRId64 ",%" PRId64 "\n",
            request->id, outcome, answer->wait_ns, request->first_byte_ns, request->last_byte_ns,
            answer->first.handed_ns, answer->last.handed_ns, answer->sent,
            answer->transport->client_port, request->offset, answer->first.offset,
            answer->last.offset);
}

static void end_stream(struct answer *answer, const char *outcome)
{
    log_answer(answer, outcome);
    due_queue_remove(&answer->answerer->queue, &answer->deadline);
    answer->is_streaming = false;
    answer->writer->release(answer);
}

void answer_cut(struct answer *answer)
{
    if (answer->is_streaming)
        end_stream(answer, "cut");
    else
        answer->writer->release(answer);
}

static bool happens(struct answerer *answerer, double share)
{
    return share > 0 && random_unit(&answerer->random) < share;
}

static void begin_stream(struct answer *answer)
{
    struct answerer *answerer = answer->answerer;
    const struct behavior *behavior = &answerer->behavior;
    answer->tokens = request_output_tokens(&answer->request);
    answer->closes_connection = happens(answerer, behavior->close_share);
    answer->wait_ns =
        behavior->ttft_ns + (int64_t)((double)behavior->jitter_ns * random_unit(&answerer->random));
    answer->deadline =
        (struct deadline){.due_ns = clock_wall_ns() + answer->wait_ns, .owner = answer};
    answer->is_streaming = true;
    due_queue_add(&answerer->queue, &answer->deadline);
    answer->writer->write_headers(answer);
}

void answer_begin(struct answer *answer)
{
    answer->request.last_byte_ns = answer->transport->arrived_ns;
    answer->wait_ns = 0;
    answer->sent = 0;
    answer->first = answer->last = (struct token_mark){0};
    bool is_post = answer->request.is_post;
    if (is_post && !happens(answer->answerer, answer->answerer->behavior.error_share)) {
        begin_stream(answer);
        return;
    }
    if (is_post)
        log_answer(answer, "error");
    answer->writer->write_empty(answer, is_post ? 500 : 200);
    answer->writer->release(answer);
}

/* Valid until the next call. */
static struct span next_events(const struct answer *answer, bool is_last)
{
    static struct buffer events;
    buffer_clear(&events);
    buffer_append_text(&events, EVENT_START "{\"index\":0,\"delta\":{");
    if (answer->sent == 0)
        buffer_append_text(&events, "\"role\":\"assistant\",");
    buffer_append_text(&events, "\"content\":\" word\"},\"logprobs\":null,\"finish_reason\":");
    buffer_append_text(&events, is_last ? "\"length\"}]}\n\n" : "null}]}\n\n");
    int64_t prompt_tokens = request_prompt_tokens(&answer->request);
    if (is_last)
        buffer_format(&events,
                      EVENT_START "],\"usage\":{\"prompt_tokens\":%" PRId64
                                  ",\"completion_tokens\":%" PRId64 ",\"total_tokens\":%" PRId64
                                  "}}\n\ndata: [DONE]\n\n",
                      prompt_tokens, answer->tokens, prompt_tokens + answer->tokens);
    return buffer_span(&events);
}

static void send_token(struct answer *answer)
{
    struct answerer *answerer = answer->answerer;
    bool is_last = answer->sent + 1 == answer->tokens;
    if (!answer->writer->write_events(answer, next_events(answer, is_last), is_last)) {
        end_stream(answer, "cut");
        return;
    }
    answer->last = (struct token_mark){answer->transport->handed_ns, answer->transport->sent_bytes};
    if (++answer->sent == 1)
        answer->first = answer->last;
    if (is_last) {
        end_stream(answer, "ok");
        return;
    }
    bool stalls = answer->sent == 1 && happens(answerer, answerer->behavior.stall_share);
    due_queue_postpone(&answerer->queue, &answer->deadline,
                       answerer->behavior.gap_ns + (stalls ? answerer->behavior.stall_ns : 0));
}

int64_t answerer_next_due_ns(const struct answerer *answerer)
{
    const struct deadline *first = due_queue_first(&answerer->queue);
    return first ? first->due_ns : 0;
}

void answerer_send_due_tokens(struct answerer *answerer, int most)
{
    for (int i = 0; i < most; i++) {
        const struct deadline *first = due_queue_first(&answerer->queue);
        if (!first || first->due_ns > clock_wall_ns())
            return;
        send_token(first->owner);
    }
}
