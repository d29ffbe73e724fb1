include(Librdkafka.cmake)
if(NOT TARGET rdkafka)
  message(STATUS "Leaving out read_kafka and write_kafka: they need librdkafka 2.6.1 or later with "
                 "OIDC, or else its header and the confluent-kafka package")
  return()
endif()
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
tiebeam_connector(kafka tb_common tb_files tb_streams rdkafka PkgConfig::JANSSON PkgConfig::PCRE2)
set_target_properties(kafka PROPERTIES INSTALL_RPATH $ORIGIN/rdkafka BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH_USE_LINK_PATH ${RDKAFKA_IS_CURRENT})
# librdkafka and the libraries under it keep global state that unloading would strand.
target_link_options(kafka PRIVATE LINKER:-z,nodelete)
