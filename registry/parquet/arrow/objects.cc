#include "parquet/arrow/bridge.hh"

#include <atomic>
#include <set>

#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>

extern "C" {
#include "parquet/arrow/http.h"
}

using arrow::Status;
namespace fs = arrow::fs;

namespace
{

constexpr double gcs_retry_seconds = 60;

struct Store {
    tb_arrow_bucket bucket; // Its strings outlive the store.
    fs::S3Options s3;
    std::shared_ptr<fs::FileSystem> files;
    std::string key_id, secret, token; // What `identify` last gave out.
};

// One of the two is set.
struct File {
    std::shared_ptr<arrow::io::RandomAccessFile> input;
    std::shared_ptr<arrow::io::OutputStream> output;
};

fs::FileSystem &files_of(void *store)
{
    return *static_cast<Store *>(store)->files;
}

void split_endpoint(const std::string &endpoint, std::string &scheme, std::string &address)
{
    size_t end = endpoint.find("://");
    scheme = end == std::string::npos ? "https" : endpoint.substr(0, end);
    address = endpoint.substr(end == std::string::npos ? 0 : end + 3);
}

// The AWS SDK must shut down before exit() starts destroying its statics, or else not at all.
std::atomic<bool> exiting;

Status start_s3()
{
    static const Status started = [] {
        Status status = fs::EnsureS3Initialized();
        std::atexit([] { exiting = true; });
        return status;
    }();
    return started;
}

void shut_down()
{
    if (!exiting && fs::IsS3Initialized())
        (void)fs::EnsureS3Finalized();
}

class Retries : public fs::S3RetryStrategy
{
    // The AWS SDK's CoreErrors::NETWORK_CONNECTION.
    static constexpr int no_answer = 99;

  public:
    bool ShouldRetry(const AWSErrorDetail &error, int64_t retries) override
    {
        return (error.should_retry || error.exception_name == "RequestTimeout") &&
               CalculateDelayBeforeNextRetry(error, retries) >= 0;
    }
    int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail &error, int64_t retries) override
    {
        return tb_retry_pause_ms(retries, error.error_type != no_answer);
    }
};

Status set_route(const tb_http_route &route, fs::S3Options &options)
{
    options.tls_ca_file_path = route.ca_file ? route.ca_file : "";
    options.tls_ca_dir_path = route.ca_folder ? route.ca_folder : "";
    if (!route.proxy || !*route.proxy)
        return Status::OK();
    std::string url = route.proxy;
    // Arrow's message would quote the URL, which may hold a password.
    if (!fs::S3ProxyOptions::FromUri(url.find("://") == std::string::npos ? "http://" + url : url)
             .Value(&options.proxy_options)
             .ok())
        return Status::Invalid("the proxy that HTTPS_PROXY or http_proxy names is not a URL");
    return Status::OK();
}

Status connect_s3(Store &store)
{
    const tb_arrow_bucket &bucket = store.bucket;
    ARROW_RETURN_NOT_OK(start_s3());
    fs::S3Options &options = store.s3;
    if (bucket.anonymous)
        options.ConfigureAnonymousCredentials();
    else if (bucket.access_key_id)
        options.ConfigureAccessKey(bucket.access_key_id, bucket.secret_access_key,
                                   bucket.token ? bucket.token : "");
    else
        options.ConfigureDefaultCredentials();
    if (bucket.endpoint)
        split_endpoint(bucket.endpoint, options.scheme, options.endpoint_override);
    if (bucket.region || bucket.endpoint) {
        options.region = bucket.region ? bucket.region : "us-east-1";
    } else {
        ARROW_ASSIGN_OR_RAISE(options.region, fs::ResolveS3BucketRegion(bucket.name));
    }
    options.connect_timeout = 10;
    options.request_timeout = 60;
    options.retry_strategy = std::make_shared<Retries>();
    ARROW_RETURN_NOT_OK(set_route(bucket.route, options));
    // Parts are sent as they fill, so a slow store holds the writer back instead of filling memory.
    options.background_writes = false;
    options.allow_delayed_open = true;
    ARROW_ASSIGN_OR_RAISE(store.files, fs::S3FileSystem::Make(options));
    return Status::OK();
}

Status connect_gcs(Store &store)
{
    const tb_arrow_bucket &bucket = store.bucket;
    auto never = fs::TimePoint::clock::now() + std::chrono::hours(24 * 365);
    auto options = bucket.anonymous ? fs::GcsOptions::Anonymous()
                   : bucket.token   ? fs::GcsOptions::FromAccessToken(bucket.token, never)
                                    : fs::GcsOptions::Defaults();
    if (bucket.endpoint)
        split_endpoint(bucket.endpoint, options.scheme, options.endpoint_override);
    options.retry_limit_seconds = gcs_retry_seconds;
    ARROW_ASSIGN_OR_RAISE(store.files, fs::GcsFileSystem::Make(options));
    return Status::OK();
}

tb_status connect_store(const tb_arrow_bucket *bucket, void **out, tb_error *err)
{
    return guarded(err, [&] {
        auto store = std::make_unique<Store>(Store{*bucket});
        ARROW_RETURN_NOT_OK(bucket->is_gcs ? connect_gcs(*store) : connect_s3(*store));
        *out = store.release();
        return Status::OK();
    });
}

tb_file_info info_of(const fs::FileInfo &found)
{
    auto since_1970 =
        std::chrono::floor<std::chrono::milliseconds>(found.mtime().time_since_epoch());
    if (found.IsDirectory())
        return {.is_folder = true};
    return tb_gcs_object_info(found.size(), since_1970.count());
}

tb_status stat_object(void *store, const char *path, tb_file_info *info, tb_error *err)
{
    fs::FileInfo found;
    TB_TRY(guarded(err, [&] { return files_of(store).GetFileInfo(path).Value(&found); }));
    if (found.type() == fs::FileType::NotFound)
        return tb_error_set(err, TB_NOT_FOUND, "there is no such object");
    *info = info_of(found);
    return TB_OK;
}

// Replaces what lies deeper than directly in `folder` with the folders that lead to it.
fs::FileInfoVector top_level(const std::string &folder, const fs::FileInfoVector &entries)
{
    fs::FileInfoVector top;
    std::set<std::string> folders;
    for (const auto &entry : entries) {
        size_t slash = entry.path().find('/', folder.size() + 1);
        if (slash == std::string::npos && !entry.IsDirectory())
            top.push_back(entry);
        else if (auto path = entry.path().substr(0, slash); folders.insert(path).second)
            top.emplace_back(path, fs::FileType::Directory);
    }
    return top;
}

tb_status list(void *store, const char *path, tb_file_visitor visit, void *visitor, tb_error *err)
{
    tb_status visited = TB_OK;
    TB_TRY(guarded(err, [&] {
        fs::FileSelector selector;
        selector.base_dir = path;
        selector.allow_not_found = true;
        selector.recursive = true;
        ARROW_ASSIGN_OR_RAISE(auto entries, files_of(store).GetFileInfo(selector));
        entries = top_level(path, entries);
        if (entries.empty())
            visited = tb_error_set(err, TB_NOT_FOUND, "there is no such folder");
        for (size_t i = 0; i < entries.size() && visited == TB_OK; i++) {
            tb_file_info info = info_of(entries[i]);
            visited = visit(visitor, entries[i].base_name().c_str(), &info, err);
        }
        return Status::OK();
    }));
    return visited;
}

tb_status open_object(void *store, const char *path, bool writes, void **out, tb_error *err)
{
    return guarded(err, [&] {
        auto file = std::make_unique<File>();
        ARROW_RETURN_NOT_OK(writes ? files_of(store).OpenOutputStream(path).Value(&file->output)
                                   : files_of(store).OpenInputFile(path).Value(&file->input));
        *out = file.release();
        return Status::OK();
    });
}

tb_status encoded_generation(void *file, int64_t *generation, tb_error *err)
{
    *generation = 0;
    return guarded(err, [&] {
        ARROW_ASSIGN_OR_RAISE(auto metadata, static_cast<File *>(file)->input->ReadMetadata());
        if (metadata->Get("Content-Encoding").ValueOr("").find("gzip") != std::string::npos)
            *generation = std::stoll(metadata->Get("generation").ValueOr(""));
        return Status::OK();
    });
}

tb_status read_at(void *file, int64_t offset, void *data, size_t size, size_t *got, tb_error *err)
{
    *got = 0;
    return guarded(err, [&] {
        auto &input = *static_cast<File *>(file)->input;
        ARROW_ASSIGN_OR_RAISE(int64_t file_size, input.GetSize());
        int64_t wanted = std::min(static_cast<int64_t>(size), file_size - offset);
        if (wanted <= 0)
            return Status::OK();
        ARROW_ASSIGN_OR_RAISE(int64_t count, input.ReadAt(offset, wanted, data));
        *got = static_cast<size_t>(count);
        return count == wanted ? Status::OK() : Status::IOError("the store sent too few bytes");
    });
}

tb_status append(void *file, tb_bytes data, tb_error *err)
{
    return guarded(err, [&] {
        return static_cast<File *>(file)->output->Write(data.data, static_cast<int64_t>(data.size));
    });
}

tb_status finish(void *file, tb_error *err)
{
    return guarded(err, [&] { return static_cast<File *>(file)->output->Close(); });
}

// Arrow's destructor would publish an unfinished object.
void close_object(void *self)
{
    std::unique_ptr<File> file(static_cast<File *>(self));
    tb_error ignored;
    if (file->output && !file->output->closed())
        guarded(&ignored, [&] { return file->output->Abort(); });
}

tb_status move_object(void *store, const char *from, const char *to, tb_error *err)
{
    return guarded(err, [&] { return files_of(store).Move(from, to); });
}

tb_status remove_object(void *store, const char *path, tb_error *err)
{
    return guarded(err, [&] { return files_of(store).DeleteFile(path); });
}

tb_status identify(void *self, tb_arrow_bucket *out, tb_error *err)
{
    return guarded(err, [&] {
        Store &store = *static_cast<Store *>(self);
        store.key_id = store.s3.GetAccessKey();
        store.secret = store.s3.GetSecretKey();
        store.token = store.s3.GetSessionToken();
        *out = store.bucket;
        out->region = store.s3.region.c_str();
        out->access_key_id = store.key_id.empty() ? nullptr : store.key_id.c_str();
        out->secret_access_key = store.secret.c_str();
        out->token = store.token.empty() ? nullptr : store.token.c_str();
        return Status::OK();
    });
}

} // namespace

const tb_arrow_objects object_calls = {
    .connect = connect_store,
    .disconnect = [](void *store) { delete static_cast<Store *>(store); },
    .stat = stat_object,
    .list = list,
    .open = open_object,
    .encoded_generation = encoded_generation,
    .read_at = read_at,
    .append = append,
    .finish = finish,
    .close = close_object,
    .move = move_object,
    .remove = remove_object,
    .identify = identify,
    .send = tb_http_send,
    .hang_up = tb_http_hang_up,
    .shut_down = shut_down,
};
