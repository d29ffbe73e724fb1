find_package(ZLIB REQUIRED)
tiebeam_library(delta PUBLIC tb_common tb_expr tb_files tb_exchange tb_streams tb_parquet
                             ${ROARING_LIBRARY} PkgConfig::CRYPTO ZLIB::ZLIB)
target_include_directories(tb_delta SYSTEM PUBLIC ${ROARING_INCLUDE_DIR})
