// Reads a live process's code, to tell a true return address from one that an earlier call left behind.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/symbols/process/process_image.hpp"
#include "common/symbols/unwind/machine_code.hpp"

namespace tsuite {

class CallChecker {
 public:
  enum class Verdict : std::uint8_t {
    impossible,  // no call comes before the address, or it leads elsewhere
    possible,    // a call through a pointer
    proven,      // it leads to the function, perhaps through the PLT or tail calls
  };

  CallChecker(const Architecture& architecture, ProcessImage& process, LocalTid tid)
      : architecture_(architecture), process_(process), tid_(tid) {}

  /// Whether `return_address` can be that of the function that contains `callee`.
  Verdict check(std::uint64_t return_address, std::uint64_t callee);
  /// The call that comes before a return address, with a direct target wherever one can be found.
  std::optional<Branch> call_before(std::uint64_t return_address);
  /// The return addresses of the calls that the function at `caller` makes to that at `callee`.
  std::vector<std::uint64_t> calls_between(std::uint64_t caller, std::uint64_t callee);

 private:
  /// Nothing once the allowance is spent: crafted code could otherwise ask for millions of reads.
  std::string read(std::uint64_t address, std::size_t size);
  std::optional<Branch> resolve(Branch branch);
  std::vector<Branch> branches_in(AddressRange function);
  Verdict leads_to(std::uint64_t target, AddressRange callee, int tail_calls);

  const Architecture& architecture_;
  ProcessImage& process_;
  LocalTid tid_;
  int reads_left_ = 20'000;
};

}  // namespace tsuite
