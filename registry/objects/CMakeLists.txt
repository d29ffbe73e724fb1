tiebeam_library(objects PUBLIC tb_common tb_files tb_parquet PkgConfig::CRYPTO Threads::Threads)
