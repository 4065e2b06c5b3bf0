#include "agent/llm/model_discovery.h"

#include <stdlib.h>

#include "agent/llm/request_headers.h"
#include "agent/stream/framing.h"
#include "common/memory.h"

enum {
    MODELS_SHOWN = 8
};

struct discovery {
    struct llm_client *client;
    struct buffer body;
    model_discovery_handler *handler;
    void *owner;
};

static enum http_read_action on_body(void *argument, const struct http_response *response,
                                     struct span bytes, const struct read_time *time)
{
    (void)response;
    (void)time;
    struct discovery *discovery = argument;
    buffer_append(&discovery->body, bytes.data, bytes.length);
    return discovery->body.length > MAX_EVENT_BYTES ? HTTP_HANG_UP : HTTP_READ_ON;
}

static void explain_http_error(struct discovery *discovery, long status, struct buffer *failure)
{
    struct llm_client *client = discovery->client;
    struct response_stats stats;
    response_stats_init(&stats, &client->scanner, false);
    response_stats_fail(&stats, scanner_scan(&client->scanner, buffer_span(&discovery->body)));
    llm_client_mask_secrets(client, &stats.message);
    buffer_format(failure, "asking the server for its model gave HTTP %ld: %.300s%s", status,
                  buffer_text(&stats.message), llm_client_advice(client, status));
    response_stats_fini(&stats);
}

static void choose_model(struct discovery *discovery, struct buffer *failure)
{
    struct llm_client *client = discovery->client;
    const struct node *root = scanner_scan(&client->scanner, buffer_span(&discovery->body));
    const struct node *models = node_member(root, client->dialect->model_list_key);
    struct buffer names = {0};
    size_t count = 0;
    JSON_EACH (model, models) {
        const struct node *name = node_member(model, client->dialect->model_name_key);
        if (!node_has_text(name))
            continue;
        count++;
        if (count > MODELS_SHOWN)
            continue;
        buffer_append_text(&names, count > 1 ? ", " : "");
        text_append_valid(&names, scanner_text(&client->scanner, name));
    }
    if (count == 1)
        llm_client_set_model(client, buffer_text(&names));
    else if (count == 0)
        buffer_append_text(failure, "the server lists no model; check --url, or give --model");
    else
        buffer_format(failure, "the server lists %zu models; choose one with --model: %s%s", count,
                      buffer_text(&names), count > MODELS_SHOWN ? ", ..." : "");
    buffer_fini(&names);
}

static enum request_status status_of_failure(const struct http_response *response)
{
    if (response->ending == HTTP_COMPLETE)
        return response->status == 200 ? STATUS_MALFORMED : STATUS_HTTP;
    if (response->ending == HTTP_TIMED_OUT)
        return STATUS_TIMEOUT;
    return response->ending == HTTP_BROKEN ? STATUS_TRUNCATED : llm_status_without_body(response);
}

static void on_end(void *argument, const struct http_response *response)
{
    struct discovery *discovery = argument;
    struct buffer failure = {0};
    if (response->ending != HTTP_COMPLETE)
        buffer_format(&failure, "no answer from the server: %s", response->failure);
    else if (response->status != 200)
        explain_http_error(discovery, response->status, &failure);
    else
        choose_model(discovery, &failure);
    if (failure.data)
        llm_client_mask_secrets(discovery->client, &failure);
    struct discovery_failure described = {
        .text = failure.data,
        .status = status_of_failure(response),
        .http_status = response->status > 0 ? response->status : UNKNOWN,
    };
    discovery->handler(discovery->owner, failure.data ? &described : NULL);
    buffer_fini(&failure);
    buffer_fini(&discovery->body);
    free(discovery);
}

void model_discovery_start(struct llm_client *client, int64_t connect_timeout_ns,
                           model_discovery_handler *handler, void *owner)
{
    struct discovery *discovery = memory_new(1, sizeof *discovery);
    *discovery = (struct discovery){.client = client, .handler = handler, .owner = owner};
    struct request_names names = request_names_alone("preflight-models");
    struct http_request request = {
        .url = client->target->models_url,
        .connect_timeout_ns = connect_timeout_ns,
        .on_body = on_body,
        .on_end = on_end,
        .owner = discovery,
    };
    request_headers_set(client, &names, (struct aws_body_hash){0}, &request);
    http_client_send(client->http, &request);
}
