apiVersion: v1
kind: Service
metadata:
  name: streamfs-api
spec:
  selector: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamfs-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: api}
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
        - name: api
          image: streamfs
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: streamfs, key: valkey-password}
            - name: STREAMFS_TOKEN
              valueFrom:
                secretKeyRef: {name: streamfs, key: token}
            - name: STREAMFS_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: streamfs, key: read-token}
            - name: STREAMFS_URL
              value: redis://:$(VALKEY_PASSWORD)@streamfs-valkey:6379
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 24
          readinessProbe: # It fails while Redis is away.
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 4
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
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
