// Arrow refuses a whole file for one column that it cannot map, and maps a few others with loss.
// So it is given a schema that it reads faithfully, and the exported one says what the columns are.
#ifndef TB_PARQUET_ARROW_PARQUET_SCHEMA_HH
#define TB_PARQUET_ARROW_PARQUET_SCHEMA_HH

#include <vector>

#include <parquet/metadata.h>
#include <parquet/properties.h>

#include "parquet/arrow/bridge.hh"

class SchemaRepair
{
  public:
    // Changes the footer's schema in memory, before anything is read with it.
    void apply(parquet::FileMetaData &file);
    // Gives the exported schema the formats of adapter.h where Arrow's would mislead.
    void relabel(ArrowSchema &row) const;
    bool is_int96(int leaf) const;

  private:
    parquet::schema::NodePtr repair(const parquet::schema::NodePtr &node, bool strips);
    parquet::schema::NodePtr repair_leaf(const parquet::schema::NodePtr &node, bool strips);
    void relabel(ArrowSchema &field, size_t &leaf) const;

    const parquet::FileMetaData *footer = nullptr;
    std::vector<const char *> formats; // For each leaf, or null.
};

#endif
