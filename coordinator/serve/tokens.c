#include "coordinator/serve/tokens.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/input/text_file.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_TOKEN_FILE_BYTES = 1 << 20
};

/* An empty one is none. */
struct token_pair {
    struct buffer full;
    struct buffer read_only;
};

struct tokens {
    struct token_sources sources;
    pthread_mutex_t lock;
    struct token_pair current; /* under the lock */
};

static void token_pair_fini(struct token_pair *pair)
{
    buffer_fini(&pair->full);
    buffer_fini(&pair->read_only);
}

/* False unless the text is one line, or blank. */
static bool take_line(struct buffer *token, struct span text)
{
    struct span line = span_trimmed(text);
    buffer_append(token, line.data, line.length);
    return strcspn(buffer_text(token), "\r\n") == token->length;
}

static bool read_file(struct buffer *token, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool valid = text_file_read(path, MAX_TOKEN_FILE_BYTES, &text, error) &&
                 ((take_line(token, buffer_span(&text)) && token->length > 0) ||
                  FAIL(error, "%s: the token must be one line of text", path));
    buffer_fini(&text);
    return valid;
}

static bool read_full_token(struct buffer *token, struct token_sources sources, struct error *error)
{
    if (sources.path)
        return read_file(token, sources.path, error);
    return !sources.variable || take_line(token, span_of(sources.variable)) ||
           FAIL(error, "TTFLEET_TOKEN: the token must be one line of text");
}

static bool read_pair(struct token_pair *pair, struct token_sources sources, struct error *error)
{
    if (!read_full_token(&pair->full, sources, error))
        return false;
    if (!sources.read_only_path)
        return true;
    if (pair->full.length == 0)
        return FAIL(error, "--read-token-file needs a full token too, or else anyone could start "
                           "runs; set TTFLEET_TOKEN, or give --token-file");
    if (!read_file(&pair->read_only, sources.read_only_path, error))
        return false;
    return !text_equals(pair->full.data, pair->read_only.data) ||
           FAIL(error, "%s: the read-only token must differ from the full one",
                sources.read_only_path);
}

bool tokens_reload(struct tokens *tokens, struct error *error)
{
    struct token_pair fresh = {0};
    if (!read_pair(&fresh, tokens->sources, error)) {
        token_pair_fini(&fresh);
        return false;
    }
    pthread_mutex_lock(&tokens->lock);
    token_pair_fini(&tokens->current);
    tokens->current = fresh;
    pthread_mutex_unlock(&tokens->lock);
    return true;
}

struct tokens *tokens_new(struct token_sources sources, struct error *error)
{
    struct tokens *tokens = memory_new(1, sizeof *tokens);
    tokens->sources = sources;
    pthread_mutex_init(&tokens->lock, NULL);
    if (tokens_reload(tokens, error))
        return tokens;
    tokens_free(tokens);
    return NULL;
}

void tokens_free(struct tokens *tokens)
{
    if (!tokens)
        return;
    token_pair_fini(&tokens->current);
    pthread_mutex_destroy(&tokens->lock);
    free(tokens);
}

bool tokens_are_required(struct tokens *tokens)
{
    pthread_mutex_lock(&tokens->lock);
    bool are_required = tokens->current.full.length > 0;
    pthread_mutex_unlock(&tokens->lock);
    return are_required;
}

static const char *text_or_null(const struct buffer *token)
{
    return token->length > 0 ? token->data : NULL;
}

/* They last while the lock is held. */
static struct auth_tokens current_tokens(const struct tokens *tokens)
{
    return (struct auth_tokens){text_or_null(&tokens->current.full),
                                text_or_null(&tokens->current.read_only)};
}

struct auth_decision tokens_check(struct tokens *tokens, struct auth_headers headers,
                                  enum access needed, struct error *error)
{
    pthread_mutex_lock(&tokens->lock);
    struct auth_decision decision = auth_check(headers, current_tokens(tokens), needed, error);
    pthread_mutex_unlock(&tokens->lock);
    return decision;
}

struct session tokens_begin_session(struct tokens *tokens, struct auth_headers headers)
{
    struct session session = {0};
    pthread_mutex_lock(&tokens->lock);
    const char *token = auth_token_held(headers.authorization, current_tokens(tokens));
    if (token)
        session = session_begin(token, headers.received_s);
    pthread_mutex_unlock(&tokens->lock);
    return session;
}
