#include "rpc/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdbool.h>

#include "base/read_file.h"

enum {
    MAX_PEM_BYTES = 4 << 20
};

static tb_status read_text(const char *path, tb_arena *arena, const char **out, tb_error *err)
{
    tb_buffer text = {0};
    tb_status status = tb_read_file(path, MAX_PEM_BYTES, &text, err);
    if (status == TB_OK && !(*out = tb_arena_copy(arena, text.data, text.size)))
        status = tb_error_nomem(err);
    tb_buffer_deinit(&text);
    return status;
}

static X509 *first_certificate(const char *pem)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    X509 *certificate = text ? PEM_read_bio_X509(text, NULL, NULL, "") : NULL;
    BIO_free(text);
    ERR_clear_error();
    return certificate;
}

tb_status tb_tls_read_certificates(const char *path, tb_arena *arena, const char **out,
                                   tb_error *err)
{
    TB_TRY(read_text(path, arena, out, err));
    X509 *certificate = first_certificate(*out);
    if (!certificate)
        return tb_error_set(err, TB_INVALID, "%s holds no certificate in PEM form", path);
    X509_free(certificate);
    return TB_OK;
}

tb_status tb_tls_read_key(const char *path, const char *certificates, tb_arena *arena,
                          const char **out, tb_error *err)
{
    TB_TRY(read_text(path, arena, out, err));
    X509 *certificate = first_certificate(certificates);
    BIO *text = BIO_new_mem_buf(*out, -1);
    /* The empty passphrase keeps OpenSSL from asking the terminal for one. */
    EVP_PKEY *key = text ? PEM_read_bio_PrivateKey(text, NULL, NULL, "") : NULL;
    tb_status status = TB_OK;
    if (!key)
        status =
            tb_error_set(err, TB_INVALID, "%s holds no unencrypted private key in PEM form", path);
    else if (!certificate || !X509_check_private_key(certificate, key))
        status = tb_error_set(err, TB_INVALID, "%s is not the key of that certificate", path);
    EVP_PKEY_free(key);
    BIO_free(text);
    X509_free(certificate);
    ERR_clear_error();
    return status;
}
