if(TARGET duckdb)
  tiebeam_connector(query tb_common tb_files tb_columns tb_exchange duckdb PkgConfig::JANSSON
                    Threads::Threads ${CMAKE_DL_LIBS})
endif()
