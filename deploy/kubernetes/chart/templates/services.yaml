{{- if .Values.collector.enabled }}
{{- $component := list . "collector" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "kernwire.name" . }}
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
  annotations: {{ toJson .Values.collector.service.annotations }}
spec:
  type: {{ .Values.collector.service.type }}
  selector: {{- include "kernwire.selector" $component | nindent 4 }}
  ports:
    # Named so that a mesh passes the TLS through.
    - {name: tls, port: {{ .Values.collector.service.port }}, targetPort: grpc}
    {{- if .Values.collector.web }}
    - {name: http, port: 7118, targetPort: web}
    {{- end }}
---
# A separate Service, since metrics need no token and must not reach a load balancer.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "kernwire.name" . }}-metrics
  labels: {{- include "kernwire.labels" $component | nindent 4 }}
spec:
  clusterIP: None
  # A collector in trouble must still be scraped.
  publishNotReadyAddresses: true
  selector: {{- include "kernwire.selector" $component | nindent 4 }}
  ports:
    - {name: metrics, port: 7119, targetPort: metrics}
{{- end }}
