# Everything here is written against include/tiebeam alone, as a plugin would be.
foreach(part common exchange streams expr rows files join builtin database kafka lake)
  add_subdirectory(${part})
endforeach()
