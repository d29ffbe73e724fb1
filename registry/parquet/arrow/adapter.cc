#include "parquet/arrow/bridge.hh"

extern "C" __attribute__((visibility("default"))) const tb_arrow tb_arrow_adapter = {
    &parquet_reader_calls, &parquet_writer_calls, &object_calls, &ipc_calls};
