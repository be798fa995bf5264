#include "oncpu/profile/functions.hpp"

#include "common/base/strings.hpp"

namespace tsuite::oncpu {

std::string_view Function::module() const { return base_name(path); }

FunctionTable::Index FunctionTable::index_of(FrameId frame) {
  if (const auto found = by_frame_.find(frame); found != by_frame_.end()) return found->second;
  const Frame& place = catalog_.frame(frame);
  return by_frame_[frame] = index_of(Function{catalog_.label(frame), std::string(catalog_.name(place.module)),
                                              place.space == Frame::Space::kernel});
}

FunctionTable::Index FunctionTable::index_of(const Function& function) {
  const auto [entry, added] = by_value_.try_emplace(function, static_cast<Index>(functions_.size()));
  if (added) functions_.push_back(&entry->first);
  return entry->second;
}

std::vector<FunctionTable::Index> FunctionTable::path_of(StackId stack) {
  std::vector<Index> path;
  for (const FrameId frame : catalog_.stack(stack).frames) path.push_back(index_of(frame));
  if (path.empty()) path.push_back(index_of(FrameId::none));
  return path;
}

}  // namespace tsuite::oncpu
