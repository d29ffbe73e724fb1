#include "objects/objects.h"

#include <strings.h>

#include "files/storage/path.h"

static const char *first_variable(const char *name, const char *other_name)
{
    const char *value = getenv(name);
    value = value && *value ? value : getenv(other_name);
    return value && *value ? value : NULL;
}

/* Whether a list such as "localhost, .example.com" or "*" has the host, or a domain of it. */
static bool lists_host(const char *list, const char *host)
{
    size_t host_size = strcspn(host, ":/");
    for (size_t size; *(list += strspn(list, ", .")); list += size) {
        size = strcspn(list, ", ");
        if (size == 1 && *list == '*')
            return true;
        if (size <= host_size && strncasecmp(host + host_size - size, list, size) == 0 &&
            (size == host_size || host[host_size - size - 1] == '.'))
            return true;
    }
    return false;
}

/* Arrow takes no proxy for S3 from the environment, so one is chosen here for its requests and for
 * Tiebeam's own. For GCS both leave that to libcurl. */
static tb_http_route find_route(const tb_arrow_bucket *bucket)
{
    tb_http_route route = {
        .ca_file =
            first_variable(bucket->is_gcs ? "SSL_CERT_FILE" : "AWS_CA_BUNDLE", "SSL_CERT_FILE"),
        .ca_folder = first_variable("SSL_CERT_DIR", "SSL_CERT_DIR"),
    };
    if (bucket->is_gcs)
        return route;
    char usual[128];
    snprintf(usual, sizeof usual, "s3.%s.amazonaws.com",
             bucket->region ? bucket->region : "us-east-1");
    const char *endpoint = bucket->endpoint ? bucket->endpoint : usual;
    const char *exempt = first_variable("no_proxy", "NO_PROXY");
    route.proxy = strncmp(endpoint, "http://", 7) == 0
                      ? first_variable("http_proxy", "HTTP_PROXY")
                      : first_variable("https_proxy", "HTTPS_PROXY");
    if (!route.proxy || (exempt && lists_host(exempt, endpoint + tb_path_scheme_size(endpoint))))
        route.proxy = "";
    return route;
}

tb_status tb_objects_read_settings(const tb_string_map *settings, bool is_gcs, tb_arrow_bucket *out,
                                   tb_error *err)
{
    *out = (tb_arrow_bucket){is_gcs};
    if (is_gcs) {
        /* Arrow obeys these, and Tiebeam's own requests must go where Arrow's do. */
        out->endpoint =
            first_variable("CLOUD_STORAGE_EMULATOR_ENDPOINT", "CLOUD_STORAGE_TESTBENCH_ENDPOINT");
    } else {
        out->endpoint = first_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
        out->region = first_variable("AWS_REGION", "AWS_DEFAULT_REGION");
    }
    const char *usual_endpoint = out->endpoint, *anonymous = "false";
    const struct {
        const char *name;
        const char **value;
    } known[] = {{"endpoint", &out->endpoint},
                 {"region", &out->region},
                 {"access_key_id", &out->access_key_id},
                 {"secret_access_key", &out->secret_access_key},
                 {"token", &out->token},
                 {"anonymous", &anonymous}};
    for (size_t i = 0; i < settings->count; i++) {
        size_t at = 0;
        while (at < TB_COUNT(known) && strcmp(known[at].name, settings->keys[i]) != 0)
            at++;
        if (at == TB_COUNT(known))
            return tb_error_set(err, TB_INVALID,
                                "unknown storage option '%s'; the choices are endpoint, region, "
                                "access_key_id, secret_access_key, token and anonymous",
                                settings->keys[i]);
        /* Often an `env:` variable that was left blank. Arrow would take an empty endpoint for the
         * real cloud. */
        if (!*settings->values[i] && known[at].value == &out->endpoint)
            return tb_error_set(err, TB_INVALID, "the storage option 'endpoint' is empty");
        *known[at].value = settings->values[i];
    }
    /* Arrow hands it to libcurl, which would take file:// too. */
    const char *endpoint = out->endpoint;
    if (endpoint && strstr(endpoint, ":/") && strncmp(endpoint, "http://", 7) != 0 &&
        strncmp(endpoint, "https://", 8) != 0)
        return tb_error_set(err, TB_INVALID, "the storage endpoint must be http:// or https://");
    /* For Arrow the variable wins, so files would go to one store and commits to another. */
    if (is_gcs && usual_endpoint && strcmp(usual_endpoint, endpoint) != 0)
        return tb_error_set(err, TB_INVALID,
                            "the storage option 'endpoint' differs from "
                            "CLOUD_STORAGE_EMULATOR_ENDPOINT or CLOUD_STORAGE_TESTBENCH_ENDPOINT; "
                            "give only one");
    out->route = find_route(out);
    out->anonymous = strcmp(anonymous, "true") == 0;
    if (!out->anonymous && strcmp(anonymous, "false") != 0)
        return tb_error_set(err, TB_INVALID, "the storage option 'anonymous' is true or false");
    if (!out->access_key_id != !out->secret_access_key || (is_gcs && out->access_key_id))
        return tb_error_set(
            err, TB_INVALID,
            "'access_key_id' and 'secret_access_key' go together, and only with s3://");
    if (!is_gcs && out->token && *out->token && !out->access_key_id)
        return tb_error_set(err, TB_INVALID,
                            "with s3://, 'token' needs 'access_key_id' and 'secret_access_key'");
    return TB_OK;
}
