// The creation of TensorPipe's ibv context.
//
// It replaces the handling of the device list in transport::ibv::ContextImpl::create(), and the first
// device, port 1 and GID 0 that transport::ibv::Reactor's constructor takes. The reactor gets the result.
#include <infiniband/verbs.h>
#include <nicsel.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

struct OpenPort {
  std::shared_ptr<ibv_context> context;
  uint32_t port;
  int gidIndex;
};

// Without a result the transport is not viable and `why` says so. That is no error.
std::optional<OpenPort> openPort(std::string& why) {
  std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(nullptr), ibv_free_device_list);
  if (!devices) {
    why = std::string("no device list: ") + std::strerror(errno);
    return std::nullopt;
  }

  nicsel_config* config;
  nicsel_context* context = nullptr;
  nicsel_selection* selection = nullptr;
  if (!nicsel_config_new(&config) && !nicsel_config_set(config, "policy", "tensorpipe") &&
      !nicsel_context_new(config, &context))
    nicsel_select_ibv_device(context, nullptr, devices.get(), &selection);
  nicsel_context_free(context);
  nicsel_config_free(config);
  std::shared_ptr<nicsel_selection> owner(selection, nicsel_selection_free);

  const nicsel_nic* nic = nicsel_selection_nic(selection, 0);
  ibv_context* opened = nic ? ibv_open_device(nic->ibv_device) : nullptr;
  if (!opened) {
    why = nic ? std::strerror(errno) : nicsel_last_error();
    return std::nullopt;
  }
  return OpenPort{{opened, ibv_close_device}, nic->port, nic->gid_index};
}
