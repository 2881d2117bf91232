{{- if .Values.collector.enabled }}
{{- $collector := .Values.collector }}
{{- $component := list . "collector" }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "kernwire.name" . }}
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
spec:
  # One collector uses a store at a time.
  replicas: 1
  serviceName: {{ include "kernwire.name" . }}-metrics
  selector:
    matchLabels: {{- include "kernwire.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kernwire.labels" $component | nindent 8 }}
      {{- if $collector.scrapeAnnotations }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7119"
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # They would be named KERNWIRE_*, as our own variables are.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $collector.nodeSelector }}
      tolerations: {{ toJson $collector.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7117
        runAsGroup: 7117
        fsGroup: 7117
        # Otherwise each start would open the keys to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: {{ include "kernwire.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/opt/kernwire/bin/kernwire-server]
          args:
            - --data=/var/lib/kernwire/store
            - --listen=:7117
            - --metrics=:7119
            {{- if $collector.web }}
            - --http=:7118
            {{- end }}
            {{- include "kernwire.arguments" $collector.settings | trim | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 7117}
            - {name: metrics, containerPort: 7119}
            {{- if $collector.web }}
            - {name: web, containerPort: 7118}
            {{- end }}
          # Not gRPC's health service, since Kubernetes's gRPC probe has no TLS.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $collector.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/kernwire}
            - {name: temporary, mountPath: /tmp}
      volumes:
        - {name: temporary, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $collector.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote $collector.storage.size }}
{{- end }}
