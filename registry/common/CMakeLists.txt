tiebeam_library(common PUBLIC tb_util m PkgConfig::JANSSON PRIVATE PkgConfig::CRYPTO)
target_sources(tb_common PRIVATE shortest.cc)
set_target_properties(tb_common PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
