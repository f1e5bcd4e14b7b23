apiVersion: v1
kind: Service
metadata:
  name: streamfs-valkey
spec:
  selector: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: valkey}
  clusterIP: None
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamfs-valkey
spec:
  serviceName: streamfs-valkey
  replicas: 1 # More would be separate stores, not replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamfs, app.kubernetes.io/component: valkey}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9.0.0-alpine
          command: [valkey-server]
          args:
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --maxmemory
            - 2gb
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: streamfs, key: valkey-password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe: # not while it loads its data
            exec:
              command: [sh, -c, "valkey-cli ping | grep -q PONG"]
            periodSeconds: 5
            timeoutSeconds: 4
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 10
            failureThreshold: 6
          resources: # twice maxmemory, for the fork that rewrites the append-only file
            requests: {cpu: 500m, memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
