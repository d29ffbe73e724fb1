tiebeam_library(rows PRIVATE tb_expr tb_columns tb_exchange PkgConfig::XXHASH)
