# One monitor on each node. The project publishes no image: build one that installs the .deb, and name it below.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tsuite-monitor
  labels:
    app.kubernetes.io/name: tsuite-monitor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tsuite-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tsuite-monitor
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # Without it, the other pods' threads have no cgroups and no user frames.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: monitor
          image: registry.example.com/tsuite:0.1.0
          command: [tsuite, monitor]
          # For incidents, add: --stall=250ms, --save=/var/lib/tsuite/stalls. On IPv6, write [$(POD_IP)]:9464.
          args: ["--listen=$(POD_IP):9464"]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 5
          # It has no CPU limit, as a throttled tracer loses events.
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            # This also gives it the node's cgroup namespace.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: tracefs
              mountPath: /sys/kernel/tracing
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            - name: state
              mountPath: /var/lib/tsuite
      volumes:
        - name: tracefs
          hostPath:
            path: /sys/kernel/tracing
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
        - name: state
          hostPath:
            path: /var/lib/tsuite
            type: DirectoryOrCreate
