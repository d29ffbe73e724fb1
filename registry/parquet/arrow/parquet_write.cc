#include "parquet/arrow/bridge.hh"

#include <future>

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include "parquet/arrow/output.hh"

using arrow::Status;

namespace
{

// A row group stays in memory until it ends, so encoding a batch never touches the output, and may
// go on in the background.
struct Writer {
    std::shared_ptr<arrow::Schema> schema;
    std::shared_ptr<Output> output;
    std::unique_ptr<parquet::arrow::FileWriter> file;
    std::future<Status> encoding;

    Status wait()
    {
        return encoding.valid() ? encoding.get() : Status::OK();
    }
};

tb_status create(ArrowSchema *schema, const char *codec, tb_arrow_append *append, void *target,
                 void **out, tb_error *err)
{
    return guarded(err, [&] {
        auto writer = std::make_unique<Writer>();
        ARROW_ASSIGN_OR_RAISE(writer->schema, arrow::ImportSchema(schema));
        ARROW_ASSIGN_OR_RAISE(auto compression, arrow::util::Codec::GetCompressionType(codec));
        auto properties = parquet::WriterProperties::Builder()
                              .memory_pool(memory())
                              ->compression(compression)
                              ->enable_page_checksum()
                              ->max_row_group_length(std::numeric_limits<int64_t>::max())
                              ->build();
        auto columns =
            parquet::ArrowWriterProperties::Builder().set_use_threads(has_second_core())->build();
        writer->output = std::make_shared<Output>(append, target);
        ARROW_ASSIGN_OR_RAISE(
            writer->file, parquet::arrow::FileWriter::Open(*writer->schema, memory(),
                                                           writer->output, properties, columns));
        *out = writer.release();
        return Status::OK();
    });
}

tb_status write_batch(void *self, ArrowArray *batch, bool starts_group, tb_error *err)
{
    return guarded(err, [&] {
        auto *writer = static_cast<Writer *>(self);
        ARROW_ASSIGN_OR_RAISE(auto imported, arrow::ImportRecordBatch(batch, writer->schema));
        ARROW_RETURN_NOT_OK(writer->wait());
        if (starts_group)
            ARROW_RETURN_NOT_OK(writer->file->NewBufferedRowGroup());
        // Not a task of Arrow's pool, since it waits for those that encode its columns.
        auto encode = [writer, imported] { return writer->file->WriteRecordBatch(*imported); };
        if (!has_second_core())
            return encode();
        writer->encoding = std::async(encode);
        return Status::OK();
    });
}

tb_status finish(void *self, tb_error *err)
{
    return guarded(err, [&] {
        auto *writer = static_cast<Writer *>(self);
        ARROW_RETURN_NOT_OK(writer->wait());
        return writer->file->Close();
    });
}

// Arrow's destructor would write a footer.
void discard(void *self)
{
    std::unique_ptr<Writer> writer(static_cast<Writer *>(self));
    (void)catching([&] { return writer->wait(); });
    (void)writer->output->Close();
}

} // namespace

const tb_arrow_parquet_writer parquet_writer_calls = {
    .create = create,
    .write = write_batch,
    .finish = finish,
    .discard = discard,
};
