/* agent/llm/response_stats.h: collects what an answer has held so far. Dialects report each event's
 * contents here, and only this file turns them into the timings and token counts of a record. No
 * I/O, and no allocation for each token. */
#pragma once

#include "agent/llm/think_tags.h"
#include "agent/stream/json_scan.h"
#include "common/histogram.h"
#include "common/record.h"

enum {
    MAX_SERVER_MESSAGE_BYTES = 8 * 1024
};

/* As the server gave them, or UNKNOWN. */
struct token_usage {
    int64_t input;
    int64_t output;
    int64_t total;
    int64_t cached;
    int64_t cache_written;
    int64_t reasoning;
    bool input_leaves_out_cache;
    bool output_leaves_out_reasoning;
};

struct response_stats {
    struct scanner *scanner;
    bool recognized; /* a dialect sets this on any event of its API */
    bool finished;   /* a finish reason came; usage may follow */
    bool ended;      /* the end marker came */
    bool failed;
    char finish_reason[32];
    struct buffer message; /* why it failed, in the server's words */

    struct token_usage usage;
    int64_t server_queue_us;
    int64_t server_prefill_us;
    int64_t server_processing_us;

    int64_t event_ns; /* when the event that is being read arrived */
    bool event_has_token;
    int64_t chunks;    /* token events */
    int64_t first_ns;  /* the first token of any kind */
    int64_t answer_ns; /* the first token of the answer, after any reasoning */
    int64_t last_ns;
    int64_t longest_gap_ns;
    struct histogram gaps;

    struct thinking thinking;
    bool reasoning_streamed;
    bool answer_streamed;
    bool keeps_answer;
    struct buffer answer;
};

void response_stats_init(struct response_stats *stats, struct scanner *scanner, bool keeps_answer);
void response_stats_fini(struct response_stats *stats);

/* Call these around each event. However many tokens it holds, it counts as one token event. */
void response_stats_begin_event(struct response_stats *stats, int64_t arrived_ns);
void response_stats_end_event(struct response_stats *stats);

/* Each of these ignores a node that is missing or empty. */
void response_stats_add_text(struct response_stats *stats, const struct node *text);
void response_stats_add_reasoning(struct response_stats *stats, const struct node *text);
void response_stats_add_tool_call(struct response_stats *stats,
                                  const struct node *name_or_arguments);
void response_stats_finish(struct response_stats *stats, const struct node *reason);
void response_stats_read_count(int64_t *count, const struct node *number);
void response_stats_read_duration(int64_t *duration_us, const struct node *number, double unit_us);

/* Adds bytes of the answer as they are, with no search for reasoning. */
void response_stats_add_answer(struct response_stats *stats, struct span bytes);

/* Keeps the message of an error: a string, or the "message" somewhere in an object. */
void response_stats_fail(struct response_stats *stats, const struct node *error);
void response_stats_fail_with_text(struct response_stats *stats, struct span message);

/* Fills the timings, the token counts and the finish reason. */
void response_stats_write_record(const struct response_stats *stats, int64_t start_ns,
                                 struct record *record);
