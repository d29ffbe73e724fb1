#include "unit.h"

#include <netdb.h>
#include <unistd.h>

#include "rpc/peer.h"

static tb_endpoint local_end(int fd)
{
    tb_endpoint end;
    struct sockaddr_storage name = {0};
    assert_int_equal(getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}), 0);
    assert_true(tb_endpoint_from(&name, &end));
    return end;
}

/* The kernel says that root owns a closed socket, which must not let its last request in. */
static void check_owner_until_closed(const char *host)
{
    struct addrinfo *info, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    assert_int_equal(getaddrinfo(host, "0", &hints, &info), 0);
    struct sockaddr_storage name;
    socklen_t size = sizeof name;
    int listener = socket(info->ai_family, SOCK_STREAM, 0);
    bool is_bound = listener >= 0 && bind(listener, info->ai_addr, info->ai_addrlen) == 0;
    int client = socket(info->ai_family, SOCK_STREAM, 0);
    freeaddrinfo(info);
    if (!is_bound)
        skip(); /* This machine has no IPv6. */
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&name, &size), 0);
    assert_int_equal(connect(client, (struct sockaddr *)&name, size), 0);
    int served = accept(listener, NULL, NULL);
    tb_endpoint from = local_end(client), to = local_end(served);

    tb_error err;
    uid_t asked = 1234, listed = 1234;
    assert_ok(tb_peer_user(served, &asked, &err));
    assert_true(tb_peer_find_in_proc(&from, &to, &listed));
    assert_int_equal(asked, geteuid());
    assert_int_equal(listed, geteuid());

    close(client);
    assert_fails(tb_peer_user(served, &asked, &err), "does not say who the caller is");
    assert_false(tb_peer_find_in_proc(&from, &to, &listed));
    close(served);
    close(listener);
}

static void an_ipv4_caller_is_known_until_it_closes(void **state)
{
    (void)state;
    check_owner_until_closed("127.0.0.1");
}

static void an_ipv6_caller_is_known_until_it_closes(void **state)
{
    (void)state;
    check_owner_until_closed("::1");
    check_owner_until_closed("::ffff:127.0.0.1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ipv4_caller_is_known_until_it_closes),
        cmocka_unit_test(an_ipv6_caller_is_known_until_it_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
