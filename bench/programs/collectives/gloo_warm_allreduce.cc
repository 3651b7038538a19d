// Usage: gloo_warm_allreduce default|chunked RANK INTERFACE EMPTY_FOLDER SECONDS BYTES...
// "default" is the allreduce that PyTorch calls; "chunked" is Gloo's ring on buffers that are set up beforehand.
#include <gloo/allreduce.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/barrier.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>
#include <sys/socket.h>

#include <memory>
#include <string>

#include "warm_allreduce.h"

int main(int argc, char **argv) {
  const bool chunked = std::string(argv[1]) == "chunked";
  const int rank = std::atoi(argv[2]);
  gloo::transport::tcp::attr attributes;
  attributes.iface = argv[3];
  attributes.ai_family = AF_INET;
  auto device = gloo::transport::tcp::CreateDevice(attributes);
  gloo::rendezvous::FileStore store(argv[4]);
  auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
  context->setTimeout(std::chrono::minutes(5));
  context->connectFullMesh(store, device);

  // Kept to the end: a ring's last notification may still be on its way when its last call returns.
  std::vector<std::shared_ptr<gloo::Algorithm>> rings;
  const int status = measure(rank, argc - 5, argv + 5, [&](float *data, size_t count) -> Call {
    if (chunked && count > 1) {
      rings.push_back(std::make_shared<gloo::AllreduceRingChunked<float>>(context, std::vector<float *>{data}, count));
      return [ring = rings.back()] { ring->run(); };
    }
    auto options = std::make_shared<gloo::AllreduceOptions>(context);
    options->setOutput(data, count);
    options->setReduceFunction(static_cast<void (*)(void *, const void *, const void *, size_t)>(&gloo::sum<float>));
    return [options] { gloo::allreduce(*options); };
  });
  gloo::BarrierOptions barrier(context);
  gloo::barrier(barrier);
  return status;
}
