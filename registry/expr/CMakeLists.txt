pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
tiebeam_library(expr PUBLIC tb_common PRIVATE tb_columns PkgConfig::PCRE2 m)
