/* Keeps other users of this machine from a local listener. Each connection is checked as it is
 * accepted, before any of its bytes are read. Safe from any thread. */
#ifndef TB_RPC_GATE_H
#define TB_RPC_GATE_H

#include <stdatomic.h>
#include <sys/socket.h>

#include "rpc/address.h"

#define TB_ALLOW_USER_FLAG "allow-user"
#define TB_ANY_USER "any"

/* Who is let in besides the process's own user. Zeroed, nobody is: not even root, which in a
 * container may have no right to our files. */
typedef struct tb_users {
    bool is_anyone;
    const uid_t *ids;
    size_t count;
} tb_users;

/* Succeeds if one of them holds the other end of `fd`. The error is fit to show to the caller. */
TB_MUST_CHECK tb_status tb_users_check(const tb_users *users, int fd, tb_error *err);

typedef struct tb_gate {
    tb_address address; /* With the port that was picked. */
    tb_users users;
    void (*turn_away_take)(void *self, int fd, const tb_error *reason);
    void *self;
    atomic_bool has_checked; /* While it is false, any caller has come around the gate. */
    struct tb_gate *next;
} tb_gate;

/* Whether it stands before the listener that is bound to `name`. */
bool tb_gate_guards(const tb_gate *gate, const struct sockaddr_storage *name);

/* Install it before its listener accepts, and remove it after that has closed. These two are in
 * accept.c, so that a program which has a gate also links that file's accept4. */
void tb_gate_install(tb_gate *gate);
void tb_gate_remove(tb_gate *gate);

#endif
