/* Elements of S3's answers, which have no attributes below the root, no CDATA and no recursion. */
#ifndef TB_OBJECTS_XML_H
#define TB_OBJECTS_XML_H

#include <tiebeam/buffer.h>

/* Gives what the next element of this name holds, and moves `rest` past it; false if there is none.
 */
bool tb_xml_next(tb_bytes *rest, const char *name, tb_bytes *content);

/* Replaces `out` with the text of the first such element, unescaped, and gives it: empty if there
 * is none. */
const char *tb_xml_text(tb_bytes xml, const char *name, tb_buffer *out);

#endif
