// What the parts of the adapter share.
#ifndef TB_PARQUET_ARROW_BRIDGE_HH
#define TB_PARQUET_ARROW_BRIDGE_HH

#include <arrow/c/abi.h>
#include <arrow/memory_pool.h>
#include <arrow/status.h>
#include <arrow/util/thread_pool.h>

#include "parquet/arrow/adapter.h"

extern const tb_arrow_parquet_reader parquet_reader_calls;
extern const tb_arrow_parquet_writer parquet_writer_calls;
extern const tb_arrow_objects object_calls;
extern const tb_arrow_ipc ipc_calls;

// Arrow's default allocator takes huge pages for each thread, and the kernel must zero them all.
inline arrow::MemoryPool *memory()
{
    return arrow::system_memory_pool();
}

// Arrow counts the cores that the process may use, or else obeys OMP_NUM_THREADS.
inline bool has_second_core()
{
    return arrow::GetCpuThreadPoolCapacity() > 1;
}

// Runs `step`, which returns an arrow::Status, and turns an exception into one too.
template <typename Step> arrow::Status catching(const Step &step)
{
    try {
        return step();
    } catch (const std::bad_alloc &) {
        return arrow::Status::OutOfMemory("out of memory");
    } catch (const std::exception &thrown) {
        return arrow::Status::Invalid(thrown.what());
    }
}

// For a step that returns nothing, and whose failure only means that less is known.
template <typename Step> bool succeeds(const Step &step)
{
    return catching([&] {
               step();
               return arrow::Status::OK();
           })
        .ok();
}

// As `catching`, for a caller in C.
template <typename Step> tb_status guarded(tb_error *err, const Step &step)
{
    arrow::Status status = catching(step);
    if (status.ok())
        return TB_OK;
    return tb_error_set(err,
                        status.IsOutOfMemory()      ? TB_NOMEM
                        : status.IsNotImplemented() ? TB_UNSUPPORTED
                        : status.IsIOError()        ? TB_IO
                                                    : TB_INVALID,
                        "%s", status.message().c_str());
}

#endif
