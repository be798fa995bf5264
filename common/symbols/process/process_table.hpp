// The processes of a trace, through their forks, execs and exits.
#pragma once

#include <memory>
#include <string>

#include "common/symbols/process/process_image.hpp"

namespace tsuite {

class ProcessTable {
 public:
  ProcessTable(bool live, const std::string& symfs, Catalog& catalog);

  /// A live process is read from /proc when it is first met.
  ProcessImage& find(LocalTid pid, LocalTid tid);
  void fork(LocalTid parent, LocalTid child);
  void exec(LocalTid pid);
  void exit(LocalTid pid) { processes_.erase(pid); }

  ProcessImage::Machine& machine() { return machine_; }

 private:
  struct Entry {
    std::unique_ptr<ProcessImage> image;
    bool gone = false;  // at the last sweep
  };
  ProcessImage& add(std::unique_ptr<ProcessImage> image);
  void sweep();

  ProcessImage::Machine machine_;
  HashMap<LocalTid, Entry> processes_;
  std::size_t until_sweep_;
};

}  // namespace tsuite
