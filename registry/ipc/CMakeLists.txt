tiebeam_library(ipc PUBLIC tb_parquet)
