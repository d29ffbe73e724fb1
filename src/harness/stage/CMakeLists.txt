tiebeam_library(stage PUBLIC tb_plugin PRIVATE tb_columns tb_base tb_data tb_proto Threads::Threads m)
