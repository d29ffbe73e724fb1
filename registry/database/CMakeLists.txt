pkg_check_modules(SQL_CLIENTS IMPORTED_TARGET libpq libmariadb sqlite3)
if(NOT SQL_CLIENTS_FOUND)
  message(STATUS "Leaving out read_sql and write_sql: they need libpq, libmariadb and sqlite3")
  return()
endif()
tiebeam_connector(sql tb_common tb_files tb_streams PkgConfig::SQL_CLIENTS Threads::Threads)
# The MariaDB client keeps state for the life of the process.
target_link_options(sql PRIVATE LINKER:-z,nodelete)
