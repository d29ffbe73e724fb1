# Rows to and from Arrow's arrays, for the stage and for the readers and writers in registry/.
tiebeam_library(columns)
