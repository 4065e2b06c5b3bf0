/* coordinator/alert/webhook.h: posts messages as Slack takes them, {"text": ...}, in order and
 * off the loop. Its URL is a secret, and is never shown. */
#pragma once

#include <uv.h>

struct webhook;

/* The message was taken, or was given up after some minutes of tries. */
typedef void webhook_handler(void *owner, const char *message);

struct webhook *webhook_new(uv_loop_t *loop, const char *url, webhook_handler *on_done,
                            void *owner);

/* Accepts NULL. No handler follows it. */
void webhook_free(struct webhook *webhook);

/* While too many wait, it is dropped, and that is logged. */
void webhook_send(struct webhook *webhook, const char *message);
