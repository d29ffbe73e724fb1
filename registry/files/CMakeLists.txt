find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)

tiebeam_library(files
  PUBLIC tb_columns tb_common tb_streams
  PRIVATE tb_exchange tb_expr ZLIB::ZLIB BZip2::BZip2 LibLZMA::LibLZMA PkgConfig::LZ4 PkgConfig::ZSTD PkgConfig::SNAPPY
          PkgConfig::MINIZIP PkgConfig::JANSSON m)
