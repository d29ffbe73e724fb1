tiebeam_library(base PUBLIC tb_util PRIVATE PkgConfig::XXHASH)
