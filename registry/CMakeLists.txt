include(${PROJECT_SOURCE_DIR}/cmake/DuckDB.cmake)

# Everything here is written against include/tiebeam as a plugin would be, with the help of src/util.
foreach(part common exchange streams expr rows files join builtin database kafka lake query)
  add_subdirectory(${part})
endforeach()
