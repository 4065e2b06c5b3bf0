/* `ttfleet serve`: keeps agents connected, and stores what they still hold of earlier runs. */
#include "common/log.h"
#include "common/timer.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/listening.h"
#include "coordinator/store/store.h"

static void on_note(void *owner, const char *note)
{
    (void)owner;
    log_line("%s", note);
}

static bool serve_until_stopped(const struct hub_settings *settings, const char *store_path,
                                struct error *error)
{
    uv_loop_t *loop = uv_default_loop();
    struct writer *writer = writer_new(loop, store_path, error);
    struct hub *hub = writer ? hub_new(loop, settings, writer, error) : NULL;
    bool served = hub != NULL;
    if (served) {
        log_line("listening on %s:%d; Ctrl-C stops", settings->address.host,
                 settings->address.port);
        loop_run_until_signal(loop);
    }
    writer_free(writer);
    hub_free(hub);
    loop_finish(loop);
    return served;
}

static enum exit_status serve(const struct options *options, struct error *error)
{
    struct hub_settings settings = {.on_note = on_note};
    struct buffer store_path = {0};
    enum exit_status status = EXIT_WRONG_CALL;
    if (listening_read(&settings, options, error) &&
        store_choose_path(&store_path, options_text(options, "--db"), error))
        status =
            serve_until_stopped(&settings, store_path.data, error) ? EXIT_DONE : EXIT_COULD_NOT_RUN;
    buffer_fini(&store_path);
    return status;
}

const struct command SERVE_COMMAND = {
    .name = "serve",
    .usage = {.synopsis = "ttfleet serve --listen ADDR [--fleet DIR]",
              .purpose = "Keeps agents connected, and stores the results that they still hold.",
              .tables = {LISTENING_FLAGS, STORE_FLAGS}},
    .run = serve,
};
