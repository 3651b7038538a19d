# Braid alone, for reduction servers and the metrics sidecar. Build it in the install tree:
#   docker build -f deploy/kubernetes/Dockerfile -t registry.example.com/braid .
FROM debian:12-slim
COPY . /opt/braid
ENV PATH=/opt/braid/bin:$PATH
