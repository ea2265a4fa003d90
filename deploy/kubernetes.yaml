# Two relays for one service: one leads, and the other stands by. Set the image and the settings, and
# make the secret with:
#   kubectl create secret generic order-relay --from-literal DATABASE_URL=postgres://…
apiVersion: v1
kind: ConfigMap
metadata:
  name: order-relay
data:
  outbox.toml: |
    service = "order"
    kafka-brokers = "kafka:9092"
    listen = "0.0.0.0:9464"
    log-format = "json"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: order-relay
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: order-relay
  template:
    metadata:
      labels:
        app.kubernetes.io/name: order-relay
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A relay waits up to 10 s for Kafka's last answers, and up to 12 s more for its clients to close.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: order-relay
      containers:
        - name: relay
          image: outbox
          args: [relay, --config, /etc/outbox/outbox.toml]
          envFrom:
            - secretRef:
                name: order-relay
          ports:
            - name: http
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /live
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/outbox
              readOnly: true
      volumes:
        - name: settings
          configMap:
            name: order-relay
