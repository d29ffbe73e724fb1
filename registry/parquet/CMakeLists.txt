tiebeam_library(parquet PUBLIC tb_common tb_expr tb_files Threads::Threads ${CMAKE_DL_LIBS})

# The adapter is a shared object of its own, so that Arrow is loaded only when a job needs it.
set_source_files_properties(arrow/http.c PROPERTIES HEADER_FILE_ONLY ON)
add_subdirectory(arrow)
