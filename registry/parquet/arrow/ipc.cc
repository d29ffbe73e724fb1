#include "parquet/arrow/bridge.hh"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>

#include "parquet/arrow/output.hh"

using arrow::Status;

namespace
{

struct Stream {
    arrow::RecordBatchVector batches;
    size_t given = 0;
};

Status write(const arrow::RecordBatch &batch, const char *codec, tb_arrow_append *append,
             void *target)
{
    Output output(append, target);
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.memory_pool = memory();
    options.max_recursion_depth = 2 * TB_MAX_TYPE_DEPTH + 1; // A map is two levels.
    options.use_threads = false;
    if (codec) {
        ARROW_ASSIGN_OR_RAISE(auto compression, arrow::util::Codec::GetCompressionType(codec));
        ARROW_ASSIGN_OR_RAISE(options.codec, arrow::util::Codec::Create(compression));
    }
    ARROW_ASSIGN_OR_RAISE(auto writer,
                          arrow::ipc::MakeStreamWriter(&output, batch.schema(), options));
    ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(batch));
    return writer->Close();
}

tb_status encode(ArrowSchema *schema, ArrowArray *batch, const char *codec, tb_arrow_append *append,
                 void *target, tb_error *err)
{
    return guarded(err, [&] {
        ARROW_ASSIGN_OR_RAISE(auto imported, arrow::ImportRecordBatch(batch, schema));
        return write(*imported, codec, append, target);
    });
}

tb_status open_stream(tb_bytes bytes, void **out, ArrowSchema *schema, tb_error *err)
{
    return guarded(err, [&] {
        // The arrays point into this copy, which unlike `bytes` is aligned.
        auto size = static_cast<int64_t>(bytes.size);
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> copy,
                              arrow::AllocateBuffer(size, memory()));
        std::copy_n(bytes.data, bytes.size, copy->mutable_data_as<char>());
        arrow::io::BufferReader input(copy);

        auto options = arrow::ipc::IpcReadOptions::Defaults();
        options.memory_pool = memory();
        options.max_recursion_depth = 2 * TB_MAX_TYPE_DEPTH + 1;
        options.use_threads = false;
        options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
        ARROW_ASSIGN_OR_RAISE(auto reader,
                              arrow::ipc::RecordBatchStreamReader::Open(&input, options));
        auto stream = std::make_unique<Stream>();
        ARROW_ASSIGN_OR_RAISE(stream->batches, reader->ToRecordBatches());
        for (const auto &batch : stream->batches)
            ARROW_RETURN_NOT_OK(batch->ValidateFull());
        ARROW_ASSIGN_OR_RAISE(int64_t end, input.Tell());
        if (end < size)
            return Status::Invalid("more bytes follow its end");
        ARROW_RETURN_NOT_OK(arrow::ExportSchema(*reader->schema(), schema));
        *out = stream.release();
        return Status::OK();
    });
}

tb_status next_batch(void *self, ArrowArray *batch, tb_error *err)
{
    auto *stream = static_cast<Stream *>(self);
    *batch = {};
    return guarded(err, [&] {
        return stream->given < stream->batches.size()
                   ? arrow::ExportRecordBatch(*stream->batches[stream->given++], batch)
                   : Status::OK();
    });
}

tb_status encode_row(void *self, int64_t row, tb_arrow_append *append, void *target, tb_error *err)
{
    auto *stream = static_cast<Stream *>(self);
    return guarded(err, [&] {
        return write(*stream->batches[stream->given - 1]->Slice(row, 1), nullptr, append, target);
    });
}

void close_stream(void *self)
{
    delete static_cast<Stream *>(self);
}

} // namespace

const tb_arrow_ipc ipc_calls = {
    .encode = encode,
    .open = open_stream,
    .next_batch = next_batch,
    .encode_row = encode_row,
    .close = close_stream,
};
