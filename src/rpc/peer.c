#include "rpc/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define UNKNOWN_USER ((uid_t)-1)

enum {
    IPV4_WORD = 3, /* Of a mapped address. */
    DEFAULT_OVERFLOW_UID = 65534
};

bool tb_endpoint_from(const struct sockaddr_storage *name, tb_endpoint *out)
{
    const struct sockaddr_in *v4 = (const void *)name;
    const struct sockaddr_in6 *v6 = (const void *)name;
    if (name->ss_family == AF_INET6)
        *out = (tb_endpoint){v6->sin6_addr, ntohs(v6->sin6_port)};
    else if (name->ss_family == AF_INET)
        *out = (tb_endpoint){{.s6_addr32 = {0, 0, htonl(0xffff), v4->sin_addr.s_addr}},
                             ntohs(v4->sin_port)};
    return name->ss_family == AF_INET || name->ss_family == AF_INET6;
}

/* Whether sock_diag(7) answers. Only an established socket has an owner here: otherwise the kernel
 * may describe a listener on that port, or say root for a socket that has been closed. */
static bool find_by_sock_diag(const tb_endpoint *from, const tb_endpoint *to, uid_t *out)
{
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(&from->address);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                 {is_v4 ? AF_INET : AF_INET6, IPPROTO_TCP, .idiag_states = 1 << TCP_ESTABLISHED,
                  .id = {htons(from->port), htons(to->port),
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    for (size_t first = is_v4 ? IPV4_WORD : 0, i = first; i <= IPV4_WORD; i++) {
        request.query.id.idiag_src[i - first] = from->address.s6_addr32[i];
        request.query.id.idiag_dst[i - first] = to->address.s6_addr32[i];
    }
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg found;
    } answer;
    struct sockaddr_nl sender = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool is_found = send(fd, &request, sizeof request, 0) == sizeof request &&
                    recvfrom(fd, &answer, sizeof answer, MSG_DONTWAIT, (struct sockaddr *)&sender,
                             &(socklen_t){sizeof sender}) == sizeof answer &&
                    sender.nl_pid == 0 && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    if (is_found && answer.found.idiag_state == TCP_ESTABLISHED && answer.found.idiag_inode)
        *out = answer.found.idiag_uid;
    return is_found;
}

static void print_as_in_proc(const tb_endpoint *end, size_t first_word, FILE *out)
{
    for (size_t i = first_word; i <= IPV4_WORD; i++)
        fprintf(out, "%08X", end->address.s6_addr32[i]);
    fprintf(out, ":%04X ", end->port);
}

static bool find_in_table(const char *path, size_t first_word, const tb_endpoint *from,
                          const tb_endpoint *to, uid_t *out)
{
    char wanted[96], line[256];
    FILE *text = fmemopen(wanted, sizeof wanted, "w");
    if (!text)
        return false;
    fputs(": ", text);
    print_as_in_proc(from, first_word, text);
    print_as_in_proc(to, first_word, text);
    fprintf(text, "%02X ", TCP_ESTABLISHED);
    fclose(text);

    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    const char *at = NULL;
    while (!at && fgets(line, sizeof line, table))
        at = strstr(line, wanted);
    fclose(table);
    unsigned long inode = 0;
    /* The queues, the timer and the retransmits come before the uid, and the timeout after it. */
    return at && sscanf(at + strlen(wanted), "%*s %*s %*s %u %*s %lu", out, &inode) == 2 && inode;
}

bool tb_peer_find_in_proc(const tb_endpoint *from, const tb_endpoint *to, uid_t *out)
{
    return (IN6_IS_ADDR_V4MAPPED(&from->address) &&
            find_in_table("/proc/net/tcp", IPV4_WORD, from, to, out)) ||
           find_in_table("/proc/net/tcp6", 0, from, to, out);
}

static bool read_remote_end(int fd, tb_endpoint *out)
{
    struct sockaddr_storage name = {0};
    return getpeername(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 0 &&
           tb_endpoint_from(&name, out);
}

static bool find_owner(int fd, uid_t *out)
{
    struct sockaddr_storage name = {0};
    if (getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}) != 0)
        return false;
    if (name.ss_family == AF_UNIX) {
        struct ucred peer = {.uid = UNKNOWN_USER};
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        *out = peer.uid;
        return true;
    }
    tb_endpoint ours, theirs;
    /* If the connection stands afterwards too, no other can have taken its ports meanwhile. */
    return tb_endpoint_from(&name, &ours) && read_remote_end(fd, &theirs) &&
           (find_by_sock_diag(&theirs, &ours, out) || tb_peer_find_in_proc(&theirs, &ours, out)) &&
           read_remote_end(fd, &theirs);
}

/* The last of the first three numbers in a file. */
static unsigned long read_setting(const char *path, unsigned long otherwise)
{
    unsigned long numbers[3];
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    int count = fscanf(file, "%lu %lu %lu", &numbers[0], &numbers[1], &numbers[2]);
    fclose(file);
    return count > 0 ? numbers[count - 1] : otherwise;
}

/* Inside a user namespace, all users who are not mapped go by one id. See user_namespaces(7). */
static bool is_ambiguous(uid_t user)
{
    return user == read_setting("/proc/sys/kernel/overflowuid", DEFAULT_OVERFLOW_UID) &&
           read_setting("/proc/self/uid_map", 0) != UINT32_MAX;
}

tb_status tb_peer_user(int fd, uid_t *out, tb_error *err)
{
    *out = UNKNOWN_USER;
    if (!find_owner(fd, out) || *out == UNKNOWN_USER)
        return tb_error_set(err, TB_NOT_FOUND, "the kernel does not say who the caller is");
    if (is_ambiguous(*out))
        return tb_error_set(err, TB_NOT_FOUND,
                            "the caller's user has no id in the service's user namespace");
    return TB_OK;
}
