tiebeam_library(exchange PUBLIC tb_util PRIVATE tb_common PkgConfig::ZSTD PkgConfig::XXHASH)
