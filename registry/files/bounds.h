/* The limits that every format keeps to. docs/files.md states them. */
#ifndef TB_FILES_BOUNDS_H
#define TB_FILES_BOUNDS_H

enum {
    TB_FILES_MAX_COLUMNS = 20000,
    /* Below TB_MAX_TYPE_DEPTH, to leave room for what later steps wrap around a row. */
    TB_FILES_MAX_DEPTH = 48,
    /* The largest `max_record_bytes`. A bad record grows fourfold as its bytes are escaped. */
    TB_FILES_MAX_RECORD_BYTES = 512 << 20,
    /* A reader sends its rows on once they have needed this much memory beside the file's bytes. */
    TB_FILES_BATCH_BYTES = 4 << 20,
};

#endif
