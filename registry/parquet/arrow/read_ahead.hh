// Decodes batches on a second thread while their owner works on earlier ones. A file system belongs
// to one thread, so the decoder's reads are carried out by the owner, inside `next`.
#ifndef TB_PARQUET_ARROW_READ_AHEAD_HH
#define TB_PARQUET_ARROW_READ_AHEAD_HH

#include <chrono>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include <arrow/record_batch.h>

class ReadAhead
{
  public:
    using Batch = std::shared_ptr<arrow::RecordBatch>;

    ~ReadAhead()
    {
        stop();
    }

    // `source` is borrowed, and must be left alone until `stop`. It may choose not to start.
    void start(arrow::RecordBatchReader &source);
    void stop();
    bool is_started() const
    {
        return started;
    }

    // Null after the last. A failure comes after the batches that were decoded before it.
    arrow::Result<Batch> next();

    // For the source's input. Waits until the owner has run `read`, unless it stops first.
    arrow::Status on_owner(const std::function<arrow::Status()> &read);

  private:
    struct Decoded {
        Batch batch;
        int64_t bytes;
    };

    void decode(arrow::RecordBatchReader &source);
    bool is_full() const;

    std::thread decoder;
    bool started = false;
    std::clock_t start_cpu = 0;
    std::chrono::steady_clock::time_point start_time;

    std::mutex mutex; // Guards the rest.
    std::condition_variable wakes_owner, wakes_decoder;
    std::deque<Decoded> ready;
    int64_t ready_bytes = 0;
    const std::function<arrow::Status()> *wanted_read = nullptr;
    arrow::Status read_status;
    bool stopping = false;
    bool ended = false;
    arrow::Status end_status;
};

#endif
