# Each C file here is one libFuzzer target. Other builds only list them, for the linter.

# What every target has: the entry points, and the stand-ins for the names in `replaced`.
add_library(fuzz_engine OBJECT EXCLUDE_FROM_ALL
            engine/entry.c engine/memory_files.c engine/mutator.c engine/parts.c engine/sandbox.c)
target_include_directories(fuzz_engine PUBLIC . ../unit)
target_link_libraries(fuzz_engine PUBLIC tb_plugin PkgConfig::JANSSON)
if(TIEBEAM_FUZZ)
  target_compile_options(fuzz_engine PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
set(replaced open openat mkostemp socket dlopen tb_read_file tb_local_file_system
             nanosleep getrandom tb_clock_steady_ms tb_clock_wall_ms)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL ${support} ../unit/files/rig.c)
target_include_directories(fuzz_support PRIVATE . ../unit ../plugins)
target_link_libraries(fuzz_support PUBLIC tb_plugin tb_files tb_builtin model_plugin tb_unit)

add_custom_target(fuzzers)
function(fuzz_target name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_engine fuzz_support ${ARGN})
  # Before LLVM 18, a position-independent program may be loaded over the sanitizer's heap.
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -no-pie ${replaced})
  add_dependencies(fuzzers fuzz_${name})
endfunction()

fuzz_target(avro)
fuzz_target(blocks tb_exchange)
fuzz_target(bundles tb_stage)
fuzz_target(coders)
fuzz_target(csv)
fuzz_target(expand tb_expansion)
fuzz_target(expressions tb_expr)
fuzz_target(json)
fuzz_target(schemas)
if(TARGET tb_lake)
  fuzz_target(delta tb_lake)
endif()

add_executable(record_seeds EXCLUDE_FROM_ALL seeds/record.c ${PROJECT_SOURCE_DIR}/src/testkit/test.c)
target_include_directories(record_seeds PRIVATE .)
target_link_libraries(record_seeds PRIVATE fuzz_support tb_direct tb_stage)
target_link_options(record_seeds PRIVATE -no-pie
                    LINKER:--wrap=tb_expand_request,--wrap=tb_stage_new,--wrap=tb_stage_push)
add_dependencies(fuzzers record_seeds)
