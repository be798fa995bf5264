#include "redact/filter.hpp"

#include <cstring>

#include "common/event/doubt_table.hpp"
#include "common/kernel_abi/syscall_traits.hpp"
#include "common/recording/schema.hpp"
#include "redact/translator.hpp"

namespace tsuite::redact {
namespace {

using Use = Translator::Use;

class Filter : public Source {
 public:
  Filter(const std::function<std::unique_ptr<Source>(Catalog&)>& open, Disclosure disclosure,
         StandIns& stand_ins, Catalog& catalog)
      : source_(open(real_catalog_)),
        stand_ins_(stand_ins),
        translator_(real_catalog_, catalog, std::move(disclosure), stand_ins, info_.target),
        hidden_(catalog.intern("[hidden]")),
        notice_(doubt("redacted").for_stream(catalog)) {}

  const TraceInfo& info() const override { return info_; }
  double progress() const override { return source_->progress(); }

  std::span<const Event> next() override {
    const std::span<const Event> real = source_->next();
    info_ = shown_info(source_->info());
    events_.clear();
    if (notice_ && !real.empty())
      events_.push_back({.time = real.front().time, .payload = *std::exchange(notice_, {})});
    for (const Event& event : real) {
      Event& shown = events_.emplace_back(event);
      hide_names(shown);
      shown.stack = translator_.stack(event.stack);
      shown.call = translator_.call(event.call);
      std::visit([&]<typename Kind>(const Kind& payload) { show(payload, std::get<Kind>(shown.payload)); },
                 event.payload);
    }
    return events_;
  }

 private:
  /// Built afresh, so that a new field stays empty.
  TraceInfo shown_info(const TraceInfo& real) {
    Target target{.pids = real.target.pids, .tids = real.target.tids, .comms = real.target.comms};
    for (const std::string& cgroup : real.target.cgroups) target.cgroups.push_back(stand_ins_.path(cgroup));
    return {.format = real.format,
            .hostname = real.hostname.empty() ? "" : stand_ins_.name("host", real.hostname),
            .kernel = real.kernel,
            .architecture = real.architecture,
            .cpu_model = real.cpu_model,
            .wall_time = real.wall_time,
            .cpus = real.cpus,
            .features = real.features,
            .target = std::move(target),
            .target_is_command = real.target_is_command,
            .pid_namespace = real.pid_namespace,
            .marked_window = real.marked_window,
            .shown_cpus = real.shown_cpus};
  }

  /// The recording's schema lists every name of every kind of event. So a new one is hidden until show() has
  /// it.
  void hide_names(Event& event) const {
    for (const recording::EventField& field : recording::schemas()[event.payload.index()].fields) {
      if (field.type != recording::EventField::Type::name) continue;
      char* place = reinterpret_cast<char*>(&event) + field.offset;
      NameId id = NameId::none;
      std::memcpy(&id, place, sizeof(id));
      if (id != NameId::none) std::memcpy(place, &hidden_, sizeof(id));
    }
  }

  template <typename Kind>
  void show(const Kind& real, Kind& shown) {
    const auto name = [&](NameId Kind::*field, Use use) {
      shown.*field = translator_.name(real.*field, use);
    };
    if constexpr (requires { real.comm; }) name(&Kind::comm, Use::thread);
    if constexpr (requires { real.cgroup; }) name(&Kind::cgroup, Use::path);
    if constexpr (requires { real.address; }) shown.address = stand_ins_.address(real.address);

    if constexpr (std::is_same_v<Kind, Switch>) {
      name(&Kind::prev_comm, Use::thread);
      name(&Kind::next_comm, Use::thread);
    } else if constexpr (std::is_same_v<Kind, Rename>) {
      name(&Kind::from, Use::thread);
      name(&Kind::to, Use::thread);
    } else if constexpr (std::is_same_v<Kind, RuntimeName>) {
      name(&Kind::name, Use::thread);
    } else if constexpr (std::is_same_v<Kind, Exec>) {
      name(&Kind::path, Use::program);
    } else if constexpr (std::is_same_v<Kind, CommandLine>) {
      name(&Kind::text, Use::command);
    } else if constexpr (std::is_same_v<Kind, LockBegin>) {
      name(&Kind::symbol, Use::vocabulary);
    } else if constexpr (std::is_same_v<Kind, BlockIo>) {
      name(&Kind::rwbs, Use::vocabulary);
    } else if constexpr (std::is_same_v<Kind, DeviceName>) {
      name(&Kind::name, Use::device);
    } else if constexpr (std::is_same_v<Kind, CpuSample>) {
      name(&Kind::counter, Use::event);
      // A probe's argument that is too large for a size is most likely an address.
      if (real.argument != 0 && real.period >> 40U != 0) shown.period = stand_ins_.address(real.period);
    } else if constexpr (std::is_same_v<Kind, SyscallEnter>) {
      // Of the arguments, only descriptors stay. They tie calls to files.
      const SyscallTraits traits = syscalls_.of(real.name, real.parameters);
      shown = {.first = traits.on_descriptor ? real.first : 0,
               .second = traits.effect == SyscallTraits::Effect::replaces_second ? real.second : 0};
      name(&Kind::name, Use::vocabulary);
      name(&Kind::parameters, Use::vocabulary);
    } else if constexpr (std::is_same_v<Kind, SyscallArguments>) {
      shown = {};
    } else if constexpr (std::is_same_v<Kind, SyscallExit>) {
      name(&Kind::name, Use::vocabulary);
      // So do errors. Any other result may be an address.
      const bool opens = syscalls_.of(real.name).effect == SyscallTraits::Effect::opens;
      if (!opens && !is_syscall_error(real.result)) shown.result = 0;
    } else if constexpr (std::is_same_v<Kind, Interrupt>) {
      name(&Kind::name, real.kind == Interrupt::Kind::device ? Use::device : Use::vocabulary);
      name(&Kind::tracepoint, Use::vocabulary);
    } else if constexpr (std::is_same_v<Kind, DescriptorName>) {
      name(&Kind::name, Use::descriptor);
    } else if constexpr (std::is_same_v<Kind, Other>) {
      name(&Kind::name, Use::event);
    } else if constexpr (std::is_same_v<Kind, SocketInfo>) {
      name(&Kind::socket, Use::descriptor);
    } else if constexpr (std::is_same_v<Kind, RuntimePause>) {
      name(&Kind::cause, Use::vocabulary);
    } else if constexpr (std::is_same_v<Kind, TaskSample>) {
      name(&Kind::reason, Use::vocabulary);
      name(&Kind::name, Use::lock);
      shown.object = stand_ins_.address(real.object);
    } else if constexpr (std::is_same_v<Kind, Doubt>) {
      name(&Kind::name, Use::vocabulary);
      name(&Kind::message, Use::message);
    }
  }

  Catalog real_catalog_;
  SyscallTraitsCache syscalls_{real_catalog_};
  std::unique_ptr<Source> source_;
  StandIns& stand_ins_;
  TraceInfo info_;
  Translator translator_;
  NameId hidden_;
  std::optional<Doubt> notice_;
  std::vector<Event> events_;
};

}  // namespace

std::unique_ptr<Source> redacted(const std::function<std::unique_ptr<Source>(Catalog&)>& open,
                                 Disclosure disclosure, StandIns& stand_ins, Catalog& catalog) {
  return std::make_unique<Filter>(open, std::move(disclosure), stand_ins, catalog);
}

}  // namespace tsuite::redact
