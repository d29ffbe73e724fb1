if(TARGET duckdb)
  tiebeam_connector(query tb_common tb_files tb_columns tb_exchange duckdb PkgConfig::JANSSON
                    Threads::Threads ${CMAKE_DL_LIBS})
  # An idle database is kept, and calls back into this module.
  target_link_options(query PRIVATE LINKER:-z,nodelete)
endif()
