/* agent/llm/response_stats.h: collects what an answer has held so far. Dialects report each event's
 * contents here, and only this file turns them into the timings and token counts of a record. No
 * I/O, and no allocation for each token. */
#pragma once

#include "agent/llm/capture.h"
#include "agent/llm/finish_reason.h"
#include "agent/llm/think_tags.h"
#include "agent/llm/token_timeline.h"
#include "agent/llm/token_usage.h"
#include "agent/llm/tool_calls.h"
#include "agent/stream/json_scan.h"
#include "common/histogram.h"
#include "common/record.h"

enum {
    MAX_SERVER_MESSAGE_BYTES = 8 * 1024,
    MAX_KEPT_ANSWER_BYTES = 1024 * 1024, /* later pieces are left out */
};

struct response_stats {
    struct scanner *scanner;
    bool recognized; /* a dialect sets this on any event of its API */
    bool finished;   /* a finish reason came; usage may follow */
    bool ended;      /* the end marker came */
    bool failed;
    bool refused;
    bool reached_limit; /* the answer is complete, so no later error can spoil it */
    char finish_reason[32];
    struct buffer model;
    struct buffer provider; /* to which a gateway passed the request on */
    struct buffer message;  /* why it failed, in the server's words */

    struct token_usage usage;
    int64_t server_queue_us;
    int64_t server_prefill_us;
    int64_t server_processing_us;

    struct token_event event; /* the one that is being read */
    struct token_usage usage_before_event;
    int64_t chunks; /* token events */
    struct token_timeline timeline;
    int64_t longest_gap_ns;
    int64_t longest_gap_from_ns;
    struct histogram gaps;

    struct thinking thinking;
    bool reasoning_streamed;
    bool answer_streamed;
    uint64_t streamed_calls; /* for a dialect: a bit for each open call whose arguments have come */
    bool keeps_answer;
    bool keeps_reasoning; /* only its end */
    struct buffer answer;
    struct buffer end_of_reasoning;
    struct tool_calls calls;
    struct capture *capture; /* borrowed; NULL unless the answer's text is to be copied there */
};

void response_stats_init(struct response_stats *stats, struct scanner *scanner, bool keeps_answer);
void response_stats_fini(struct response_stats *stats);

/* Call these around each event. However many tokens it holds, it counts as one token event. */
void response_stats_begin_event(struct response_stats *stats, int64_t arrived_ns);
void response_stats_end_event(struct response_stats *stats);

/* Each of these ignores a node that is missing or empty. */
void response_stats_add_text(struct response_stats *stats, const struct node *text);
void response_stats_add_refusal(struct response_stats *stats, const struct node *text);
void response_stats_add_reasoning(struct response_stats *stats, const struct node *text);
void response_stats_add_reasoning_summary(struct response_stats *stats, const struct node *text);
void response_stats_add_tool_call(struct response_stats *stats,
                                  const struct node *name_or_arguments);
void response_stats_finish(struct response_stats *stats, const struct node *reason);
void response_stats_read_count(int64_t *count, const struct node *number);
void response_stats_read_duration(int64_t *duration_us, const struct node *number, double unit_us);

/* Keeps a piece of a call that the client is to run, if the answer is kept. It counts no token, so
 * report the name and the arguments with response_stats_add_tool_call too. */
void response_stats_keep_call(struct response_stats *stats, const struct call_piece *piece);

/* Notes a refusal or a failure that a reason stands for, without keeping it as the finish reason.
 */
void response_stats_judge_reason(struct response_stats *stats, const struct node *reason);

/* Keeps the model's name under `key`. It looks only until it has one, and again once the answer has
 * finished, since a gateway may have changed models on the way. */
void response_stats_read_model(struct response_stats *stats, const struct node *object,
                               const char *key);

/* Keeps the provider's name under `key`. It looks only until the first token, and again once the
 * answer has finished. */
void response_stats_read_provider(struct response_stats *stats, const struct node *object,
                                  const char *key);

/* Adds bytes of the answer as they are, with no search for reasoning. */
void response_stats_add_answer(struct response_stats *stats, struct span bytes);

/* Keeps the message of an error: a string, or the "message" somewhere in an object. Both ignore
 * an error that follows an answer of the full length. */
void response_stats_fail(struct response_stats *stats, const struct node *error);
void response_stats_fail_with_text(struct response_stats *stats, struct span message);

/* Fills the timings, the token counts, the model and how the answer finished. */
void response_stats_write_record(const struct response_stats *stats, int64_t start_ns,
                                 struct record *record);

/* How many of the record's output tokens are the text in `answer`: not reasoning or tool calls. An
 * estimate, if the server does not count those apart. */
int64_t response_stats_answer_tokens(const struct response_stats *stats,
                                     const struct record *record);
