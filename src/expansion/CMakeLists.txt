tiebeam_library(expansion PUBLIC tb_plugin tb_data tb_base tb_proto
                PRIVATE tb_columns PkgConfig::XXHASH Threads::Threads)
