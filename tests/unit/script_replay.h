/* tests/unit/script_replay.h: replays scripts on a made-up clock, against a server that answers
 * after 100 ms, and keeps what was sent. */
#pragma once

#include "agent/load/cacheable.h"
#include "agent/load/lookahead.h"
#include "tests/unit/support.h"

enum {
    MOST_SENT = 200,
    MOST_LINES = 16,
    ANSWER_MS = 100,
    BLOCK_TOKENS = 16,
};

/* One request of a script. In `waits`, each digit is a place; in `blocks`, each letter an id. */
struct line {
    const char *waits;
    int64_t pause_ms;
    int64_t earliest_ms;
    int64_t subagent;
    const char *blocks;
    int64_t tokens; /* by default, those of its blocks and five more */
    const char *content;
};

struct setup {
    const char *load;   /* members of the plan's `load`; by default, one pass by one user */
    const char *prompt; /* and of its `prompt` */
    const char *api;
    struct line lines[MOST_LINES]; /* up to the first without `waits` */
    int64_t scripts;               /* how many copies of them the trace has, if not one */
    int64_t gap_ms;
    int64_t closing_ms;   /* of each answer's time, what follows its last token */
    int64_t failing_turn; /* from 1 */
    struct word_fit fit;
    struct takeover takeover;
    int64_t agents; /* it is the first of them */
};

struct sent {
    struct planned_request planned; /* without its flow and its draft, once it has ended */
    int64_t start_ms;
    int64_t cacheable_tokens;
    struct request_names names;
    json_t *body;
};

struct replay {
    struct attachment *attachment;
    struct assignment assignment;
    uv_loop_t loop;
    struct prompt_source source;
    struct llm_client client;
    struct pacer pacer;
    struct lookahead lookahead;
    struct cacheable cacheable;
    struct sent sent[MOST_SENT];
    size_t count;
};

extern struct replay replay;

/* Its trace is `replay.attachment`, which the caller releases. */
void replay_make_plan(struct plan *plan, const struct setup *setup);

/* Call replay_end after either. The first sends nothing; the second, everything. */
void replay_begin(const struct setup *setup);
void replay_run(const struct setup *setup);
void replay_end(void);

void replay_start_due_request(int64_t now_ns);

/* The server counts 1,000 tokens for the first turn, 1,001 for the second, and so on. */
void replay_end_request(const struct setup *setup, struct planned_request *planned, int64_t now_ns);
