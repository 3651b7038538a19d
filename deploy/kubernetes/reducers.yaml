# Four reduction servers, at reducer-0.reducer:9400 to reducer-3.reducer:9400. See docs/kubernetes.md.
apiVersion: v1
kind: Service
metadata:
  name: reducer
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: reducer}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reducer
spec:
  serviceName: reducer
  replicas: 4
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: reducer}
  template:
    metadata:
      labels: {app: reducer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9477"}
    spec:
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
        - name: reducer
          image: registry.example.com/braid
          command: [braid, reducer, --listen, "0.0.0.0:9400"]
          ports: [{name: reducer, containerPort: 9400}]
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 4Gi}
          env:
            - {name: BRAID_JOB_NAME, value: reducer}
            - {name: BRAID_TLS_CERT, value: /tls/tls.crt}
            - {name: BRAID_TLS_KEY, value: /tls/tls.key}
            - {name: BRAID_TLS_CA, value: /tls/tls.crt}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
