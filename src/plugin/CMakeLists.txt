tiebeam_library(plugin PUBLIC tb_data tb_proto
                PRIVATE tb_columns PkgConfig::JANSSON PkgConfig::CRYPTO ${CMAKE_DL_LIBS})
