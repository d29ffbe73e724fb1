# Defines the target `rdkafka`, if it can: the system's library where that is current, and otherwise
# the build that its makers publish in the confluent-kafka wheel. The wheel has no header, but the
# ABI is stable, so the system's serves for both.
set(TIEBEAM_CONFLUENT_KAFKA "" CACHE PATH "A folder in which pip has installed confluent-kafka")

# Of librdkafka in the release that pyproject.toml and scripts/requirements.txt pin.
set(pinned_sha256
    9f5d1245dd39b2d6c22c5df8b0b18eb2595a144e33b48439d410496619df1abd  # x86-64
    b28e9489bf63918960f808ee9cb7514396fc48e445b88c62ebf02b99e5744c5e) # AArch64

pkg_check_modules(RDKAFKA QUIET IMPORTED_TARGET rdkafka>=1.9)
if(NOT RDKAFKA_FOUND)
  return()
endif()

# Earlier releases cannot log in to Kafka 4 with SCRAM, and any may be built without OIDC.
set(RDKAFKA_IS_CURRENT FALSE)
if(RDKAFKA_VERSION VERSION_GREATER_EQUAL 2.6.1)
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::RDKAFKA)
  check_c_source_runs([[
    #include <librdkafka/rdkafka.h>
    int main(void) { return rd_kafka_conf_set(rd_kafka_conf_new(), "builtin.features", "oidc", 0, 0); }
  ]] RDKAFKA_HAS_OIDC)
  if(RDKAFKA_HAS_OIDC)
    set(RDKAFKA_IS_CURRENT TRUE)
    add_library(rdkafka ALIAS PkgConfig::RDKAFKA)
    message(STATUS "Using the system's librdkafka ${RDKAFKA_VERSION}")
    return()
  endif()
endif()

set(site ${TIEBEAM_CONFLUENT_KAFKA})
if(SKBUILD AND NOT site)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import confluent_kafka as package; print(package.__path__[0])"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET package PARENT_PATH site)
elseif(NOT site)
  set(site ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages)
endif()
# pip writes RECORD last, so a wheel that is still being unpacked is not used.
file(GLOB record CONFIGURE_DEPENDS ${site}/confluent_kafka-*.dist-info/RECORD)
file(GLOB library ${site}/confluent_kafka.libs/librdkafka-*.so.1)
if(NOT record OR NOT library)
  return()
endif()
file(SHA256 ${library} sha256)
if(NOT sha256 IN_LIST pinned_sha256)
  message(FATAL_ERROR "${library} is not the pinned librdkafka: its SHA-256 is ${sha256}. "
                      "Install the confluent-kafka that pyproject.toml names.")
endif()

add_library(rdkafka INTERFACE)
target_include_directories(rdkafka SYSTEM INTERFACE ${RDKAFKA_INCLUDE_DIRS})
target_link_libraries(rdkafka INTERFACE ${library})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tiebeam)
cmake_path(GET library PARENT_PATH folder)
file(CREATE_LINK ${folder} ${PROJECT_BINARY_DIR}/lib/tiebeam/rdkafka SYMBOLIC)
file(GLOB notices ${site}/confluent_kafka-*.dist-info/licenses/*)
install(FILES ${library} ${notices} DESTINATION lib/tiebeam/rdkafka)
message(STATUS "Using ${library}")
