tiebeam_library(rows PRIVATE tb_expr tb_exchange PkgConfig::XXHASH)
