find_library(GRPC_LIBRARY grpc REQUIRED)
find_library(GPR_LIBRARY gpr REQUIRED)
find_path(GRPC_INCLUDE_DIR grpc/grpc.h REQUIRED)

tiebeam_library(rpc PUBLIC tb_base tb_data Threads::Threads PRIVATE PkgConfig::CRYPTO ${CMAKE_DL_LIBS} ${GRPC_LIBRARY} ${GPR_LIBRARY})
target_include_directories(tb_rpc SYSTEM PRIVATE ${GRPC_INCLUDE_DIR})

# A gRPC that brings its own C++ library, as conda's does, may need more than the compiler's has.
cmake_path(GET GRPC_LIBRARY PARENT_PATH grpc_folder)
if(EXISTS ${grpc_folder}/libstdc++.so)
  target_link_libraries(tb_rpc PRIVATE ${grpc_folder}/libstdc++.so)
endif()
