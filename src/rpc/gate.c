#include "rpc/gate.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

#include "rpc/peer.h"

tb_status tb_users_check(const tb_users *users, int fd, tb_error *err)
{
    uid_t user;
    tb_error cause;
    if (tb_peer_user(fd, &user, &cause) != TB_OK)
        return tb_error_set(err, TB_INVALID,
                            "this `tiebeam serve` admits only some users, and %s; start it with "
                            "--" TB_ALLOW_USER_FLAG " " TB_ANY_USER " to admit every local user",
                            cause.message);
    bool is_allowed = user == geteuid();
    for (size_t i = 0; i < users->count; i++)
        is_allowed |= user == users->ids[i];
    if (!is_allowed)
        return tb_error_set(err, TB_INVALID,
                            "this `tiebeam serve` belongs to user %u and does not admit user %u; "
                            "start it with --" TB_ALLOW_USER_FLAG
                            " %u to let that user act as its own",
                            geteuid(), user, user);
    return TB_OK;
}

bool tb_gate_guards(const tb_gate *gate, const struct sockaddr_storage *name)
{
    const tb_address *address = &gate->address;
    if (address->socket_path)
        return name->ss_family == AF_UNIX &&
               strcmp(((const struct sockaddr_un *)name)->sun_path, address->socket_path) == 0;
    tb_endpoint bound;
    if (!tb_endpoint_from(name, &bound) || bound.port != address->port)
        return false;
    struct in6_addr host = {.s6_addr32[2] = htonl(0xffff)};
    bool is_numeric = inet_pton(AF_INET, address->host, &host.s6_addr32[3]) == 1 ||
                      inet_pton(AF_INET6, address->host, &host) == 1;
    return !is_numeric || IN6_ARE_ADDR_EQUAL(&host, &bound.address);
}
