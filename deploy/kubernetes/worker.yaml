apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamfs-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9400"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streamfs
          args: [consume, --collection, default, --metrics-host, 0.0.0.0, --metrics-port, "9400"]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: streamfs, key: valkey-password}
            - name: STREAMFS_URL
              value: redis://:$(VALKEY_PASSWORD)@streamfs-valkey:6379
          ports:
            - {name: metrics, containerPort: 9400}
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 4
            failureThreshold: 3
          livenessProbe: # It does not depend on Redis: a worker waits for Redis by itself.
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 4
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/streamfs} # A new pod compiles its loops into it.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
