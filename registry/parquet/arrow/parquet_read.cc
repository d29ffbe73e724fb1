#include "parquet/arrow/bridge.hh"

#include <algorithm>
#include <array>
#include <cstring>

#include <arrow/array/builder_base.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "parquet/arrow/parquet_schema.hh"
#include "parquet/arrow/read_ahead.hh"

using arrow::Result;
using arrow::Status;

namespace
{

constexpr int64_t most_batch_rows = 8192;
constexpr double batch_bytes = 16 << 20;
constexpr int64_t buffer_bytes = 1 << 20;
constexpr int64_t least_batches_for_a_thread = 4;
// Arrow copies a dictionary into every batch.
constexpr int64_t small_dictionary_bytes = 16 << 10;

class Input : public arrow::io::RandomAccessFile
{
  public:
    Input(tb_input *source, ReadAhead &reader) : input(source), ahead(reader)
    {
    }
    Status Close() override
    {
        return Status::OK();
    }
    bool closed() const override
    {
        return false;
    }
    Result<int64_t> GetSize() override
    {
        return input->size;
    }
    Result<int64_t> Tell() const override
    {
        return position;
    }

    Status Seek(int64_t to) override
    {
        position = to;
        return Status::OK();
    }

    Result<int64_t> Read(int64_t size, void *out) override
    {
        size_t got = 0;
        ARROW_RETURN_NOT_OK(ahead.on_owner([&] {
            tb_error err;
            tb_status status =
                input->read_at(input, position, out, static_cast<size_t>(size), &got, &err);
            return status == TB_OK ? Status::OK() : Status::IOError(err.message);
        }));
        position += static_cast<int64_t>(got);
        return static_cast<int64_t>(got);
    }

    Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override
    {
        ARROW_ASSIGN_OR_RAISE(
            auto buffer, arrow::AllocateResizableBuffer(std::min(size, input->size), memory()));
        ARROW_ASSIGN_OR_RAISE(int64_t got, Read(buffer->size(), buffer->mutable_data()));
        ARROW_RETURN_NOT_OK(buffer->Resize(got));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

  private:
    tb_input *input;
    ReadAhead &ahead;
    int64_t position = 0;
};

struct Reader {
    std::unique_ptr<parquet::arrow::FileReader> file;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    SchemaRepair repair;
    ReadAhead ahead; // Last, so that it stops first.

    std::unique_ptr<parquet::RowGroupMetaData> group(int index) const
    {
        return file->parquet_reader()->metadata()->RowGroup(index);
    }

    // Null if there are none, or they are damaged. An INT96 is read as another type than theirs.
    std::shared_ptr<parquet::Statistics> statistics(int index, int leaf) const
    {
        std::shared_ptr<parquet::Statistics> found;
        if (!repair.is_int96(leaf))
            succeeds([&] { found = group(index)->ColumnChunk(leaf)->statistics(); });
        return found;
    }
};

bool has_only_small_dictionary(const parquet::ColumnChunkMetaData &chunk)
{
    const auto &pages = chunk.encoding_stats();
    auto is_coded = [](const parquet::PageEncodingStats &page) {
        return page.page_type == parquet::PageType::DICTIONARY_PAGE ||
               page.encoding == parquet::Encoding::RLE_DICTIONARY ||
               page.encoding == parquet::Encoding::PLAIN_DICTIONARY;
    };
    return chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0 &&
           chunk.data_page_offset() > 0 &&
           chunk.data_page_offset() - chunk.dictionary_page_offset() <= small_dictionary_bytes &&
           !pages.empty() && std::all_of(pages.begin(), pages.end(), is_coded);
}

// Arrow misreads the codes of a dictionary that repeats a value. These writers never make one.
bool has_distinct_dictionaries(const parquet::FileMetaData &file)
{
    constexpr std::array writers = {"parquet-mr ", "parquet-cpp-arrow ", "parquet-rs ",
                                    "delta-rs "};
    return std::ranges::any_of(writers,
                               [&](auto *name) { return file.created_by().starts_with(name); });
}

// Text with few distinct values is quicker to read as codes than spelt out for every row.
void keep_small_dictionaries(const parquet::FileMetaData &file,
                             parquet::ArrowReaderProperties &properties)
{
    if (!has_distinct_dictionaries(file))
        return;
    for (int leaf = 0; leaf < file.num_columns(); leaf++) {
        const auto &column = *file.schema()->Column(leaf);
        bool keeps = column.logical_type()->is_string() && !column.max_repetition_level() &&
                     column.schema_node()->parent() == file.schema()->group_node();
        for (int group = 0; keeps && group < file.num_row_groups(); group++)
            if (!succeeds([&] {
                    keeps = has_only_small_dictionary(*file.RowGroup(group)->ColumnChunk(leaf));
                }))
                keeps = false;
        properties.set_read_dictionary(leaf, keeps);
    }
}

// Arrow's own threads and prefetching are off, since they would read the input themselves.
tb_status open_reader(tb_input *input, void **out, ArrowSchema *schema, int *groups, tb_error *err)
{
    return guarded(err, [&] {
        parquet::ReaderProperties bytes(memory());
        bytes.enable_buffered_stream();
        bytes.set_buffer_size(buffer_bytes);
        bytes.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties columns(/*use_threads=*/false);
        columns.set_pre_buffer(false);

        parquet::arrow::FileReaderBuilder builder;
        auto reader = std::make_unique<Reader>();
        std::shared_ptr<arrow::Schema> found;
        ARROW_RETURN_NOT_OK(builder.Open(std::make_shared<Input>(input, reader->ahead), bytes));
        reader->repair.apply(*builder.raw_reader()->metadata());
        keep_small_dictionaries(*builder.raw_reader()->metadata(), columns);
        ARROW_ASSIGN_OR_RAISE(reader->file,
                              builder.memory_pool(memory())->properties(columns)->Build());
        ARROW_RETURN_NOT_OK(reader->file->GetSchema(&found));
        ARROW_RETURN_NOT_OK(arrow::ExportSchema(*found, schema));
        reader->repair.relabel(*schema);
        *groups = reader->file->num_row_groups();
        *out = reader.release();
        return Status::OK();
    });
}

tb_status describe_group(void *reader, int index, int64_t *offset, int64_t *rows, tb_error *err)
{
    return guarded(err, [&] {
        auto group = static_cast<Reader *>(reader)->group(index);
        *rows = group->num_rows();
        *offset = 0;
        if (group->num_columns())
            succeeds([&] { *offset = group->ColumnChunk(0)->data_page_offset(); });
        return Status::OK();
    });
}

tb_status statistics(void *self, int group, int field, tb_arrow_statistics *out, tb_error *err)
{
    *out = {.null_count = -1};
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        const auto &column = reader->file->manifest().schema_fields[field];
        auto found = column.is_leaf() ? reader->statistics(group, column.column_index) : nullptr;
        if (found && found->HasNullCount())
            out->null_count = found->null_count();
        std::shared_ptr<arrow::Scalar> least, most;
        if (!found || !found->HasMinMax() ||
            !parquet::arrow::StatisticsAsScalars(*found, &least, &most).ok())
            return Status::OK();
        ARROW_ASSIGN_OR_RAISE(auto builder, arrow::MakeBuilder(least->type));
        ARROW_RETURN_NOT_OK(builder->AppendScalars({least, most}));
        ARROW_ASSIGN_OR_RAISE(auto limits, builder->Finish());
        return arrow::ExportArray(*limits, &out->limits, &out->schema);
    });
}

void visit_metadata(void *self, tb_arrow_visit *visit, void *visitor)
{
    auto footer = static_cast<Reader *>(self)->file->parquet_reader()->metadata();
    const auto &pairs = footer->key_value_metadata();
    for (int64_t i = 0; pairs && i < pairs->size(); i++)
        visit(visitor, {pairs->key(i).data(), pairs->key(i).size()},
              {pairs->value(i).data(), pairs->value(i).size()});
}

tb_status is_empty(void *self, int leaf, bool *out, tb_error *err)
{
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        *out = true;
        for (int group = 0; *out && group < reader->file->num_row_groups(); group++) {
            auto found = reader->statistics(group, leaf);
            *out = reader->group(group)->num_rows() == 0 ||
                   (found && found->HasNullCount() && found->num_values() == 0);
        }
        return Status::OK();
    });
}

template <typename Type, typename Nanos>
bool starts_with_nanos(parquet::ColumnReader &column, const Nanos &nanos_of)
{
    std::vector<int16_t> definitions(most_batch_rows), repetitions(most_batch_rows);
    std::vector<typename Type::c_type> values(most_batch_rows);
    int64_t count = 0;
    static_cast<parquet::TypedColumnReader<Type> &>(column).ReadBatch(
        most_batch_rows, definitions.data(), repetitions.data(), values.data(), &count);
    return std::any_of(values.begin(), values.begin() + count,
                       [&](const auto &value) { return nanos_of(value) % 1000 != 0; });
}

bool probe_for_nanos(Reader &reader, int leaf)
{
    auto group = reader.file->parquet_reader()->RowGroup(0);
    auto column = group->Column(leaf);
    if (!reader.repair.is_int96(leaf))
        return column->type() == parquet::Type::INT64 &&
               starts_with_nanos<parquet::Int64Type>(*column, std::identity());
    return starts_with_nanos<parquet::FLBAType>(*column, [](const parquet::FLBA &value) {
        int64_t nanos;
        std::memcpy(&nanos, value.ptr, sizeof nanos);
        return nanos;
    });
}

tb_status has_nanos(void *self, int leaf, bool probes, bool *out, tb_error *err)
{
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        *out = false;
        for (int group = 0; !*out && group < reader->file->num_row_groups(); group++) {
            auto found = reader->statistics(group, leaf);
            if (found && found->HasMinMax() && found->physical_type() == parquet::Type::INT64) {
                const auto &limits = static_cast<const parquet::Int64Statistics &>(*found);
                *out = limits.min() % 1000 != 0 || limits.max() % 1000 != 0;
            }
        }
        // A damaged page is for the read to report, and only if its column is asked for.
        if (!*out && probes && reader->file->num_row_groups() > 0)
            succeeds([&] { *out = probe_for_nanos(*reader, leaf); });
        return Status::OK();
    });
}

void add_leaves(const parquet::arrow::SchemaField &field, std::vector<int> &leaves)
{
    if (field.is_leaf())
        leaves.push_back(field.column_index);
    for (const auto &child : field.children)
        add_leaves(child, leaves);
}

// Repeated text is stored once, so its size in memory is noted apart.
double decoded_bytes(const parquet::RowGroupMetaData &group, const std::vector<int> &leaves)
{
    double bytes = 0;
    for (int leaf : leaves) {
        auto chunk = group.ColumnChunk(leaf);
        auto sizes = chunk->size_statistics();
        int64_t decoded = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
        bytes +=
            static_cast<double>(std::max({int64_t{0}, decoded, chunk->total_uncompressed_size()}));
    }
    return bytes;
}

tb_status field_bytes(void *self, int field, double *out, tb_error *err)
{
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        std::vector<int> leaves;
        add_leaves(reader->file->manifest().schema_fields[field], leaves);
        *out = 0;
        for (int group = 0; group < reader->file->num_row_groups(); group++)
            *out += decoded_bytes(*reader->group(group), leaves);
        return Status::OK();
    });
}

// Fewer when they are long.
int64_t rows_per_batch(const parquet::RowGroupMetaData &group, const std::vector<int> &leaves)
{
    double bytes = 1 + decoded_bytes(group, leaves);
    double rows = batch_bytes * static_cast<double>(group.num_rows()) / bytes;
    return static_cast<int64_t>(std::clamp<double>(rows, 1, most_batch_rows));
}

tb_status start_group(void *self, int group, const int *fields, size_t count, tb_error *err)
{
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        reader->ahead.stop();
        std::vector<int> leaves;
        for (size_t i = 0; i < count; i++)
            add_leaves(reader->file->manifest().schema_fields[fields[i]], leaves);
        int64_t batch_rows = rows_per_batch(*reader->group(group), leaves);
        reader->file->set_batch_size(batch_rows);
        ARROW_ASSIGN_OR_RAISE(reader->batches, reader->file->GetRecordBatchReader({group}, leaves));
        if (count && reader->group(group)->num_rows() >= least_batches_for_a_thread * batch_rows &&
            has_second_core())
            reader->ahead.start(*reader->batches);
        return Status::OK();
    });
}

tb_status next_batch(void *self, ArrowArray *out, tb_error *err)
{
    *out = {};
    return guarded(err, [&] {
        auto *reader = static_cast<Reader *>(self);
        ARROW_ASSIGN_OR_RAISE(auto batch, reader->ahead.is_started() ? reader->ahead.next()
                                                                     : reader->batches->Next());
        if (!batch)
            return Status::OK();
        ARROW_RETURN_NOT_OK(batch->Validate());
        return arrow::ExportRecordBatch(*batch, out);
    });
}

} // namespace

const tb_arrow_parquet_reader parquet_reader_calls = {
    .open = open_reader,
    .describe_group = describe_group,
    .statistics = statistics,
    .field_bytes = field_bytes,
    .visit_metadata = visit_metadata,
    .is_empty = is_empty,
    .has_nanos = has_nanos,
    .start_group = start_group,
    .next_batch = next_batch,
    .close = [](void *reader) { delete static_cast<Reader *>(reader); },
};
