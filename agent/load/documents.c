#include "agent/load/documents.h"

#include "agent/load/encoded_text.h"
#include "agent/load/least_tokens.h"
#include "common/json_writer.h"
#include "common/plan/distribution.h"
#include "common/plan/documents.h"
#include "common/record.h"

enum {
    TAG_WORDS = 5,       /* 40 bits */
    BYTES_PER_TOKEN = 3, /* on the low side, so that budgets err toward stopping */
    BYTES_PER_WORD = 6,
};

struct builder {
    const struct turn *turn;
    const struct plan *plan;
    struct documents *documents;
    struct prompt *prompt;
    struct random lengths;
    struct random words;
    int64_t query_tokens; /* a server reads the query again with each document */
};

static struct random random_for_request(uint64_t seed, enum random_purpose purpose,
                                        const struct arrival *arrival)
{
    return random_for(seed, purpose, (uint64_t)arrival->first_request * 2 + arrival->warmup);
}

static void add_document(struct builder *builder, struct buffer *text, int64_t likely_tokens)
{
    struct documents *documents = builder->documents;
    json_array_append_new(documents->texts, json_stringn_nocheck(buffer_text(text), text->length));
    documents->count++;
    builder->prompt->likely_input_tokens += builder->query_tokens + likely_tokens;
    buffer_fini(text);
}

static void make_up_query(struct builder *builder)
{
    random_text_append(&builder->documents->query, &builder->words, QUERY_WORDS);
    builder->query_tokens = QUERY_WORDS;
    builder->prompt->least_input_tokens += QUERY_WORDS;
}

/* A trace has the length of a whole request, which its documents share evenly. */
static struct length next_length(struct builder *builder)
{
    const struct prompt_plan *plan = &builder->plan->prompt;
    if (plan->tokens)
        return distribution_draw(plan->tokens, &builder->lengths);
    int64_t total = builder->turn->arrival->row.input_tokens;
    int64_t share = total / plan->documents + (builder->documents->count < total % plan->documents);
    return (struct length){greatest(1, share), ""};
}

static void make_up_document(struct builder *builder)
{
    struct prompt *prompt = builder->prompt;
    const struct word_fit *fit = &builder->turn->source->fit;
    struct length length = next_length(builder);
    int64_t words = words_for_tokens(fit, (double)length.tokens - fit->overhead_tokens);
    size_t start = prompt->encoded.length + (prompt->encoded.length > 0); /* after a space */
    random_text_append(&prompt->encoded, &builder->words, words);
    struct buffer reference = {0};
    json_writer_refer(&reference, &prompt->encoded, start);
    add_document(builder, &reference, length.tokens);
    prompt->least_input_tokens += words;
    prompt->asked_input_tokens += length.tokens;
    /* Each document has a draw of its own, so a request of several is of no one part. */
    if (builder->plan->prompt.documents == 1)
        prompt->part = length.part;
}

static void make_up_request(struct builder *builder)
{
    if (plan_sends_queries(builder->plan))
        make_up_query(builder);
    /* Some servers count the query only once. */
    builder->prompt->asked_input_tokens = builder->query_tokens;
    for (int64_t i = 0; i < builder->plan->prompt.documents; i++)
        make_up_document(builder);
}

/* A tag is a few random words, after which the server can have cached nothing. Gives the text's
 * likely tokens. */
static int64_t append_given_text(struct builder *builder, struct buffer *out, const json_t *given,
                                 bool wants_tag)
{
    struct span text = {json_string_value(given), json_string_length(given)};
    if (wants_tag && builder->plan->prompt.cache != CACHE_FULL) {
        struct buffer tag = {0};
        random_text_append(&tag, &builder->words, TAG_WORDS);
        buffer_format(out, "[%s] ", tag.data);
        buffer_fini(&tag);
        builder->prompt->least_input_tokens += TAG_WORDS;
    }
    int64_t bytes = (int64_t)(out->length + text.length);
    encoded_text_append(out, &builder->prompt->encoded, text);
    builder->prompt->least_input_tokens += least_tokens_of_text(text);
    return (bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
}

static void add_given_query(struct builder *builder, const json_t *row)
{
    const json_t *query = json_object_get(row, "query");
    if (json_is_string(query))
        builder->query_tokens = append_given_text(builder, &builder->documents->query, query, true);
    else
        make_up_query(builder);
}

/* A query comes before each document, so its tag serves for them all. */
static void add_given_row(struct builder *builder, const json_t *row)
{
    bool has_query = plan_sends_queries(builder->plan);
    if (has_query && builder->documents->query.length == 0)
        add_given_query(builder, row);
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (json_array_get(json_object_get(row, "turns"), 0), i, message) {
        const json_t *content = json_object_get(message, "content");
        struct buffer text = {0};
        if (json_is_string(content) && builder->documents->count < MAX_DOCUMENTS)
            add_document(builder, &text, append_given_text(builder, &text, content, !has_query));
    }
}

/* With `per: region`, every region gets every row. The warm-up works back from the file's end, so
 * as not to leave the measured rows in a cache. */
static void add_consecutive_rows(struct builder *builder)
{
    const struct plan *plan = builder->plan;
    const struct arrival *arrival = builder->turn->arrival;
    int64_t count = (int64_t)attachment_prompt_count(plan->prompts);
    int64_t first = arrival->conversation / plan->copies * plan->prompt.documents;
    for (int64_t i = 0; i < plan->prompt.documents; i++) {
        int64_t index = (first + i) % count;
        json_t *row =
            attachment_prompt(plan->prompts, (size_t)(arrival->warmup ? count - 1 - index : index));
        add_given_row(builder, row);
        json_decref(row);
    }
}

static bool takes_several_rows(const struct plan *plan)
{
    return plan->prompt.documents > 1 && !plan_has_whole_requests(plan);
}

void documents_init(struct documents *documents, struct prompt *prompt, const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    struct builder builder = {
        .turn = turn,
        .plan = plan,
        .documents = documents,
        .prompt = prompt,
        .lengths = random_for_request(plan->seed, RANDOM_INPUT_LENGTH, turn->arrival),
        .words = random_for_request(turn->source->nonce, RANDOM_OWN_WORDS, turn->arrival),
    };
    *documents = (struct documents){.texts = json_array()};
    prompt->prefix_group = UNKNOWN;
    prompt->history = NOT_IN_HISTORY;
    prompt->part = "";
    prompt->asked_input_tokens = UNKNOWN;
    if (!plan->prompts)
        make_up_request(&builder);
    else if (takes_several_rows(plan))
        add_consecutive_rows(&builder);
    else
        add_given_row(&builder, turn->given->opening_prompt);
}

void documents_fini(struct documents *documents)
{
    json_decref(documents->texts);
    documents->texts = NULL;
    buffer_fini(&documents->query);
}

static int64_t likely_given_bytes(const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    if (takes_several_rows(plan)) {
        size_t row_bytes =
            attachment_wire_bytes(plan->prompts) / attachment_prompt_count(plan->prompts);
        return (int64_t)row_bytes * plan->prompt.documents;
    }
    size_t bytes = 0;
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (turn->given->messages, i, message)
        bytes += json_string_length(json_object_get(message, "content"));
    return (int64_t)bytes;
}

int64_t documents_likely_bytes(const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    if (plan->prompts)
        return likely_given_bytes(turn);
    if (!plan->prompt.tokens)
        return BYTES_PER_WORD * (int64_t)turn->arrival->row.input_tokens;
    struct random lengths = random_for_request(plan->seed, RANDOM_INPUT_LENGTH, turn->arrival);
    int64_t first_tokens = distribution_draw(plan->prompt.tokens, &lengths).tokens;
    return BYTES_PER_WORD * first_tokens * plan->prompt.documents;
}
