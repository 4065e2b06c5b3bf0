/* common/plan/plan.h: a spec with every default filled in, as both ends read it.
 *
 * The coordinator compiles a spec into a JSON document, and this is a typed view of it: every
 * string and JSON value here is borrowed from the document. Secrets stand only under a target's
 * "access", which is sent to agents and never stored. */
#pragma once

#include <jansson.h>

#include "common/api.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/plan/attachment.h"
#include "common/plan/checks.h"

enum {
    MAX_METRICS_URLS = 32, /* of one target */
    MAX_TARGETS = 16,
    MAX_STAGES = 1000,
    MAX_CONCURRENCY = 1000 * 1000,
    MAX_RATE = 1000 * 1000,
    MAX_TURNS = 1000,
    MAX_DOCUMENTS = 2048, /* in one request, as are the images */
    MAX_IMAGES = 64,
    MAX_IMAGE_SIDE = 8192, /* in pixels */
};

#define MAX_REQUESTS INT64_C(1000000000)

/* How long a user in a closed loop pauses after a failure, unless the server says how long. */
#define PAUSE_AFTER_FAILURE_NS SECOND_NS

/* In a target's headers and body, each request's own names take the place of these. */
#define REQUEST_ID_PLACEHOLDER "{{request_id}}"
#define CONVERSATION_PLACEHOLDER "{{conversation}}"

/* The name of an only target that was given none. */
#define DEFAULT_TARGET_NAME "default"

struct price {
    double input; /* each per million tokens */
    double cached;
    double cache_write;
    double output;
};

/* What a price applies to. Input includes the tokens read from the cache and written to it. */
struct priced_tokens {
    double input;
    double cached;
    double cache_written;
    double output;
};

struct target {
    const char *name;
    const char *api;
    const char *model; /* empty: ask the server */
    const char *shown_url;
    int64_t timeout_ns;
    bool stream;
    bool fresh_connections;
    bool preconnects;
    bool http2;
    bool uses_proxy;
    bool wants_max_completion_tokens;
    bool names_requests;   /* a header or the body has {{conversation}} or {{request_id}} */
    bool has_changing_key; /* the coordinator may send another during the run */
    bool priced;
    struct price price;
    double price_per_hour;              /* of the whole server; 0 if it is not priced by the hour */
    int64_t gpus;                       /* 0 if unknown */
    const char *currency;               /* may be empty */
    const char *backend_header;         /* may be empty */
    const char *header_in_place_of_key; /* the user's, by name; empty if the key is sent */

    const char *url;
    const char *models_url;
    const char *metrics_urls[MAX_METRICS_URLS]; /* for the coordinator */
    size_t metrics_url_count;
    const char *key;
    const char *key_header; /* empty for the API's own */
    const char *proxy;
    const char *trusted_certificates;  /* PEM; empty for the system's */
    const json_t *client_certificates; /* may be NULL */
    const json_t *aws;                 /* NULL unless requests are signed with SigV4 */
    json_t *body_template;             /* the raw API's */
    const json_t *headers;             /* "Name: value" strings */
    const json_t *secrets;             /* strings to mask in what a server says */
    json_t *extra_body;

    /* An agent sets it, if the key changes; see target_keys.h. */
    struct key_history *key_history;
};

/* Lasts for a duration or for a number of requests. Rate and concurrency ramp linearly from the
 * `first_` values. They are those of the whole fleet, and each target gets all of them. */
struct stage {
    int64_t duration_ns;
    int64_t requests;
    double first_rate;
    double rate;
    int64_t first_concurrency;
    int64_t concurrency; /* closed loop: users; open loop: a cap, or 0 for none */
};

enum cache_mode {
    CACHE_PREFIX,
    CACHE_NONE,
    CACHE_FULL,
};

/* Indexed by mode; NULL-terminated. */
extern const char *const CACHE_MODE_NAMES[];

/* Whose prompt, answer and response headers are kept. */
enum capture_mode {
    CAPTURE_NONE,
    CAPTURE_SLOWEST, /* and the failed ones */
    CAPTURE_ALL,
};

/* Indexed by mode; NULL-terminated. */
extern const char *const CAPTURE_MODE_NAMES[];

/* Made up for each request. */
struct image_plan {
    int64_t count; /* 0 for none */
    int64_t width;
    int64_t height;
};

struct prompt_plan {
    const json_t *tokens; /* a distribution; NULL for given prompts, or to follow the trace */
    const char *system;
    int64_t prefix_tokens;
    int64_t prefix_groups;
    enum cache_mode cache;
    int64_t turns;                    /* 0: as many as each given prompt has */
    int64_t think_ns;                 /* the mean, if it has one of the next two */
    const json_t *think_times;        /* a list of nanoseconds, or NULL */
    const json_t *think_distribution; /* or NULL */
    int64_t in_histories;             /* how many given prompts have a "history" */
    int64_t documents;                /* in each request for embeddings or a ranking; else 0 */
    struct image_plan images;
};

struct output_plan {
    const json_t *tokens;   /* a distribution; NULL to follow the trace or the given prompts */
    int64_t default_tokens; /* for those that have no length; 0 if all have one */
    bool exact;
    double hang_up_share;
    const json_t *hang_up_after; /* a distribution, in token events */
};

struct plan {
    json_t *document;
    uint64_t seed;
    int64_t lease_ns;
    bool preflight;
    bool has_cost_limit;
    enum capture_mode capture;
    bool checks[CHECK_COUNT];

    struct target targets[MAX_TARGETS];
    size_t target_count;
    struct prompt_plan prompt;
    struct output_plan output;

    bool open_loop;
    bool replays_trace;    /* it gives the arrivals */
    int64_t script_count;  /* if there are any, the trace is as in conversation_script.h */
    bool shares_blocks;    /* a block id means the same text in every script, not only in its own */
    bool starts_in_middle; /* the first conversations begin part of the way through their scripts */
    int64_t block_tokens;  /* what one of the trace's block ids stands for */
    double gap_shape;      /* of the gamma distribution of gaps; 0 for constant arrivals */
    int64_t copies;        /* how many regions each get the load that the spec states, or 1 */
    int64_t region_count;
    struct stage warmup;
    struct stage *stages;
    size_t stage_count;

    /* What is too big for the document is sent as an attachment; see plan_attach. */
    const struct attachment *prompts; /* NULL unless the prompts are given */
    struct span trace;
};

/* Keeps its own reference to the document. Call plan_fini whether or not it succeeds. */
bool plan_init(struct plan *plan, json_t *document, struct error *error);
void plan_fini(struct plan *plan);

/* The attachment, which may be NULL, must outlive the plan. It reads no text, whatever its size. */
bool plan_attach(struct plan *plan, const struct attachment *attachment, struct error *error);

/* A copy of the document that is safe to store and show. */
json_t *plan_without_secrets(const struct plan *plan);

/* Whether its attachment is a trace, of rows or of scripts. */
bool plan_has_trace(const struct plan *plan);

bool plan_has_warmup(const struct plan *plan);

/* The measured stages together; 0 when the run lasts for a count. */
int64_t plan_duration_ns(const struct plan *plan);

int64_t plan_peak_concurrency(const struct plan *plan);
double plan_peak_rate(const struct plan *plan);
int64_t plan_longest_timeout_ns(const struct plan *plan);

double price_cost(const struct price *price, struct priced_tokens tokens);
