/* The Avro format's `survey`. Its notes are a guide: see guide.h. With no files, it takes the
 * option `schema` as an Avro schema. */
#ifndef TB_FILES_AVRO_SURVEY_H
#define TB_FILES_AVRO_SURVEY_H

#include <tiebeam/file_format.h>

TB_MUST_CHECK tb_status tb_avro_survey(tb_survey *survey, tb_error *err);

#endif
