#include "parquet/arrow/parquet_schema.hh"

#include <string_view>

#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/schema.h>

using parquet::LogicalType;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;
using parquet::schema::PrimitiveNode;

namespace
{

constexpr std::string_view entries_name = "entries of a map";

const GroupNode &as_group(const NodePtr &node)
{
    return static_cast<const GroupNode &>(*node);
}

// Hive, Athena and Presto mark keys optional, which Arrow refuses. The levels are a list's.
bool has_optional_keys(const GroupNode &map)
{
    if (!map.logical_type()->is_map() || map.field_count() != 1 || !map.field(0)->is_group())
        return false;
    const GroupNode &entries = as_group(map.field(0));
    return entries.is_repeated() && entries.field_count() == 2 && entries.field(0)->is_optional();
}

// Where a tool has only changed the mark, the footer's histogram of levels gives that away.
bool levels_fit(const parquet::FileMetaData &footer, int leaf)
{
    return succeeds([&] {
        if (footer.num_row_groups() > 0)
            footer.RowGroup(0)->ColumnChunk(leaf);
    });
}

NodePtr as_required(const PrimitiveNode &leaf)
{
    return PrimitiveNode::Make(leaf.name(), parquet::Repetition::REQUIRED, leaf.logical_type(),
                               leaf.physical_type(), leaf.type_length(), leaf.field_id());
}

NodePtr row_of(const NodeVector &fields)
{
    return GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields);
}

bool arrow_maps(const NodeVector &fields)
{
    parquet::SchemaDescriptor schema;
    parquet::arrow::SchemaManifest manifest;
    schema.Init(row_of(fields));
    return catching([&] {
               return parquet::arrow::SchemaManifest::Make(
                   &schema, nullptr, parquet::default_arrow_reader_properties(), &manifest);
           })
        .ok();
}

// Arrow fails on a null among lists of a fixed size, and forgets the unit of a dictionary's
// durations. Views of lists would need a layout of their own. Gives `type` itself if it has none.
std::shared_ptr<arrow::DataType> plain_type(const std::shared_ptr<arrow::DataType> &type)
{
    arrow::FieldVector fields;
    for (const auto &field : type->fields()) {
        auto plain = plain_type(field->type());
        fields.push_back(plain == field->type() ? field : field->WithType(plain));
    }
    const bool is_same = fields == type->fields();
    switch (type->id()) {
    case arrow::Type::EXTENSION: {
        const auto &storage = static_cast<const arrow::ExtensionType &>(*type).storage_type();
        auto plain = plain_type(storage);
        return plain == storage ? type : plain;
    }
    case arrow::Type::DICTIONARY: {
        const auto &values = static_cast<const arrow::DictionaryType &>(*type).value_type();
        return values->id() == arrow::Type::DURATION ? values : type;
    }
    case arrow::Type::FIXED_SIZE_LIST:
    case arrow::Type::LIST_VIEW:
    case arrow::Type::LARGE_LIST_VIEW:
        return arrow::list(fields[0]);
    case arrow::Type::LIST:
    case arrow::Type::LARGE_LIST:
        return is_same ? type : arrow::list(fields[0]);
    case arrow::Type::MAP:
        return is_same ? type : std::make_shared<arrow::MapType>(fields[0]);
    case arrow::Type::STRUCT:
        return is_same ? type : arrow::struct_(fields);
    default:
        return type;
    }
}

// Arrow's writers leave their own schema in the footer, and its reader restores those types.
arrow::Status simplify_stored_schema(const parquet::FileMetaData &file)
{
    const std::string key = "ARROW:schema";
    const auto &pairs = file.key_value_metadata();
    if (!pairs || !pairs->Contains(key))
        return arrow::Status::OK();
    ARROW_ASSIGN_OR_RAISE(std::string text, pairs->Get(key));
    // Only newer releases of Arrow give a Result.
    ARROW_ASSIGN_OR_RAISE(text, arrow::Result<std::string>(arrow::util::base64_decode(text)));
    arrow::io::BufferReader bytes(arrow::Buffer::FromString(std::move(text)));
    arrow::ipc::DictionaryMemo dictionaries;
    ARROW_ASSIGN_OR_RAISE(auto stored, arrow::ipc::ReadSchema(&bytes, &dictionaries));
    auto row = arrow::struct_(stored->fields());
    auto plain = plain_type(row);
    if (plain == row)
        return arrow::Status::OK();
    ARROW_ASSIGN_OR_RAISE(auto message,
                          arrow::ipc::SerializeSchema(arrow::Schema(plain->fields())));
    return const_cast<arrow::KeyValueMetadata &>(*pairs).Set(
        key, arrow::util::base64_encode(std::string_view(*message)));
}

} // namespace

NodePtr SchemaRepair::repair_leaf(const NodePtr &node, bool strips)
{
    const auto &leaf = static_cast<const PrimitiveNode &>(*node);
    const LogicalType &logical = *leaf.logical_type();
    bool is_int96 = leaf.physical_type() == parquet::Type::INT96;
    formats.push_back(strips                  ? TB_ARROW_FORMAT_UNREADABLE
                      : logical.is_null()     ? nullptr
                      : is_int96              ? TB_ARROW_FORMAT_INT96
                      : logical.is_interval() ? TB_ARROW_FORMAT_INTERVAL
                      : logical.is_UUID()     ? TB_ARROW_FORMAT_UUID
                                              : nullptr);
    // Arrow gives an INT96 either its nanoseconds or its far years. Its bytes have both.
    if (is_int96 && !logical.is_null())
        return PrimitiveNode::Make(leaf.name(), leaf.repetition(), LogicalType::None(),
                                   parquet::Type::FIXED_LEN_BYTE_ARRAY, sizeof(parquet::Int96),
                                   leaf.field_id());
    if (!strips && !logical.is_enum())
        return node;
    return PrimitiveNode::Make(leaf.name(), leaf.repetition(),
                               strips ? LogicalType::None() : LogicalType::String(),
                               leaf.physical_type(), leaf.type_length(), leaf.field_id());
}

NodePtr SchemaRepair::repair(const NodePtr &node, bool strips)
{
    if (node->is_primitive())
        return repair_leaf(node, strips);
    const GroupNode &group = as_group(node);
    const int first_leaf = static_cast<int>(formats.size());
    NodeVector fields;
    for (int i = 0; i < group.field_count(); i++)
        fields.push_back(repair(group.field(i), strips));
    auto logical = strips || group.logical_type()->is_none() ? nullptr : group.logical_type();
    if (!strips && has_optional_keys(group)) {
        const GroupNode &entries = as_group(fields[0]);
        NodePtr key = entries.field(0);
        if (key->is_primitive() && !levels_fit(*footer, first_leaf))
            key = as_required(static_cast<const PrimitiveNode &>(*key));
        fields[0] = GroupNode::Make(std::string(entries_name), parquet::Repetition::REPEATED,
                                    {key, entries.field(1)});
        logical = LogicalType::List();
    }
    return GroupNode::Make(group.name(), group.repetition(), fields, logical, group.field_id());
}

void SchemaRepair::apply(parquet::FileMetaData &file)
{
    footer = &file;
    // If it is damaged, Arrow says so when it reads it again.
    (void)simplify_stored_schema(file);
    const NodePtr root = file.schema()->schema_root();
    NodeVector fields;
    for (int i = 0; i < as_group(root).field_count(); i++) {
        const NodePtr &field = as_group(root).field(i);
        size_t leaves = formats.size();
        NodePtr repaired = repair(field, false);
        bool is_plain = field->is_primitive() && !field->logical_type()->is_decimal() &&
                        field->logical_type()->is_compatible(field->converted_type()) &&
                        field->converted_type() != parquet::ConvertedType::UNDEFINED;
        if (!is_plain && !arrow_maps({repaired})) {
            formats.resize(leaves);
            repaired = repair(field, true);
        }
        fields.push_back(repaired);
    }
    parquet::SchemaDescriptor schema;
    schema.Init(row_of(fields));
    // Arrow has no way to open a file under another schema, but the footer owns this one.
    *const_cast<parquet::SchemaDescriptor *>(file.schema()) = std::move(schema);
}

bool SchemaRepair::is_int96(int leaf) const
{
    return formats[leaf] && std::string_view(formats[leaf]) == TB_ARROW_FORMAT_INT96;
}

void SchemaRepair::relabel(ArrowSchema &field, size_t &leaf) const
{
    std::string_view format = field.format;
    if (format == "+l" && field.children[0]->name == entries_name &&
        field.children[0]->n_children == 2)
        field.format = "+m";
    for (int64_t i = 0; i < field.n_children; i++)
        relabel(*field.children[i], leaf);
    if (format.starts_with('+'))
        return;
    const char *own = formats.at(leaf++);
    if (own)
        (field.dictionary ? *field.dictionary : field).format = own;
}

void SchemaRepair::relabel(ArrowSchema &row) const
{
    size_t leaf = 0;
    relabel(row, leaf);
}
