#include "core/print_listeners.h"

#include <atomic>

namespace runnel {
namespace {

// A list that only grows, so it is read without a lock.
struct Listener {
  void (*tell)(const char*);
  const Listener* earlier;
};
std::atomic<const Listener*> latest = nullptr;

void Tell(const Listener* listener, const char* text) {
  if (listener == nullptr) return;
  Tell(listener->earlier, text);
  listener->tell(text);
}

}  // namespace

void AddPrintListener(void (*listener)(const char*)) {
  auto* added = new Listener{listener, latest};
  while (!latest.compare_exchange_weak(added->earlier, added)) {
  }
}

bool TellPrintListeners(const std::string& text) {
  const Listener* listeners = latest;
  Tell(listeners, text.c_str());
  return listeners != nullptr;
}

}  // namespace runnel
