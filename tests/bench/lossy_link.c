/* A link with delay and random loss, between two TUN devices that it makes: `client` and `server`.
 *
 *   lossy_link LOG DELAY_MS LOSS_PERCENT       both are for each way
 *
 * It prints a line when the devices are there, and relays until SIGTERM. The log is the client's
 * view of TCP over IPv4, in CSV, with a row for each segment that has a SYN or data:
 *
 *   event         sent, as read from the client, even if it is then lost; delivered, just before
 *                 the client's kernel gets it; or lost, on its way to the client
 *   time_ns       Unix time
 *   client_port, sequence, is_syn, bytes */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/random.h"
#include "common/system.h"

enum {
    PACKET_BYTES = 1500,
    MOST_IN_FLIGHT = 8192
};

enum side {
    CLIENT,
    SERVER,
    SIDE_COUNT
};

struct packet {
    enum side from;
    int64_t due_ns;
    size_t length;
    char bytes[PACKET_BYTES];
};

struct link {
    FILE *log;
    int64_t delay_ns;
    double loss_share;
    struct random random;
    struct pollfd devices[SIDE_COUNT];

    /* A ring. All have the same delay, so the oldest is due first. */
    struct packet in_flight[MOST_IN_FLIGHT];
    size_t taken;
    size_t delivered;
};

static volatile sig_atomic_t is_stopping;

static void on_signal(int number)
{
    is_stopping = number;
}

static bool make_device(struct pollfd *device, const char *name)
{
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    *device = (struct pollfd){.fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK), .events = POLLIN};
    return device->fd >= 0 && ioctl(device->fd, TUNSETIFF, &request) == 0;
}

static void log_segment(const struct link *link, const struct packet *packet, const char *event,
                        int64_t time_ns)
{
    struct iphdr ip;
    struct tcphdr tcp;
    memcpy(&ip, packet->bytes, sizeof ip);
    if (ip.version != 4 || ip.protocol != IPPROTO_TCP)
        return;
    size_t ip_bytes = ip.ihl * sizeof(uint32_t);
    memcpy(&tcp, packet->bytes + ip_bytes, sizeof tcp);
    size_t data_bytes = packet->length - ip_bytes - tcp.doff * sizeof(uint32_t);
    if (tcp.syn || data_bytes > 0)
        fprintf(link->log, "%s,%lld,%d,%u,%d,%zu\n", event, (long long)time_ns,
                ntohs(packet->from == CLIENT ? tcp.source : tcp.dest), ntohl(tcp.seq), tcp.syn,
                data_bytes);
}

static void take_packets(struct link *link, enum side from)
{
    while (link->taken - link->delivered < MOST_IN_FLIGHT) {
        struct packet *packet = &link->in_flight[link->taken % MOST_IN_FLIGHT];
        ssize_t length = read(link->devices[from].fd, packet->bytes, sizeof packet->bytes);
        if (length <= 0)
            return;
        int64_t now_ns = clock_wall_ns();
        bool is_lost = random_unit(&link->random) < link->loss_share;
        packet->from = from;
        packet->length = (size_t)length;
        packet->due_ns = now_ns + link->delay_ns;
        if (from == CLIENT || is_lost)
            log_segment(link, packet, from == CLIENT ? "sent" : "lost", now_ns);
        if (!is_lost)
            link->taken++;
    }
}

/* Gives the time until the next is due. */
static int64_t deliver_due_packets(struct link *link)
{
    for (; link->delivered < link->taken; link->delivered++) {
        const struct packet *packet = &link->in_flight[link->delivered % MOST_IN_FLIGHT];
        int device = link->devices[packet->from == CLIENT ? SERVER : CLIENT].fd;
        int64_t now_ns = clock_wall_ns();
        if (packet->due_ns > now_ns)
            return packet->due_ns - now_ns;
        bool was_written = write(device, packet->bytes, packet->length) > 0;
        if (packet->from == SERVER)
            log_segment(link, packet, was_written ? "delivered" : "lost", now_ns);
    }
    return SECOND_NS;
}

static void relay(struct link *link)
{
    while (!is_stopping) {
        int64_t wait_ns = deliver_due_packets(link);
        struct timespec wait = {wait_ns / SECOND_NS, wait_ns % SECOND_NS};
        ppoll(link->devices, SIDE_COUNT, &wait, NULL);
        for (enum side side = CLIENT; side < SIDE_COUNT; side++)
            if (link->devices[side].revents)
                take_packets(link, side);
    }
}

/* Any wait for the processor would make a segment seem to have been sent later than it was. */
static void run_ahead_of_others(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        perror("lossy_link: no real-time priority, so its own delays will add to the errors");
}

int main(int count, char **words)
{
    static struct link link;
    if (count != 4) {
        fputs("usage: lossy_link LOG DELAY_MS LOSS_PERCENT\n", stderr);
        return EXIT_USAGE;
    }
    signal(SIGTERM, on_signal);
    run_ahead_of_others();
    link.log = fopen(words[1], "we");
    link.delay_ns = (int64_t)(strtod(words[2], NULL) * MILLISECOND_NS);
    link.loss_share = strtod(words[3], NULL) / 100;
    if (!link.log || !make_device(&link.devices[CLIENT], "client") ||
        !make_device(&link.devices[SERVER], "server")) {
        perror("lossy_link");
        return EXIT_COULD_NOT_RUN;
    }
    fputs("event,time_ns,client_port,sequence,is_syn,bytes\n", link.log);
    puts("ready");
    fflush(stdout);
    relay(&link);
    return fclose(link.log) == 0 ? EXIT_DONE : EXIT_COULD_NOT_RUN;
}
