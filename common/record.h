/* common/record.h: all that is known about one request.
 *
 * The wire, the store and the exports all work from the one table of fields. Times are whole
 * microseconds, so a value is the same number in each of them. */
#pragma once

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

/* A number that was not measured. Unknown text is empty. */
#define UNKNOWN INT64_C(-1)

enum request_status {
    STATUS_OK,
    STATUS_DNS,
    STATUS_CONNECT,
    STATUS_TLS,
    STATUS_TIMEOUT,
    STATUS_HTTP,
    STATUS_STREAM_ERROR,
    STATUS_TRUNCATED,
    STATUS_EMPTY,
    STATUS_MALFORMED,
    STATUS_CANCELLED,
};

/* Indexed by status; NULL-terminated. */
extern const char *const REQUEST_STATUS_NAMES[];

/* How a record's TPOT was found, or why it has none. */
enum tpot_basis {
    TPOT_ALL_TOKENS, /* every token but the first was made between the first event and the last */
    TPOT_RUNNING_USAGE, /* the server counted the tokens that had been made at the first event */
    TPOT_ANSWER_SPAN,   /* the answer alone, since the reasoning was not streamed as it was made */
    TPOT_BYTE_SHARE,    /* the tokens that came first, at once, go by their share of the output */

    /* With the rest, TPOT is unknown. */
    TPOT_ONE_EVENT,     /* all of the output came in one token event */
    TPOT_HELD_BACK,     /* most of it was made before the first event, and sent in a few pieces */
    TPOT_REPLAYED,      /* it came in many events, faster than a model makes them */
    TPOT_UNSEEN_TOKENS, /* the server counted tokens that it never sent, at an unknown time */
    TPOT_BASIS_COUNT,
};

/* Indexed by basis; NULL-terminated. */
extern const char *const TPOT_BASIS_NAMES[];

enum {
    MODEL_NAME_BYTES = 128
};

struct record {
    char request_id[NAME_BYTES];
    char region[NAME_BYTES];
    char agent[NAME_BYTES];
    char target[NAME_BYTES];
    int64_t stage;
    char part[NAME_BYTES];
    int64_t prefix_group;
    int64_t conversation;
    char conversation_name[NAME_BYTES]; /* in the trace that is replayed */
    int64_t conversation_requests;      /* how many were planned for it, its subagents' included */
    int64_t subagent;                   /* from 1; unknown for a conversation's own requests */
    int64_t turn;                       /* from 1, among all of its conversation's requests */
    int64_t idle_us; /* from the end of the answer that it carries on, to its start */
    int64_t warmup;
    int64_t due_us; /* due and start count from the run's agreed start */
    int64_t start_us;
    int64_t lag_us;

    char status[16];
    int64_t http_status;
    char error[320];
    char finish_reason[32];
    char model[MODEL_NAME_BYTES]; /* the one that the answer named */
    char backend[NAME_BYTES];     /* which of the servers behind the target's URL answered */
    int64_t refused;              /* the model or a content filter declined to answer */
    int64_t checked;              /* the answer was put to at least one check */
    char checks[32];              /* their names, between spaces; see common/plan/checks.h */
    char check[16];               /* the one that it failed, after which it was put to no other */
    int64_t failed_after_us;      /* until it failed or was cancelled; unknown if it is ok */
    int64_t retry_after_us;       /* how long the server told it to wait, after a failure */

    int64_t ttft_us;
    int64_t ttfa_us;
    int64_t e2e_us;
    int64_t tpot_us;
    char tpot_basis[16];
    int64_t itl_max_us;
    int64_t itl_max_at_us; /* how long after its start that gap began */
    int64_t chunks;
    int64_t max_events_per_read;

    int64_t input_tokens;
    int64_t output_tokens;
    int64_t cached_tokens;
    int64_t cacheable_tokens; /* its start that an earlier request of the run had sent already */
    int64_t cache_write_tokens;
    int64_t reasoning_tokens;
    char token_source[8];
    int64_t asked_input_tokens;
    int64_t least_input_tokens; /* the prompt that was sent cannot have had fewer */
    int64_t asked_output_tokens;
    int64_t inputs; /* the texts that it asked to have embedded or ranked */
    int64_t server_queue_us;
    int64_t server_prefill_us;
    int64_t server_processing_us;

    int64_t reused;
    int64_t resends; /* how often the server promised that it had not processed the request */
    int64_t dns_us;
    int64_t connect_us;
    int64_t tls_us;
    int64_t own_setup_us; /* of those two: the agent computed, or an answer waited for it */
    int64_t upload_us;
    int64_t headers_us;
    int64_t rtt_us;

    struct buffer gaps; /* an encoded histogram of the gaps between token events */
};

enum field_kind {
    FIELD_TEXT,
    FIELD_COUNT,
    FIELD_FLAG,
    FIELD_DURATION, /* exported as milliseconds */
    FIELD_INSTANT,  /* exported as Unix seconds */
    FIELD_HISTOGRAM,
};

struct record_field {
    const char *column;   /* on the wire and in the store */
    const char *exported; /* in JSON Lines and CSV */
    enum field_kind kind;
    size_t offset;
    size_t bytes;
};

extern const struct record_field RECORD_FIELDS[];
extern const size_t RECORD_FIELD_COUNT;

void record_init(struct record *record); /* every field unknown */
void record_fini(struct record *record);

int64_t record_number(const struct record *record, const struct record_field *field);
const char *record_text(const struct record *record, const struct record_field *field);
void record_set_number(struct record *record, const struct record_field *field, int64_t value);
void record_set_text(struct record *record, const struct record_field *field, const char *text);

/* A name that is too long keeps its start and gets a hash of the whole, so that two stay two. */
void record_set_backend(struct record *record, const char *name);

void record_set_status(struct record *record, enum request_status status);

/* A report asks dozens of times for each record, and nearly always about "ok". */
static inline bool record_has_status(const struct record *record, enum request_status status)
{
    if (memcmp(record->status, "ok", sizeof "ok") == 0)
        return status == STATUS_OK;
    return text_equals(record->status, REQUEST_STATUS_NAMES[status]);
}

void record_set_tpot_basis(struct record *record, enum tpot_basis basis);
bool record_has_tpot_basis(const struct record *record, enum tpot_basis basis);

/* Neither ok nor cancelled. A status from a later version counts as a failure. */
static inline bool record_failed(const struct record *record)
{
    return !record_has_status(record, STATUS_OK) && !record_has_status(record, STATUS_CANCELLED);
}

/* Its output tokens, less those that were counted as reasoning. */
int64_t record_answer_tokens(const struct record *record);

/* When it stopped being in flight, since the run's start: at its last token, or as it failed. */
int64_t record_end_us(const struct record *record);

/* One of its times since its start, as an SLO judges that: in an open loop, with the lag. */
int64_t record_judged_us(const struct record *record, int64_t since_start_us, bool is_open_loop);

/* The id of a request, but for a preflight's, opens with this much of its run's key and a dash. */
enum {
    REQUEST_ID_RUN_BYTES = 12
};

bool request_id_names_run(const char *request_id);

/* Whether both name a run, and not the same. */
bool request_ids_differ_in_run(const char *left, const char *right);

/* Records that the list owns. A zeroed struct is empty. */
struct record_list {
    struct record *items;
    size_t count;
    size_t capacity;
};

/* Takes over the record's contents. */
void record_list_add(struct record_list *list, const struct record *record);
void record_list_fini(struct record_list *list);
