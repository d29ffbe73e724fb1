// An Arrow output stream that hands its bytes to a function in C.
#ifndef TB_PARQUET_ARROW_OUTPUT_HH
#define TB_PARQUET_ARROW_OUTPUT_HH

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include "parquet/arrow/adapter.h"

class Output : public arrow::io::OutputStream
{
  public:
    Output(tb_arrow_append *function, void *argument) : append(function), target(argument)
    {
    }
    bool closed() const override
    {
        return !append;
    }
    arrow::Result<int64_t> Tell() const override
    {
        return position;
    }

    arrow::Status Close() override
    {
        append = nullptr;
        return arrow::Status::OK();
    }

    arrow::Status Write(const void *data, int64_t size) override
    {
        tb_error err;
        position += size;
        if (append && size &&
            append(target, tb_bytes_of(data, static_cast<size_t>(size)), &err) != TB_OK)
            return arrow::Status::IOError(err.message);
        return arrow::Status::OK();
    }

  private:
    tb_arrow_append *append;
    void *target;
    int64_t position = 0;
};

#endif
