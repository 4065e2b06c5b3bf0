/* The referee: a streaming chat server that writes down what it really did, and whose log stays
 * true when it runs late. answer.h describes the log. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "common/input/options.h"
#include "common/system.h"
#include "tests/bench/referee/server.h"

static const struct option_rule FLAGS[] = {
    {"--bind", "ADDRESS", .help = "where to listen (default 127.0.0.1)"},
    {"--tls", "FILE", .help = "serve HTTPS, with HTTP/2 on request, with this key and certificate"},
    {"--ttft", "TIME", .help = "the shortest wait for the first token"},
    {"--jitter", "TIME", .help = "up to this much more"},
    {"--gap", "TIME", .help = "between tokens"},
    {"--errors", "SHARE", .help = "requests that get a 500"},
    {"--stalls", "SHARE", .help = "answers that stall after their first token"},
    {"--stall", "TIME", .help = "for how long"},
    {"--closes", "SHARE", .help = "answers over HTTP/1.1 that close their connection, and say so"},
    {0},
};

static const struct usage USAGE = {
    .synopsis = "referee LOG [flags]",
    .purpose = "Prints its port, and serves until SIGTERM.",
    .least_operands = 1,
    .most_operands = 1,
    .tables = {FLAGS},
};

static volatile sig_atomic_t is_stopping;

static void on_signal(int number)
{
    is_stopping = number;
}

static bool read_behavior(const struct options *options, struct behavior *behavior,
                          struct error *error)
{
    return options_duration(options, "--ttft", &behavior->ttft_ns, error) &&
           options_duration(options, "--jitter", &behavior->jitter_ns, error) &&
           options_duration(options, "--gap", &behavior->gap_ns, error) &&
           options_share(options, "--errors", &behavior->error_share, error) &&
           options_share(options, "--stalls", &behavior->stall_share, error) &&
           options_duration(options, "--stall", &behavior->stall_ns, error) &&
           options_share(options, "--closes", &behavior->close_share, error);
}

static bool serve(struct server *server, const struct options *options, struct error *error)
{
    const char *log = options_operand(options, 0);
    const char *tls = options_text(options, "--tls");
    const char *address = options_text(options, "--bind");
    server->tls = tls ? transport_load_tls(tls) : NULL;
    if (tls && !server->tls)
        return FAIL(error, "%s does not hold a key and its certificate", tls);
    if (!answerer_open_log(&server->answerer, log))
        return FAIL(error, "cannot write %s: %s", log, strerror(errno));
    if (!server_listen(server, address ? address : "127.0.0.1", error))
        return false;
    printf("%d\n", server->port);
    fflush(stdout);
    while (!is_stopping)
        server_take_turn(server);
    server_close_connections(server);
    return answerer_close_log(&server->answerer) ||
           FAIL(error, "cannot write %s: %s", log, strerror(errno));
}

int main(int count, char **words)
{
    static struct server server;
    struct options options;
    struct error error;
    (void)count;
    system_prepare_process();
    signal(SIGTERM, on_signal);
    enum exit_status status = EXIT_DONE;
    if (!options_parse(&options, &USAGE, words + 1, &error) ||
        !read_behavior(&options, &server.answerer.behavior, &error))
        status = EXIT_USAGE;
    else if (options.wants_help)
        options_print_help(stdout, &USAGE);
    else if (!serve(&server, &options, &error))
        status = EXIT_COULD_NOT_RUN;
    if (status != EXIT_DONE)
        fprintf(stderr, "referee: %s\n", error.text);
    options_fini(&options);
    return status;
}
