// SPDX-License-Identifier: MIT
// The port of TensorPipe's ibv transport. nicsel is loaded at run time, as libibverbs is, and may be absent.

#pragma once

#include <nicsel-dl.h>

#include <tensorpipe/common/ibv.h>
#include <tensorpipe/common/optional.h>

namespace tensorpipe {

struct IbvPort {
  IbvLib::device* device; // an entry of the list
  uint8_t number;
  uint8_t gidIndex;
};

inline void logNicselLine(void* /* user */, nicsel_log_level level, const char* line) {
  TP_VLOG(level == NICSEL_LOG_WARNING ? 1 : 7) << "nicsel: " << line;
}

// Without a result the transport is not viable, and the log says why.
inline optional<IbvPort> choosePort(IbvDeviceList& devices) {
  if (devices.size() == 0) {
    return nullopt;
  }
  void* library = nicsel_dl_open();
  if (library == nullptr) {
    return IbvPort{&devices[0], 1, 0};
  }

  std::vector<ibv_device*> list(devices.size() + 1);
  for (int i = 0; i < devices.size(); i++) {
    list[i] = reinterpret_cast<ibv_device*>(&devices[i]);
  }
  nicsel_context* context;
  nicsel_selection* selection = nullptr;
  if (NICSEL_DL(library, nicsel_context_open)("tensorpipe", nullptr, logNicselLine, nullptr, &context) == NICSEL_OK) {
    NICSEL_DL(library, nicsel_select_ibv_device)(context, nullptr, list.data(), &selection);
  }
  optional<IbvPort> port;
  if (const nicsel_nic* nic = NICSEL_DL(library, nicsel_selection_nic)(selection, 0)) {
    port = IbvPort{reinterpret_cast<IbvLib::device*>(nic->ibv_device), uint8_t(nic->port), uint8_t(nic->gid_index)};
  }
  NICSEL_DL(library, nicsel_selection_free)(selection);
  NICSEL_DL(library, nicsel_context_free)(context);
  return port;
}

} // namespace tensorpipe
