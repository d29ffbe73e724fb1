tiebeam_library(join PRIVATE tb_exchange tb_columns tb_common)
