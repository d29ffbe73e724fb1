tiebeam_library(streams PUBLIC tb_common PkgConfig::JANSSON PRIVATE tb_exchange PkgConfig::XXHASH)
