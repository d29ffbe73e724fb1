# Puts DuckDB in lib/tiebeam/duckdb/, and defines the target `duckdb`, if it can. The target gives
# duckdb.h and links nothing: the library is opened when a query first needs it.
#
# It is the system's library where that is the pinned version. Otherwise it is linked from the static
# libraries that DuckDB's makers publish as Go modules, which are plain zip files.
option(TIEBEAM_QUERY "Build the query transform, for which DuckDB may be downloaded" ON)
set(default_cache .cache)
if(NOT "$ENV{TIEBEAM_CACHE}" STREQUAL "")
  set(default_cache $ENV{TIEBEAM_CACHE})
endif()
cmake_path(ABSOLUTE_PATH default_cache BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
set(TIEBEAM_CACHE ${default_cache} CACHE PATH "Where downloads are kept for every build folder")

set(duckdb_version 2.0.1)
set(duckdb_module_version v0.20001.0)
set(duckdb_sha256_header e15686b93242789e6db91b3ae76584665d45fa99d7c02fb7c90d45eb2550aafa)
set(duckdb_sha256_amd64 a55d13649a71528494877088ad09f0e08600af7b55b37a6ded7a5650c8bb0909)
set(duckdb_sha256_arm64 7d014c32a2565ee44bd7cb84aedbc0dc2c0c6ab2d15ae5047cb58da0301172eb)
set(duckdb_header_module github.com/duckdb/duckdb-go-bindings)
set(duckdb_registration ${CMAKE_CURRENT_LIST_DIR}/duckdb_extensions.c)

# Each function sets `problem` in its caller if it fails. Those that supply DuckDB set `library`,
# `header` and `licence`.

function(duckdb_from_system)
  find_path(DUCKDB_INCLUDE_DIR duckdb.h)
  find_library(DUCKDB_LIBRARY libduckdb.so)
  if(NOT DUCKDB_INCLUDE_DIR OR NOT DUCKDB_LIBRARY)
    return()
  endif()
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_INCLUDES ${DUCKDB_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${DUCKDB_LIBRARY})
  set(CMAKE_REQUIRED_DEFINITIONS -DPINNED="v${duckdb_version}")
  file(TIMESTAMP ${DUCKDB_LIBRARY} changed %s)
  string(MAKE_C_IDENTIFIER DUCKDB_IS_${duckdb_version}_AT_${changed} is_pinned)
  check_c_source_runs([[
    #include <duckdb.h>
    #include <string.h>
    int main(void) {
      duckdb_database database; duckdb_connection connection; duckdb_result result;
      return strcmp(duckdb_library_version(), PINNED) || duckdb_open(0, &database) ||
             duckdb_connect(database, &connection) ||
             duckdb_query(connection, "FROM duckdb_extensions() WHERE loaded AND extension_name IN "
                                      "('core_functions', 'icu', 'json')", &result) ||
             duckdb_row_count(&result) != 3;
    }
  ]] ${is_pinned})
  if(${is_pinned})
    file(REAL_PATH ${DUCKDB_LIBRARY} library)
    set(library ${library} PARENT_SCOPE)
    set(header ${DUCKDB_INCLUDE_DIR}/duckdb.h PARENT_SCOPE)
  endif()
endfunction()

# Downloads a module to `zip`, unless it is there. GOPROXY may hold a password, so it is not shown.
function(duckdb_fetch module sha256 zip)
  if(EXISTS ${zip})
    file(SHA256 ${zip} found)
    if(NOT found STREQUAL sha256)
      message(FATAL_ERROR "${zip} is not the pinned ${module}: its SHA-256 is ${found}, not "
                          "${sha256}. Delete it, and it is downloaded again.")
    endif()
    return()
  endif()
  set(path ${module}/@v/${duckdb_module_version}.zip)
  set(default_proxy https://proxy.golang.org)
  string(REGEX REPLACE "/*[,|]" ";" proxies "$ENV{GOPROXY},")
  if("$ENV{GOPROXY}" STREQUAL "")
    set(proxies ${default_proxy})
  endif()
  set(reason "GOPROXY names no proxy")
  foreach(proxy IN LISTS proxies)
    if(proxy STREQUAL off)
      break()
    elseif(proxy STREQUAL direct OR proxy STREQUAL "")
      continue()
    elseif(NOT proxy MATCHES "://")
      set(proxy https://${proxy})
    endif()
    message(STATUS "Downloading ${module}")
    file(DOWNLOAD ${proxy}/${path} ${zip}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30
         NETRC OPTIONAL)
    list(POP_FRONT status code reason)
    if(code EQUAL 0)
      file(SHA256 ${zip}.part found)
      if(found STREQUAL sha256)
        file(RENAME ${zip}.part ${zip})
        return()
      endif()
      set(reason "its SHA-256 is ${found}, not ${sha256}")
    endif()
    file(REMOVE ${zip}.part)
  endforeach()
  string(APPEND problem "\n ${module} could not be downloaded: ${reason}."
                        "\n Save ${default_proxy}/${path} as ${zip}")
  set(problem "${problem}" PARENT_SCOPE)
endfunction()

# Makes the folder `linked`, all at once. The build's own flags, such as sanitizers, are not used.
function(duckdb_link module libraries_zip header_zip linked)
  message(STATUS "Linking DuckDB ${duckdb_version}")
  set(scratch ${linked}.part)
  set(from ${scratch}/${module}@${duckdb_module_version})
  set(header ${scratch}/${duckdb_header_module}@${duckdb_module_version}/include/duckdb.h)
  set(extensions libcore_functions_extension.a libicu_extension.a libjson_extension.a)
  file(REMOVE_RECURSE ${scratch})
  file(ARCHIVE_EXTRACT INPUT ${libraries_zip} DESTINATION ${scratch})
  file(ARCHIVE_EXTRACT INPUT ${header_zip} DESTINATION ${scratch} PATTERNS */include/duckdb.h)

  file(READ ${header} text)
  string(REGEX MATCHALL "\nDUCKDB_C_API[^(]+" exports "${text}")
  list(TRANSFORM exports REPLACE "^.*[^a-z0-9_]" "")
  file(WRITE ${from}/exports "{ global: ${exports}; local: *; };")
  file(MAKE_DIRECTORY ${scratch}/out)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -shared -fPIC -s -pthread -o ${scratch}/out/libduckdb.so -I.
            -x c ${duckdb_registration} -x none
            -Wl,--whole-archive libduckdb_static.a -Wl,--no-whole-archive ${extensions} -ldl
            -Wl,--version-script=exports,--gc-sections,-z,defs,-z,nodelete,-z,noexecstack
    WORKING_DIRECTORY ${from} RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    string(SUBSTRING "${output}" 0 2000 output)
    set(problem "\n Its libraries could not be linked:\n${output}" PARENT_SCOPE)
  else()
    file(COPY ${header} ${from}/LICENSE DESTINATION ${scratch}/out)
    file(RENAME ${scratch}/out ${linked})
  endif()
  file(REMOVE_RECURSE ${scratch})
endfunction()

function(duckdb_from_modules)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    set(processor amd64)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(processor arm64)
  else()
    set(problem "\n Its makers publish no build for ${CMAKE_SYSTEM_PROCESSOR}." PARENT_SCOPE)
    return()
  endif()

  set(cache ${TIEBEAM_CACHE}/duckdb-${duckdb_version})
  set(work ${cache})
  execute_process(COMMAND sh -c [[mkdir -p "$0" && test -w "$0"]] ${cache}
                  RESULT_VARIABLE is_read_only ERROR_QUIET)
  if(is_read_only)
    set(work ${CMAKE_CURRENT_BINARY_DIR}/duckdb-${duckdb_version})
  endif()
  file(LOCK ${work} DIRECTORY GUARD FUNCTION)

  # A library is reused only where it would come out the same, so not on another system.
  file(SHA256 ${CMAKE_CURRENT_FUNCTION_LIST_FILE} recipe)
  file(SHA256 ${duckdb_registration} registration)
  cmake_host_system_information(RESULT system QUERY DISTRIB_ID DISTRIB_VERSION_ID)
  string(SHA256 key "${recipe} ${registration} ${system} ${CMAKE_CXX_COMPILER_VERSION}")
  string(SUBSTRING ${key} 0 12 key)
  set(linked ${work}/${processor}-${key})

  if(NOT EXISTS ${linked})
    set(module go.duckdb.org/libduckdb/linux-${processor})
    set(libraries_zip ${cache}/linux-${processor}.zip)
    set(header_zip ${cache}/duckdb-go-bindings.zip)
    if(NOT EXISTS ${libraries_zip} OR NOT EXISTS ${header_zip})
      set(libraries_zip ${work}/linux-${processor}.zip)
      set(header_zip ${work}/duckdb-go-bindings.zip)
    endif()
    duckdb_fetch(${duckdb_header_module} ${duckdb_sha256_header} ${header_zip})
    duckdb_fetch(${module} ${duckdb_sha256_${processor}} ${libraries_zip})
    if(NOT problem)
      duckdb_link(${module} ${libraries_zip} ${header_zip} ${linked})
    endif()
  endif()
  set(problem "${problem}" PARENT_SCOPE)
  set(library ${linked}/libduckdb.so PARENT_SCOPE)
  set(header ${linked}/duckdb.h PARENT_SCOPE)
  set(licence ${linked}/LICENSE PARENT_SCOPE)
endfunction()

function(duckdb_supply)
  foreach(variable IN ITEMS problem library header licence)
    set(${variable} "")
  endforeach()
  duckdb_from_system()
  if(NOT library)
    duckdb_from_modules()
  endif()
  if(problem)
    set(warning "Leaving out query: it needs DuckDB ${duckdb_version}.${problem}")
    message(WARNING "${warning}")
    file(WRITE ${duckdb_absence} "${warning}\n")
    return()
  endif()
  message(STATUS "Using ${library}")

  # The build folder has files of its own, so that it outlives the cache. A program may be running
  # from it, so the library is replaced only if it differs, and then by a rename.
  set(built ${PROJECT_BINARY_DIR}/lib/tiebeam/duckdb/libduckdb.so)
  execute_process(COMMAND ${CMAKE_COMMAND} -E compare_files ${library} ${built}
                  RESULT_VARIABLE differs OUTPUT_QUIET ERROR_QUIET)
  if(differs)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tiebeam/duckdb)
    file(CREATE_LINK ${library} ${built}.part COPY_ON_ERROR)
    file(RENAME ${built}.part ${built})
  endif()
  configure_file(${header} ${PROJECT_BINARY_DIR}/duckdb/duckdb.h COPYONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${built} ${duckdb_registration})

  add_library(duckdb INTERFACE)
  target_include_directories(duckdb SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/duckdb)
  install(PROGRAMS ${built} DESTINATION lib/tiebeam/duckdb)
  if(licence)
    configure_file(${licence} ${PROJECT_BINARY_DIR}/duckdb/LICENSE COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/duckdb/LICENSE DESTINATION lib/tiebeam/duckdb)
  endif()
endfunction()

# ./dev hides CMake's output, and shows this file instead.
set(duckdb_absence ${PROJECT_BINARY_DIR}/duckdb/absent.txt)
file(REMOVE ${duckdb_absence})
if(TIEBEAM_QUERY)
  duckdb_supply()
endif()
