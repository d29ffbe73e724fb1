/* read_csv: finding the dialect and types, reading, and finding a record mid-file. */
#include "support/reading.h"

void fuzz(tb_bytes input, tb_arena *arena)
{
    add_file_parts(input, arena);
    read_files("read_csv", input, true, arena);
}
