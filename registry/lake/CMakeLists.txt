find_path(ROARING_INCLUDE_DIR roaring/roaring.h)
find_library(ROARING_LIBRARY roaring)
if(NOT ROARING_INCLUDE_DIR OR NOT ROARING_LIBRARY)
  message(STATUS "Leaving out Parquet, Delta Lake and object storage: they need CRoaring")
  return()
endif()

find_package(ZLIB REQUIRED)
tiebeam_connector(lake tb_common tb_expr tb_files tb_blocks tb_streams PkgConfig::JANSSON ${ROARING_LIBRARY}
                  PkgConfig::CRYPTO ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(tb_lake SYSTEM PUBLIC ${ROARING_INCLUDE_DIR})

# The adapter is a shared object of its own, so that Arrow is loaded only when a job needs it.
set_source_files_properties(arrow/http.c PROPERTIES HEADER_FILE_ONLY ON)
add_subdirectory(arrow)
