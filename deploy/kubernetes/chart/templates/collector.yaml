{{- if .Values.collector.enabled }}
{{- $collector := .Values.collector }}
{{- $component := list . "collector" }}
{{- $pool := .Values.pool | default dict }}
{{- $isPool := include "kernwire.isPool" . }}
{{- $replicas := hasKey $collector "replicas" | ternary $collector.replicas 1 | int }}
{{- if and (compact (values $pool)) (not $isPool) }}
{{- fail "a pool needs both pool.catalogue and pool.store. Set both, or no pool value" }}
{{- end }}
{{- if and (gt $replicas 1) (not $isPool) }}
{{- fail "several collectors must share PostgreSQL and S3, or each would have sessions and tokens of its own. Set pool.catalogue and pool.store, or collector.replicas=1" }}
{{- end }}
{{- $settings := $collector.settings | default dict }}
{{- if and $collector.web (not (get $settings "http-url" | toString | lower | hasPrefix "https://")) }}
{{- fail "collector.web needs a TLS Ingress or proxy in front, or tokens would cross the network unencrypted. Set collector.settings.http-url to its https:// address" }}
{{- end }}
{{- if or (get $settings "s3-secret-key") (regexMatch `://[^/@"]*:[^/"]*@|password=` (toJson (list $pool $settings))) }}
{{- fail "a password or key in these values would be in the collector's arguments, which anyone on the node can read. Put it in a Secret, and name that in pool.catalogueSecret, pool.s3Secret or pool.trinoSecret" }}
{{- end }}
{{- if and $pool.trino (not (and $pool.trinoSecret (hasPrefix "https://" $pool.trino))) }}
{{- fail "pool.trino must begin with https://, and needs its password in pool.trinoSecret" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "kernwire.name" . }}
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
spec:
  {{- if not $isPool }}
  # One collector uses a store at a time.
  {{- end }}
  replicas: {{ $replicas }}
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
      {{- with $pool.serviceAccount }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      # The services' variables would be named KERNWIRE_*, and could clash with our own.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $collector.nodeSelector }}
      tolerations: {{ toJson $collector.tolerations }}
      {{- if $isPool }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "kernwire.selector" $component | nindent 14 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7117
        runAsGroup: 7117
        fsGroup: 7117
        # Otherwise each start would make the private keys readable by the group.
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
            {{- range $name, $value := dict "catalogue" $pool.catalogue "store" $pool.store "s3-endpoint" $pool.endpoint "s3-region" $pool.region "cache-size" $pool.cacheSize "trino" $pool.trino }}
            {{- if $value }}
            {{- include "kernwire.arguments" (dict $name $value) | trim | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- if and $pool.trino $pool.trinoCaConfigMap }}
            - --trino-ca=/etc/kernwire/trino/ca.crt
            {{- end }}
            {{- include "kernwire.arguments" $collector.settings | trim | nindent 12 }}
          {{- if or $pool.catalogueSecret $pool.s3Secret $pool.s3FileSecret $pool.trinoSecret $pool.caConfigMap }}
          # Not as arguments, which anyone on the node can read.
          env:
            {{- with $pool.catalogueSecret }}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: password}
            {{- end }}
            {{- with $pool.trinoSecret }}
            - name: TRINO_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: password}
            {{- end }}
            {{- if $pool.s3Secret }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $pool.s3Secret }}, key: {{ . }}}
            {{- end }}
            {{- end }}
            {{- if $pool.s3FileSecret }}
            - {name: AWS_SHARED_CREDENTIALS_FILE, value: /etc/kernwire/aws/credentials}
            {{- end }}
            {{- if $pool.caConfigMap }}
            - {name: AWS_CA_BUNDLE, value: /etc/kernwire/ca/ca.crt}
            {{- end }}
          {{- end }}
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
            httpGet: {path: /readyz/balancer, port: metrics}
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
            {{- if $pool.s3FileSecret }}
            - {name: s3-keys, mountPath: /etc/kernwire/aws, readOnly: true}
            {{- end }}
            {{- if $pool.caConfigMap }}
            - {name: authorities, mountPath: /etc/kernwire/ca, readOnly: true}
            {{- end }}
            {{- if $pool.trinoCaConfigMap }}
            - {name: trino, mountPath: /etc/kernwire/trino, readOnly: true}
            {{- end }}
      volumes:
        - {name: temporary, emptyDir: {}}
        {{- with $pool.s3FileSecret }}
        - name: s3-keys
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $pool.caConfigMap }}
        - name: authorities
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- with $pool.trinoCaConfigMap }}
        - name: trino
          configMap: {name: {{ quote . }}}
        {{- end }}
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
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "kernwire.name" . }}
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "kernwire.selector" $component | nindent 6 }}
{{- end }}
{{- end }}
