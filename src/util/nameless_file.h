/* Scratch files that have no name, and so cannot outlive the process. Safe from any thread. */
#ifndef TB_UTIL_NAMELESS_FILE_H
#define TB_UTIL_NAMELESS_FILE_H

/* $TMPDIR, or else /tmp. */
const char *tb_temporary_folder(void);

/* A descriptor for reading and writing, or -1 with errno set. */
int tb_nameless_file_open(const char *folder);

#endif
