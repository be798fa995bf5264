#include "common/frames/deliveries.hpp"

#include <string>
#include <string_view>

#include "common/frames/names.hpp"

namespace tsuite {
namespace {

constexpr std::string_view socket_code = "sock_def_* sk_stream_write_space tcp_* udp_* udpv6_* unix_*";
constexpr std::string_view new_connections = "tcp_child_process unix_stream_connect";
/// A network card's own poll can also run under a send, and brings another machine's packets.
constexpr std::string_view local_devices = "process_backlog veth_poll";
constexpr std::string_view sends =
    "dev_queue_xmit ip_finish_output* ip6_finish_output* ip_queue_xmit ip6_xmit tcp_transmit_skb "
    "tcp_write_xmit tcp_sendmsg* udp_sendmsg udpv6_sendmsg";
constexpr std::string_view deferred = "irq_exit* run_ksoftirqd run_ktimerd irq_thread*";

}  // namespace

Delivery Deliveries::of(StackId waker) {
  if (waker == StackId::none) return {};
  const auto [entry, added] = known_.try_emplace(waker);
  if (added) entry.value() = read(waker);
  return entry->second;
}

Delivery Deliveries::read(StackId waker) const {
  Delivery delivery;
  bool sending = false;
  bool landed = false;  // on a thread that had no part in it
  for (const FrameId id : catalog_.stack(waker).frames) {
    const Frame& frame = catalog_.frame(id);
    if (frame.space != Frame::Space::kernel || frame.function == NameId::none) continue;
    const std::string name = plain_name(catalog_.name(frame.function), frame.space);
    delivery.known = true;
    if (is_interrupt_entry(name) || matches(deferred, name)) {
      landed = true;
      delivery = {.known = true};
    } else if (has_trait(name, frame.space, trait::softirq_entry)) {
      delivery = {.known = true};
    }
    sending = sending || matches(sends, name);
    delivery.sent = delivery.sent || (sending && !landed && matches(local_devices, name));
    delivery.network = delivery.network || matches(socket_code, name);
    delivery.connects = delivery.connects || matches(new_connections, name);
  }
  return delivery;
}

}  // namespace tsuite
