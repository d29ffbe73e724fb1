pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET libevent_core libevent_extra)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tiebeam ${sources})
target_link_libraries(tiebeam PRIVATE tb_base tb_data tb_rpc tb_plugin tb_expansion tb_stage tb_worker
                                      tb_direct tb_builtin tb_common PkgConfig::JANSSON
                                      PkgConfig::LIBEVENT)

# From archives, the linker would silently pick one of two functions that share a name.
foreach(part util base data rpc plugin expansion stage worker direct common exchange expr rows files join)
  target_link_libraries(tiebeam PRIVATE $<TARGET_OBJECTS:tb_${part}>)
endforeach()
