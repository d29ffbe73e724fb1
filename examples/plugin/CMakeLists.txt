# Builds on its own, against an installed Tiebeam. See docs/plugins.md.
cmake_minimum_required(VERSION 3.22)
project(example_plugins LANGUAGES C)
find_package(Tiebeam REQUIRED)

add_library(words MODULE words.c)
target_link_libraries(words PRIVATE Tiebeam::plugin)

add_library(example MODULE example/plugin.c example/pairs.c example/batch.c example/primes.c
                           example/scale.c example/spread.c example/luhn.c example/tag_bundle.c)
target_link_libraries(example PRIVATE Tiebeam::plugin)
set_target_properties(words example PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)

enable_testing()
add_executable(words_test words_test.c words.c)
target_link_libraries(words_test PRIVATE Tiebeam::test)
add_test(NAME words COMMAND words_test)
