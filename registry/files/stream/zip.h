/* The content of a ZIP archive that holds one file. It belongs to one thread. */
#ifndef TB_FILES_STREAM_ZIP_H
#define TB_FILES_STREAM_ZIP_H

#include <tiebeam/file_format.h>

#define TB_ZIP_MAGIC "PK\x03\x04"

/* Borrows `archive`, whose size is known. */
TB_MUST_CHECK tb_status tb_zip_open(tb_input *archive, tb_input **out, tb_error *err);
void tb_zip_close(tb_input *input);

#endif
