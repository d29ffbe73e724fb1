/* Asks the kernel which user is at the other end of a connection within this machine. */
#ifndef TB_RPC_PEER_H
#define TB_RPC_PEER_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

#include <tiebeam/error.h>

/* One end of a TCP connection. An IPv4 address is mapped into IPv6, as gRPC's own sockets are. */
typedef struct tb_endpoint {
    struct in6_addr address;
    uint16_t port;
} tb_endpoint;

/* False unless `name` is of IPv4 or IPv6. */
bool tb_endpoint_from(const struct sockaddr_storage *name, tb_endpoint *out);

/* `fd` is a connected Unix or TCP socket. Fails whenever the answer is not certain. */
TB_MUST_CHECK tb_status tb_peer_user(int fd, uid_t *out, tb_error *err);

/* The owner of the established socket at `from`, by /proc/net. tb_peer_user turns to this where
 * there is no sock_diag, as under gVisor or systemd's RestrictAddressFamilies. */
bool tb_peer_find_in_proc(const tb_endpoint *from, const tb_endpoint *to, uid_t *out);

#endif
