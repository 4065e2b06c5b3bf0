#include "tests/bench/referee/transport.h"

#include <errno.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    READ_BYTES = 64 * 1024
};

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *chosen_length,
                           const unsigned char *offered, unsigned offered_length, void *unused)
{
    static const unsigned char known[] = "\002h2\010http/1.1";
    (void)tls;
    (void)unused;
    int outcome = SSL_select_next_proto((unsigned char **)chosen, chosen_length, known,
                                        sizeof known - 1, offered, offered_length);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *transport_load_tls(const char *path)
{
    SSL_CTX *context = memory_checked(SSL_CTX_new(TLS_server_method()));
    if (SSL_CTX_use_certificate_chain_file(context, path) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) != 1) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

void transport_init(struct transport *transport, int socket, int client_port, SSL_CTX *tls)
{
    *transport = (struct transport){.socket = socket, .client_port = client_port};
    if (!tls)
        return;
    transport->tls = memory_checked(SSL_new(tls));
    SSL_set_bio(transport->tls, memory_checked(BIO_new(BIO_s_mem())),
                memory_checked(BIO_new(BIO_s_mem())));
    SSL_set_accept_state(transport->tls);
}

void transport_fini(struct transport *transport)
{
    SSL_free(transport->tls);
    close(transport->socket);
}

bool transport_chose_http2(const struct transport *transport)
{
    const unsigned char *name = NULL;
    unsigned length = 0;
    if (transport->tls)
        SSL_get0_alpn_selected(transport->tls, &name, &length);
    return name && span_equals((struct span){(const char *)name, length}, "h2");
}

static bool hand_to_kernel(struct transport *transport, struct span bytes)
{
    transport->handed_ns = clock_wall_ns();
    transport->sent_bytes += (int64_t)bytes.length;
    if (send(transport->socket, bytes.data, bytes.length, MSG_NOSIGNAL) == (ssize_t)bytes.length)
        return true;
    shutdown(transport->socket, SHUT_RDWR);
    return false;
}

static bool send_encrypted_output(struct transport *transport)
{
    BIO *output = SSL_get_wbio(transport->tls);
    char *bytes = NULL;
    long length = BIO_get_mem_data(output, &bytes);
    if (length == 0)
        return true;
    bool was_sent = hand_to_kernel(transport, (struct span){bytes, (size_t)length});
    BIO_reset(output);
    return was_sent;
}

bool transport_send(struct transport *transport, struct span bytes)
{
    if (!transport->tls)
        return hand_to_kernel(transport, bytes);
    return SSL_write(transport->tls, bytes.data, (int)bytes.length) > 0 &&
           send_encrypted_output(transport);
}

void transport_end_output(const struct transport *transport)
{
    shutdown(transport->socket, SHUT_WR);
}

static bool is_waiting_for_input(const struct transport *transport, int result)
{
    bool is_waiting = SSL_get_error(transport->tls, result) == SSL_ERROR_WANT_READ;
    if (!is_waiting)
        ERR_clear_error(); /* or the next connection would be blamed */
    return is_waiting;
}

static bool decrypt(struct transport *transport, piece_handler *handler, void *owner)
{
    static char plain[SSL3_RT_MAX_PLAIN_LENGTH];
    for (;;) {
        bool is_handshake = !SSL_is_init_finished(transport->tls);
        int result = is_handshake ? SSL_do_handshake(transport->tls)
                                  : SSL_read(transport->tls, plain, sizeof plain);
        if (result <= 0)
            return is_waiting_for_input(transport, result) && send_encrypted_output(transport);
        if (!is_handshake && !handler(owner, (struct span){plain, (size_t)result}))
            return false;
        transport->piece_offset =
            transport->received_bytes - BIO_pending(SSL_get_rbio(transport->tls));
    }
}

static int64_t arrival_of(struct msghdr *message)
{
    struct timespec stamp;
    if (!CMSG_FIRSTHDR(message))
        return clock_wall_ns();
    memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(message)), sizeof stamp);
    return stamp.tv_sec * SECOND_NS + stamp.tv_nsec;
}

bool transport_receive(struct transport *transport, piece_handler *handler, void *owner)
{
    static char bytes[READ_BYTES];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec room = {bytes, sizeof bytes};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(transport->socket, &message, 0);
    if (length <= 0)
        return length < 0 && errno == EAGAIN;
    transport->arrived_ns = arrival_of(&message);
    transport->received_bytes += length;
    if (transport->tls) {
        BIO_write(SSL_get_rbio(transport->tls), bytes, (int)length);
        return decrypt(transport, handler, owner);
    }
    transport->piece_offset = transport->received_bytes - length;
    return handler(owner, (struct span){bytes, (size_t)length});
}
