#include "common/event/read_ahead.hpp"

#include <array>
#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tsuite {
namespace {

constexpr std::size_t parcel_size = 1024;
constexpr std::size_t parcels = 12;

/// Some batches of events, and the state of the source after them.
struct Parcel {
  std::vector<Event> events;        // it never shrinks
  std::vector<std::size_t> bounds;  // where each batch begins, and where the last ends
  TraceInfo info;
  double progress = 0;
  bool last = false;
  std::exception_ptr error;

  /// In one copy of whole cache lines, which need not be fetched back from the core that has read them.
  void add(std::span<const Event> batch) {
    const std::size_t begin = bounds.back();
    if (events.size() < begin + batch.size()) events.resize(begin + batch.size());
    std::memcpy(&events[begin], batch.data(), batch.size_bytes());
    bounds.push_back(begin + batch.size());
  }
};

class ReadAhead final : public Source {
 public:
  explicit ReadAhead(std::unique_ptr<Source> source) : source_(std::move(source)), info_(source_->info()) {
    reader_ = std::thread([this] { read(); });
  }
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() override {
    {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
    }
    changed_.notify_all();
    reader_.join();
  }

  const TraceInfo& info() const override { return info_; }
  double progress() const override { return current_ != nullptr ? current_->progress : 0; }

  std::span<const Event> next() override {
    if (current_ == nullptr || (used_up() && !current_->last)) take();
    if (!used_up()) {
      const std::size_t begin = current_->bounds[batch_];
      return std::span(current_->events).subspan(begin, current_->bounds[++batch_] - begin);
    }
    if (current_->error) std::rethrow_exception(current_->error);
    return {};
  }

 private:
  bool used_up() const { return batch_ + 1 == current_->bounds.size(); }

  // A wakeup costs as much as a parcel's analysis, so whoever waits does so for half of the parcels.
  bool worth_filling() const { return filled_ - used_ <= parcels / 2 || abandoned_; }
  bool worth_taking() const { return filled_ - used_ >= parcels / 2 || all_filled_; }

  void take() {
    std::unique_lock lock(mutex_);
    if (current_ != nullptr) ++used_;
    if (worth_filling()) changed_.notify_one();
    if (filled_ == used_) changed_.wait(lock, [&] { return worth_taking(); });
    current_ = &parcels_[used_ % parcels];
    lock.unlock();
    info_ = current_->info;
    batch_ = 0;
  }

  void read() {
    std::unique_lock lock(mutex_);
    while (!all_filled_) {
      if (filled_ - used_ == parcels) changed_.wait(lock, [&] { return worth_filling(); });
      if (abandoned_) return;
      Parcel& parcel = parcels_[filled_ % parcels];
      lock.unlock();
      fill(parcel);
      lock.lock();
      ++filled_;
      all_filled_ = parcel.last;
      if (worth_taking()) changed_.notify_one();
    }
  }

  void fill(Parcel& parcel) {
    parcel.bounds = {0};
    try {
      while (!parcel.last && parcel.bounds.back() < parcel_size) {
        const std::span<const Event> batch = source_->next();
        parcel.last = batch.empty();
        if (!parcel.last) parcel.add(batch);
      }
    } catch (...) {
      parcel.error = std::current_exception();
      parcel.last = true;
    }
    parcel.info = source_->info();
    parcel.progress = source_->progress();
  }

  std::unique_ptr<Source> source_;
  TraceInfo info_;
  std::array<Parcel, parcels> parcels_;
  const Parcel* current_ = nullptr;
  std::size_t batch_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t used_ = 0;
  bool all_filled_ = false;
  bool abandoned_ = false;
  std::thread reader_;
};

}  // namespace

std::unique_ptr<Source> read_ahead(std::unique_ptr<Source> source) {
  return std::make_unique<ReadAhead>(std::move(source));
}

}  // namespace tsuite
