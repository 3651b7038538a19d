# A PyTorch program on four nodes with one GPU each. Its image has Braid's wheel installed. See docs/kubernetes.md.
apiVersion: v1
kind: Service
metadata:
  name: torch-trainer
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: torch-trainer}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: torch-trainer
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    metadata:
      labels: {app: torch-trainer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9477"}
    spec:
      subdomain: torch-trainer
      restartPolicy: Never
      enableServiceLinks: false
      # The metrics sidecar reads the counters in /dev/shm, which only their owner may do.
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        runAsNonRoot: true
      # Ranks and servers each need a node's network link to themselves.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchExpressions: [{key: app, operator: In, values: [reducer, java-trainer, torch-trainer]}]
      volumes:
        - {name: tls, secret: {secretName: training-tls, defaultMode: 0440}}
        - {name: shm, emptyDir: {medium: Memory}}
      initContainers:
        - name: metrics
          restartPolicy: Always
          image: registry.example.com/braid
          command: [braid, stat, --listen, "0.0.0.0:9477"]
          ports: [{name: metrics, containerPort: 9477}]
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
      containers:
        - name: trainer
          image: registry.example.com/torch-trainer
          command:
            - sh
            - -c
            - >-
              eval "$(braid env)" &&
              exec torchrun --nnodes 4 --nproc-per-node 1 --node-rank "$JOB_COMPLETION_INDEX"
              --master-addr torch-trainer-0.torch-trainer --master-port 29500 /app/train.py
          resources:
            requests: {cpu: "8", memory: 32Gi}
            limits: {nvidia.com/gpu: 1}
          env:
            # Without it, a pod that lacks Braid would send in clear through NCCL's own sockets.
            - {name: NCCL_NET, value: Braid}
            # Remove this to run without reducers.yaml.
            - name: BRAID_REDUCERS
              value: reducer-0.reducer:9400,reducer-1.reducer:9400,reducer-2.reducer:9400,reducer-3.reducer:9400
            - {name: BRAID_JOB_NAME, value: torch-trainer}
            # PyTorch needs a user name and a writable home for its caches, and the image may not know user 1000.
            - {name: USER, value: trainer}
            - {name: HOME, value: /tmp}
            - {name: BRAID_TLS_CERT, value: /tls/tls.crt}
            - {name: BRAID_TLS_KEY, value: /tls/tls.key}
            - {name: BRAID_TLS_CA, value: /tls/tls.crt}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
