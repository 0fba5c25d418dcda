// Runs the TensorPipe example, and prints the port that it opened as libibverbs sees it.
#include <cstdio>

#include "../../../../examples/tensorpipe_context.cc"

int main() {
  std::string why;
  auto open = openPort(why);
  if (!open) {
    printf("not viable: %s\n", why.c_str());
    return 0;
  }
  ibv_port_attr attributes;
  if (ibv_query_port(open->context.get(), open->port, &attributes)) return 1;
  printf("%s:%u gid %d %s\n", ibv_get_device_name(open->context->device), open->port, open->gidIndex,
         ibv_port_state_str(attributes.state));
}
