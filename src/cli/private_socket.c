#include "private_socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/nameless_file.h"

#define SCHEME "unix:"
#define FOLDER "/tiebeam-XXXXXX"
#define SOCKET "/socket"

/* TMPDIR, if a socket in it would have a short path that every SDK's URI parser leaves alone. */
static const char *choose_parent(const tb_private_socket *self)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    const char *parent = tb_temporary_folder();
    if (parent[0] != '/' || parent[1] == '/' || !parent[1])
        return "/tmp";
    size_t size = strspn(parent, plain);
    return !parent[size] && size + sizeof SCHEME FOLDER SOCKET < sizeof self->address ? parent
                                                                                      : "/tmp";
}

tb_status tb_private_socket_init(tb_private_socket *self, tb_error *err)
{
    const char *parent = choose_parent(self);
    int size = snprintf(self->address, sizeof self->address, SCHEME "%s" FOLDER, parent);
    if (!mkdtemp(self->address + strlen(SCHEME))) {
        self->address[0] = '\0';
        return tb_error_set(err, TB_IO, "cannot make a private folder in %s: %s", parent,
                            strerror(errno));
    }
    memcpy(self->address + size, SOCKET, sizeof SOCKET);
    return TB_OK;
}

void tb_private_socket_deinit(tb_private_socket *self)
{
    if (!self->address[0])
        return;
    char *path = self->address + strlen(SCHEME);
    unlink(path);
    path[strlen(path) - strlen(SOCKET)] = '\0';
    rmdir(path);
    self->address[0] = '\0';
}
