pkg_check_modules(RDKAFKA IMPORTED_TARGET rdkafka>=1.9)
if(NOT RDKAFKA_FOUND)
  message(STATUS "Leaving out read_kafka and write_kafka: they need librdkafka 1.9 or later")
  return()
endif()
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
tiebeam_connector(kafka tb_common tb_files tb_streams PkgConfig::RDKAFKA PkgConfig::JANSSON PkgConfig::PCRE2)
# librdkafka and the libraries under it keep global state that unloading would strand.
target_link_options(kafka PRIVATE LINKER:-z,nodelete)
