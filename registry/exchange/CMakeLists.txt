tiebeam_library(exchange PRIVATE tb_common PkgConfig::ZSTD PkgConfig::XXHASH)
