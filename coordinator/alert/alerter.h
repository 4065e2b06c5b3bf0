/* coordinator/alert/alerter.h: keeps every schedule's alerts, stores them, and tells the log, the
 * webhook and Alertmanager. It belongs to the loop.
 *
 * A change of state is stored together with its messages before they are sent, so a restart loses
 * and repeats none. serve/alerting.h feeds it. */
#pragma once

#include "coordinator/alert/alert_outbox.h"
#include "coordinator/alert/links.h"
#include "coordinator/alert/schedule_alerts.h"

struct alerter;

/* Reads what the store holds; NULL on failure. Each URL may be NULL. */
struct alerter *alerter_new(uv_loop_t *loop, struct writer *writer, const char *webhook_url,
                            const char *alertmanager_url, struct error *error);

/* Call it before the first alerter_publish. It copies the links. */
void alerter_start(struct alerter *alerter, struct links links);

/* Run the loop until it gives true, and only then free the writer. */
bool alerter_halt(struct alerter *alerter);

/* Call it after writer_free. Accepts NULL. */
void alerter_free(struct alerter *alerter);

/* To change a schedule's alerts: open them, which makes them if need be; call the functions of
 * schedule_alerts.h; then publish them, which stores them and tells of their notices. Those of a
 * removed schedule are then freed. */
struct schedule_alerts *alerter_open(struct alerter *alerter, const char *schedule);
void alerter_publish(struct alerter *alerter, struct schedule_alerts *alerts);

/* The view. What it gives is borrowed until the loop's next turn. */

/* NULL if there is no such schedule. A cell is listed once a slot has given it a status. */
const struct schedule_alerts *alerter_find(const struct alerter *alerter, const char *schedule);

/* Every struct schedule_alerts, in order of name. Free the list with g_ptr_array_unref. */
GPtrArray *alerter_list(const struct alerter *alerter);

struct delivery_status alerter_delivery(const struct alerter *alerter,
                                        enum alert_receiver receiver);
