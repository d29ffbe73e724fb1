#include "plugin/staged.h"

#include <errno.h>
#include <openssl/evp.h>
#include <unistd.h>

#include "data/proto.h"
#include "util/utf8.h"

#define FILE_TYPE "beam:artifact:type:file:v1"
#define STAGING_ROLE "beam:artifact:role:staging_to:v1"
#define NAME_PREFIX "tiebeam-plugin-"

enum {
    /* Runners put a hash of their own before the name, and the whole must fit in NAME_MAX. */
    KEPT_NAME_BYTES = 64
};

static tb_status digest_file(EVP_MD_CTX *context, int fd, tb_sha256 *out, tb_error *err)
{
    char block[1 << 16];
    bool ok = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    ssize_t size = 0;
    for (off_t at = 0; ok && (size = pread(fd, block, sizeof block, at)) > 0; at += size)
        ok = EVP_DigestUpdate(context, block, (size_t)size);
    if (size < 0)
        return tb_error_set(err, TB_IO, "%s", strerror(errno));

    unsigned char digest[TB_SHA256_HEX_DIGITS / 2];
    if (!ok || !EVP_DigestFinal_ex(context, digest, NULL))
        return tb_error_set(err, TB_INTERNAL, "cannot compute a SHA-256");
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(out->hex + 2 * i, 3, "%02x", digest[i]);
    return TB_OK;
}

tb_status tb_sha256_of_file(int fd, tb_sha256 *out, tb_error *err)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    tb_status status = digest_file(context, fd, out, err);
    EVP_MD_CTX_free(context);
    return status;
}

Beam__ArtifactInformation *tb_staged_plugin_declare(const char *path, const tb_sha256 *sha256,
                                                    tb_arena *arena)
{
    const char *slash = strrchr(path, '/');
    char name[NAME_MAX];
    snprintf(name, sizeof name, NAME_PREFIX "%s-%.*s", sha256->hex, KEPT_NAME_BYTES,
             slash ? slash + 1 : path);
    tb_utf8_repair(name);
    Beam__ArtifactStagingToRolePayload role = BEAM__ARTIFACT_STAGING_TO_ROLE_PAYLOAD__INIT;
    role.staged_name = name;

    Beam__ArtifactFilePayload file = BEAM__ARTIFACT_FILE_PAYLOAD__INIT;
    file.path = tb_arena_strdup(arena, path);
    file.sha256 = (char *)sha256->hex;
    Beam__ArtifactInformation *artifact =
        tb_proto_new(&beam__artifact_information__descriptor, arena);
    if (!artifact || !file.path)
        return NULL;
    tb_utf8_repair(file.path);
    artifact->type_urn = FILE_TYPE;
    artifact->type_payload = tb_proto_pack(&file, arena);
    artifact->role_urn = STAGING_ROLE;
    artifact->role_payload = tb_proto_pack(&role, arena);
    return artifact->type_payload.data && artifact->role_payload.data ? artifact : NULL;
}

static bool read_name(const char *staged_name, tb_staged_plugin *out)
{
    const char *prefix = strstr(staged_name, NAME_PREFIX);
    if (!prefix)
        return false;
    const char *digits = prefix + strlen(NAME_PREFIX);
    if (strspn(digits, "0123456789abcdef") != TB_SHA256_HEX_DIGITS ||
        digits[TB_SHA256_HEX_DIGITS] != '-')
        return false;
    snprintf(out->sha256.hex, sizeof out->sha256.hex, "%.*s", TB_SHA256_HEX_DIGITS, digits);
    snprintf(out->file_name, sizeof out->file_name, "%s", digits + TB_SHA256_HEX_DIGITS + 1);
    return true;
}

bool tb_staged_plugin_read(const Beam__ArtifactInformation *artifact, tb_staged_plugin *out)
{
    if (!artifact || strcmp(artifact->role_urn, STAGING_ROLE) != 0)
        return false;
    tb_arena arena = {0};
    const Beam__ArtifactStagingToRolePayload *role =
        tb_proto_unpack(&beam__artifact_staging_to_role_payload__descriptor,
                        tb_proto_bytes(artifact->role_payload), &arena);
    bool is_plugin = role && read_name(role->staged_name, out);
    tb_arena_deinit(&arena);
    return is_plugin;
}
