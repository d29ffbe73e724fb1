#include "parquet/arrow/read_ahead.hh"

#include <algorithm>
#include <utility>

#include <arrow/util/byte_size.h>

#include "parquet/arrow/bridge.hh"

using arrow::Status;

namespace
{

constexpr size_t most_batches = 16;
constexpr int64_t most_bytes = 16 << 20;

// Where other work has all the cores, a second thread gains nothing, and its batches go cold in the
// cache. So after a source that kept little more than one core busy, some are decoded without one.
constexpr double least_cores_worth_a_thread = 1.15;
constexpr int shortest_pause = 2, longest_pause = 64;
thread_local int next_pause = shortest_pause, sources_to_pause = 0;

void judge_thread(double cpu_seconds, double wall_seconds)
{
    bool has_helped = cpu_seconds >= least_cores_worth_a_thread * wall_seconds;
    sources_to_pause = has_helped ? 0 : next_pause;
    next_pause = has_helped ? shortest_pause : std::min(next_pause * 4, longest_pause);
}

} // namespace

void ReadAhead::start(arrow::RecordBatchReader &source)
{
    if (sources_to_pause > 0) {
        sources_to_pause--;
        return;
    }
    start_cpu = std::clock();
    start_time = std::chrono::steady_clock::now();
    stopping = ended = false;
    started = true;
    try {
        decoder = std::thread([this, &source] { decode(source); });
    } catch (const std::exception &) {
        started = false; // With no thread to spare, the owner decodes.
    }
}

void ReadAhead::stop()
{
    if (!started)
        return;
    {
        std::lock_guard lock(mutex);
        stopping = true;
    }
    wakes_decoder.notify_one();
    decoder.join();
    judge_thread(
        static_cast<double>(std::clock() - start_cpu) / CLOCKS_PER_SEC,
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count());
    started = false;
    ready.clear();
    ready_bytes = 0;
}

bool ReadAhead::is_full() const
{
    return ready.size() >= most_batches || ready_bytes >= most_bytes;
}

void ReadAhead::decode(arrow::RecordBatchReader &source)
{
    Status status = catching([&] {
        for (;;) {
            ARROW_ASSIGN_OR_RAISE(Batch batch, source.Next());
            if (!batch)
                return Status::OK();
            int64_t bytes = arrow::util::TotalBufferSize(*batch);
            std::unique_lock lock(mutex);
            ready.push_back({std::move(batch), bytes});
            ready_bytes += bytes;
            wakes_owner.notify_one();
            wakes_decoder.wait(lock, [this] { return stopping || !is_full(); });
            if (stopping)
                return Status::OK();
        }
    });
    std::lock_guard lock(mutex);
    ended = true;
    end_status = std::move(status);
    wakes_owner.notify_one();
}

Status ReadAhead::on_owner(const std::function<Status()> &read)
{
    if (!started)
        return read();
    std::unique_lock lock(mutex);
    wanted_read = &read;
    wakes_owner.notify_one();
    wakes_decoder.wait(lock, [this] { return stopping || !wanted_read; });
    return std::exchange(wanted_read, nullptr) ? Status::Cancelled("the reader stopped")
                                               : read_status;
}

arrow::Result<ReadAhead::Batch> ReadAhead::next()
{
    std::unique_lock lock(mutex);
    do {
        wakes_owner.wait(lock, [this] { return wanted_read || ended || !ready.empty(); });
        if (wanted_read) {
            read_status = catching(*std::exchange(wanted_read, nullptr));
            wakes_decoder.notify_one();
        }
    } while (ready.empty() && !ended);
    if (ready.empty()) {
        ARROW_RETURN_NOT_OK(end_status);
        return nullptr;
    }
    Decoded first = std::move(ready.front());
    ready.pop_front();
    ready_bytes -= first.bytes;
    // Waking the decoder for every batch would cost a system call each.
    if (ready.size() <= most_batches / 2)
        wakes_decoder.notify_one();
    return std::move(first.batch);
}
