tiebeam_library(join PUBLIC tb_exchange PRIVATE tb_common PkgConfig::XXHASH)
