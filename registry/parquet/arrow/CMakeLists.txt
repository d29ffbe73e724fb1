# Arrow comes from a system install, or else from a pyarrow wheel, which holds the same libraries.
set(TIEBEAM_PYARROW "" CACHE PATH "A pyarrow package's folder, to use whatever the system has")
set(wheel ${TIEBEAM_PYARROW})
if(SKBUILD AND NOT wheel)
  # The release that pyproject.toml pins.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])"
                  OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
set(use_system FALSE)
if(NOT wheel)
  pkg_check_modules(PARQUET QUIET IMPORTED_TARGET parquet>=21)
  set(use_system ${PARQUET_FOUND})
  # pip writes RECORD last, so a wheel that is still being unpacked is not used.
  file(GLOB record CONFIGURE_DEPENDS
       ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/pyarrow-*.dist-info/RECORD)
  string(REGEX REPLACE "-[^/]*/RECORD$" "" wheel "${record}")
endif()
pkg_check_modules(CURL QUIET IMPORTED_TARGET libcurl)
if(NOT CURL_FOUND OR (NOT use_system AND NOT wheel))
  message(STATUS "Parquet, Delta Lake and object storage will not run: they need Arrow and libcurl")
  return()
endif()

add_library(arrow_adapter MODULE adapter.cc parquet_read.cc parquet_schema.cc parquet_write.cc
            read_ahead.cc ipc.cc objects.cc http.c)
set_target_properties(arrow_adapter PROPERTIES
  PREFIX "" OUTPUT_NAME adapter CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden
  # CMake pads a path that it will rewrite with an empty entry, which means the current folder.
  BUILD_WITH_INSTALL_RPATH ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tiebeam/arrow)
target_include_directories(arrow_adapter PRIVATE ${PROJECT_BINARY_DIR}/layers/parquet)
target_link_libraries(arrow_adapter PRIVATE tiebeam_api PkgConfig::CURL)
if(use_system)
  target_link_libraries(arrow_adapter PRIVATE PkgConfig::PARQUET)
  set_target_properties(arrow_adapter PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  file(GLOB libraries ${wheel}/libarrow.so.* ${wheel}/libparquet.so.*)
  target_include_directories(arrow_adapter SYSTEM PRIVATE ${wheel}/include)
  target_link_libraries(arrow_adapter PRIVATE ${libraries})
  # Arrow's ABI changes with each major release, so an installed adapter has its own copy.
  file(GLOB notices ${wheel}-*.dist-info/licenses/*)
  install(FILES ${libraries} ${notices} DESTINATION lib/tiebeam/arrow)
  set_target_properties(arrow_adapter PROPERTIES INSTALL_RPATH $ORIGIN)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tiebeam/arrow)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(CREATE_LINK ${library} ${PROJECT_BINARY_DIR}/lib/tiebeam/arrow/${name} SYMBOLIC)
  endforeach()
endif()
install(TARGETS arrow_adapter LIBRARY DESTINATION lib/tiebeam/arrow)
