{{- if .Values.agent.tokenSecret }}
{{- $agent := .Values.agent }}
{{- $component := list . "agent" }}
{{- if not (or $agent.server .Values.collector.enabled) }}
{{- fail "with collector.enabled off, set agent.server to your collector's HOST:PORT" }}
{{- end }}
{{- $server := $agent.server | default (printf "%s:%v" (include "kernwire.name" .) .Values.collector.service.port) }}
{{- $hasOwnShm := false }}
{{- range $agent.volumeMounts }}
{{- $hasOwnShm = or $hasOwnShm (eq (clean .mountPath) "/dev/shm") }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "kernwire.name" . }}-agent
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
spec:
  # Launched programs end with the pod, so an upgrade does not replace pods until you delete them.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {{- include "kernwire.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kernwire.labels" $component | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $agent.nodeSelector }}
      tolerations: {{ toJson $agent.tolerations }}
      {{- with $agent.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      initContainers:
        - name: kernwire
          image: {{ include "kernwire.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [cp, -R, /opt/kernwire/bin, /opt/kernwire/lib, /kernwire]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernwire, mountPath: /kernwire}
      containers:
        # It has no probe: it opens no port, reconnects by itself, and exits if it is refused.
        - name: agent
          image: {{ $agent.image | default (include "kernwire.image" .) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/kernwire/bin/kernwire-agent]
          args:
            - {{ printf "--server=%s" $server | quote }}
            - --name=$(NODE_NAME)
            - --token-file=/etc/kernwire/token
            - --spool=/var/spool/kernwire
            - --state=/var/lib/kernwire-agent
            {{- include "kernwire.arguments" $agent.settings | trim | nindent 12 }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          resources: {{ toJson $agent.resources }}
          # Root, so that programs run as another user, who can't read the token.
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID, SYS_PTRACE]
          volumeMounts:
            - {name: kernwire, mountPath: /kernwire, readOnly: true}
            - {name: token, mountPath: /etc/kernwire, readOnly: true}
            - {name: spool, mountPath: /var/spool/kernwire}
            - {name: state, mountPath: /var/lib/kernwire-agent}
            {{- if not $hasOwnShm }}
            - {name: kernwire-shm, mountPath: /dev/shm}
            {{- end }}
            {{- range $agent.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: kernwire, emptyDir: {}}
        - name: token
          secret: {secretName: {{ quote $agent.tokenSecret }}, defaultMode: 0400}
        - name: spool
          hostPath: {path: {{ quote $agent.spoolPath }}, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: {{ $agent.statePath | default "/var/lib/kernwire-agent" | quote }}, type: DirectoryOrCreate}
        {{- if not $hasOwnShm }}
        # A container's own /dev/shm has 64 MiB, too little for NCCL and PyTorch's data loaders.
        - {name: kernwire-shm, emptyDir: {medium: Memory}}
        {{- end }}
        {{- range $agent.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
