{{/* Short enough for the suffixes that a StatefulSet adds. */}}
{{- define "kernwire.name" -}}
{{- contains "kernwire" .Release.Name | ternary .Release.Name (printf "%s-kernwire" .Release.Name) | trunc 42 | trimSuffix "-" -}}
{{- end }}

{{- define "kernwire.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Empty for no pool. A release upgraded with --reuse-values may have no such values at all. */}}
{{- define "kernwire.isPool" -}}
{{- $pool := .Values.pool | default dict }}
{{- if and .Values.collector.enabled $pool.catalogue $pool.store }}true{{ end }}
{{- end }}

{{/* These two take a list of the root and the component's name. */}}
{{- define "kernwire.selector" -}}
app.kubernetes.io/name: kernwire
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kernwire.labels" -}}
{{ include "kernwire.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* A map of settings as a list of arguments. A list repeats its option. */}}
{{- define "kernwire.arguments" -}}
{{- range $name, $setting := . }}
{{- range $value := kindIs "slice" $setting | ternary $setting (list $setting) }}
{{- /* Helm reads numbers as floats, and Kubernetes expands $(NAME). */}}
- {{ printf "--%s=%s" $name (kindIs "string" $value | ternary $value (toJson $value)) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}
